"""CSV files: a column of times, a column of sizes, and perhaps others that tell the series apart."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

from tachograph.errors import TachographError
from tachograph.scaling.timings import SECONDS, Timing
from tachograph.stats.families import size_of

_UNIT_WORDS = {
    "sec": "s",
    "secs": "s",
    "seconds": "s",
    "milliseconds": "ms",
    "microseconds": "us",
    "nanoseconds": "ns",
}
# Best first.
_TIME_WORDS = ("median", "mean", "time", "runtime", "duration", "elapsed", "latency", "wall", "t", "y")
_SPREAD_WORDS = {"std", "stddev", "stdev", "sd", "dev", "sem", "error", "err", "sigma",
                 "min", "max", "iqr", "var"}  # fmt: skip
_REPEAT_WORDS = {"iterations", "run", "rep", "repeat", "trial"}
_SIZE_WORDS = {"size", "n", "x", "bytes", "length", "elements", "count", "rows", "items"}
_NAME_WORDS = {"name", "benchmark", "series"}
_MOST_TITLE_LINES = 10
_DOTTED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_POINTS_GROUP = re.compile(r"(?![1-9]\d{0,2},\d{3}$)[\d.]+,\d+|\d+(\.\d{3}){2,}")


def read(path: Path, text: str, unit: str | None) -> Iterator[Timing]:
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"')]
    lines = [(number, line) for number, line in lines if not line.lstrip().startswith("#")]
    for position, (number, line) in enumerate(lines[:_MOST_TITLE_LINES]):
        separator = max("\t;|,", key=line.count) if re.search("[\t;|,]", line) else " "
        cells = _cells(path, number, line, separator)
        below = _cells(path, *lines[position + 1], separator) if position + 1 < len(lines) else []
        if len(cells) == 2 and all(map(size_of, cells)):
            names, rows = ["size", "time"], lines[position:]
            break
        if (
            len(cells) > 1
            and any(map(size_of, below))
            and len(below) <= len(cells)
            and _time_column(cells) is not None
        ):
            names, rows = cells, lines[position + 1 :]
            break
    else:
        raise TachographError(
            f"{path}, line {lines[0][0] if lines else 1}: expected columns such as name, size and seconds, "
            "with rows below them; or JSON from Google Benchmark, pytest-benchmark or JMH; or a StarPU model"
        )

    time = _time_column(names)
    assert time is not None
    scale = SECONDS[unit or _unit(names[time]) or "s"]
    title = next((i for i, name in enumerate(names) if name.lower() in _NAME_WORDS), None)
    table = [(number, _cells(path, number, line, separator)) for number, line in rows]
    for number, cells in table:
        if len(cells) > len(names):
            raise TachographError(
                f"{path}, line {number}: found {len(cells)} fields under {len(names)} columns"
            )
        cells += [""] * (len(names) - len(cells))
    keys = _key_columns(names, [cells for _, cells in table], {time, title})
    sizes = [i for i in keys if names[i].lower() in _SIZE_WORDS] or keys[:1] * (len(keys) == 1)
    _drop_thousands_points(path, table, sizes, time)
    for number, cells in table:
        for i in sizes:
            cells[i] = _size(path, number, names[i], cells[i])
        seconds = _time(path, number, cells[time], separator) * scale
        yield Timing(
            path.stem if title is None else cells[title], {names[i]: cells[i] for i in keys}, seconds
        )


def _cells(path: Path, number: int, line: str, separator: str) -> list[str]:
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise TachographError(f"{path}, line {number}: {error}") from None
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _unit(name: str) -> str | None:
    words = [_UNIT_WORDS.get(word, word) for word in _words(name)]
    return next((word for word in reversed(words) if word in SECONDS and word not in ("min", "day")), None)


def _time_column(names: list[str]) -> int | None:
    """The column named most like a typical time. A rate or a spread is not one."""
    usable = [
        i
        for i, name in enumerate(names)
        if not {*_SPREAD_WORDS, "per"} & set(_words(name)) and "/s" not in name
    ]
    by_word = (i for word in _TIME_WORDS for i in usable if word in _words(names[i]))
    return next(by_word, next((i for i in usable if _unit(names[i])), None))


def _key_columns(names: list[str], rows: list[list[str]], taken: set[int | None]) -> list[int]:
    """The columns that say what was measured, as opposed to further measurements and row numbers."""
    keys = []
    for i, name in enumerate(names):
        measured = set(_words(name)) & {*_TIME_WORDS, *_SPREAD_WORDS, *_REPEAT_WORDS} or _unit(name)
        if i not in taken and name and not measured:
            keys.append(i)
    sizes = [i for i in keys if set(_words(names[i])) & _SIZE_WORDS] or [
        i for i in keys if size_of(rows[0][i])
    ][:1]
    # A column that differs in every row would make each row a series of its own.
    return [i for i in keys if i in sizes or len({row[i] for row in rows}) <= max(1, len(rows) // 3)]


def _drop_thousands_points(
    path: Path, table: list[tuple[int, list[str]]], sizes: list[int], time: int
) -> None:
    """1.000 is a thousand in a file that has decimal commas, or a number such as 1.000.000."""
    numbers = [cells[i] for _, cells in table for i in (*sizes, time)]
    grouped = any(map(_POINTS_GROUP.fullmatch, numbers))
    for i in (*sizes, time):
        dotted = [(number, cells) for number, cells in table if _DOTTED.fullmatch(cells[i])]
        if grouped:
            for _, cells in dotted:
                cells[i] = cells[i].replace(".", "")
        elif dotted and i != time and any(cells[i].isdecimal() for _, cells in table):
            number, cells = dotted[0]
            raise TachographError(f"{path}, line {number}: {cells[i]} could be a decimal or thousands")


def _size(path: Path, number: int, name: str, text: str) -> str:
    text = (
        re.sub(r"[, _\u00a0\u202f]", "", text)
        if re.fullmatch(r"\d{1,3}([, _\u00a0\u202f]\d{3})+", text)
        else text
    )
    if not size_of(text) or "," in text.partition("(")[0]:
        raise TachographError(f"{path}, line {number}: the {name} {text[:40]!r} is not a positive number")
    return text


def _time(path: Path, number: int, text: str, separator: str) -> float:
    """NaN for a blank. A decimal comma is read as such unless it could also group thousands."""
    if text.lower() in ("", "nan", "n/a", "na"):
        return math.nan
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and separator != ";":
        raise TachographError(
            f"{path}, line {number}: {text} could be a decimal or thousands. Write it with a point"
        )
    try:
        value = float(text.replace(",", "" if "." in text.partition(",")[2] else "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise TachographError(f"{path}, line {number}: the time {text[:40]!r} is not a positive number")
    return value
