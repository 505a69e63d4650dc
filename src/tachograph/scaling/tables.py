"""CSV files: a column of times, a column of sizes, and perhaps others that tell the series apart."""

import contextlib
import csv
import itertools
import math
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tachograph.errors import TachographError
from tachograph.scaling import columns
from tachograph.scaling.columns import UNITS, Cells, UnclearColumns
from tachograph.scaling.timings import Timing
from tachograph.stats.families import size_of
from tachograph.text import one_line

_MOST_TITLE_LINES = 10
_DOTTED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_POINTS_GROUP = re.compile(r"(?![1-9]\d{0,2},\d{3}$)[\d.]+,\d+|\d+(\.\d{3}){2,}")
_WITH_UNIT = re.compile(r"(.*\d) ?([^\W\d]+)")


class Choices(NamedTuple):
    """What the user said about the columns."""

    unit: str | None = None
    time: str | None = None
    size: str | None = None


class _Table(NamedTuple):
    path: Path
    separator: str
    names: Cells
    columns: list[Cells]
    lines: list[int]  # each row's

    def error(self, column: int, cell: str, cause: str) -> TachographError:
        return TachographError(f"{self.path}, line {self.lines[self.columns[column].index(cell)]}: {cause}")


def read(path: Path, text: str, choices: Choices) -> Iterable[Timing]:
    table, header_line = _parse(path, text, choices)
    names = table.names
    try:
        time = columns.named(names, choices.time, "--time") if choices.time else columns.time_column(names)
        units = columns.unit_column(names)
        scale = UNITS[choices.unit] if choices.unit else columns.unit_of(names[time])
        roles = columns.roles(names, table.columns, {time, units}, choices.size)
    except UnclearColumns as error:
        raise TachographError(f"{path}, line {header_line}: {error}") from None
    if roles.ignored:
        ignored = ", ".join(names[i] for i in roles.ignored)
        print(one_line(f"Left out columns that do not tell series apart: {ignored}"), file=sys.stderr)

    _drop_thousands_points(table, roles.sizes, time)
    for i in roles.sizes:
        sizes = {cell: _size(table, i, cell) for cell in dict.fromkeys(table.columns[i])}
        table.columns[i] = [sizes[cell] for cell in table.columns[i]]
    keys = list(zip(*(table.columns[i] for i in roles.keys), strict=True)) or [()] * len(table.lines)
    params = {key: {names[i]: cell for i, cell in zip(roles.keys, key, strict=True)} for key in set(keys)}
    titles = itertools.repeat(path.stem) if roles.title is None else table.columns[roles.title]
    return map(
        Timing, titles, map(params.__getitem__, keys), _seconds(table, time, units, scale), strict=False
    )


def _parse(path: Path, text: str, choices: Choices) -> tuple[_Table, int]:
    """The table below any title and comments, and the line of its header."""
    every = text.splitlines()
    numbers = [n for n, line in enumerate(every, 1) if line.strip(' \t,;|"')[:1] not in ("", "#", "`")]
    lines = [every[number - 1] for number in numbers]
    for position, line in enumerate(lines[:_MOST_TITLE_LINES]):
        separator = max("\t;|,", key=line.count) if re.search("[\t;|,]", line) else " "
        cells, below, *_ = [*map(_trimmed, _rows(path, lines[position : position + 2], separator)), []]
        if len(cells) == 2 and all(map(size_of, cells)):
            names, start = ["size", "time"], position
            break
        is_header = len(cells) > 1 and (choices.time or columns.might_hold_times(cells))
        if not is_header or len(below) > len(cells) or any(map(size_of, cells)):
            continue
        units = [cell.strip("()[]").lower() for cell in below] + [""] * (len(cells) - len(below))
        if not any(map(size_of, below)) and UNITS.keys() & units and position + 2 < len(lines):
            names = [name + f" ({unit})" * (unit in UNITS) for name, unit in zip(cells, units, strict=True)]
            start = position + 2
            break
        if any(map(size_of, below)):
            names, start = cells, position + 1
            break
    else:
        raise TachographError(
            f"{path}, line {numbers[0] if numbers else 1}: expected columns such as name, size and seconds, "
            "with rows below them; or JSON from Google Benchmark, pytest-benchmark or JMH; or a StarPU model"
        )
    rows = _rows(path, lines[start:], separator)
    if len(rows) != len(lines) - start:
        opened = (n for n, line in zip(numbers[start:], lines[start:], strict=True) if line.count('"') % 2)
        raise TachographError(
            f"{path}, line {next(opened, numbers[start])}: a quoted field does not end on its line"
        )
    stripped: list[Cells] = [
        list(map(str.strip, cells)) for cells in itertools.zip_longest(*rows, fillvalue="")
    ]
    if any(any(cells) for cells in stripped[len(names) :]):
        row, count = next((i, len(own)) for i, own in enumerate(map(_trimmed, rows)) if len(own) > len(names))
        raise TachographError(
            f"{path}, line {numbers[start + row]}: found {count} fields under {len(names)} columns"
        )
    stripped += [[""] * len(rows)] * len(names)
    return _Table(path, separator, names, stripped[: len(names)], numbers[start:]), numbers[position]


def _rows(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise TachographError(f"{path} cannot be read as CSV: {error}") from None


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _drop_thousands_points(table: _Table, sizes: list[int], time: int) -> None:
    """1.000 is a thousand in a file that has decimal commas, or a number such as 1.000.000."""
    numbers = {
        cell for i in (*sizes, time) for cell in table.columns[i] if "," in cell or cell.count(".") > 1
    }
    grouped = any(map(_POINTS_GROUP.fullmatch, numbers))
    for i in (*sizes, time) if grouped else sizes:
        distinct = dict.fromkeys(table.columns[i])
        dotted = {cell: cell.replace(".", "") for cell in distinct if _DOTTED.fullmatch(cell)}
        if grouped:
            table.columns[i] = [dotted.get(cell, cell) for cell in table.columns[i]]
        elif dotted and any(map(str.isdecimal, distinct)):
            cell = next(iter(dotted))
            raise table.error(i, cell, f"{cell} could be a decimal or thousands")


def _size(table: _Table, column: int, cell: str) -> str:
    is_grouped = re.fullmatch(r"\d{1,3}([, _\u00a0\u202f]\d{3})+", cell)
    text = re.sub(r"\D", "", cell) if is_grouped else cell
    if not size_of(text) or "," in text.partition("(")[0]:
        raise table.error(column, cell, f"the {table.names[column]} {cell[:40]!r} is not a positive number")
    return text


def _seconds(table: _Table, time: int, units: int | None, scale: float | None) -> Sequence[float]:
    """A unit can be in the column's name, in a column of units, or after each number."""
    cells = table.columns[time]
    if units is None:
        with contextlib.suppress(ValueError):  # most files hold plain numbers
            values = [float(cell) * (scale or 1) for cell in cells]
            if min(values) > 0 and math.isfinite(sum(values)):
                return values
    values, is_bare = [], dict[bool, str]()
    for row, cell in enumerate(cells):
        written = _WITH_UNIT.fullmatch(cell)
        number, suffix = written.groups() if written and written[2].lower() in UNITS else (cell, "")
        value = _number(table, time, cell, number)
        stated = {
            word.lower() for word in (suffix, "" if units is None else table.columns[units][row]) if word
        }
        where = f"{table.path}, line {table.lines[row]}"
        if unknown := stated - UNITS.keys():
            raise TachographError(f"{where}: {unknown.pop()!r} is not a unit of time")
        scales = {UNITS[word] for word in stated} | ({scale} if scale else set())
        if len(scales) > 1:
            raise TachographError(f"{where}: its unit differs from that of the column {table.names[time]!r}")
        if not math.isnan(value):
            is_bare.setdefault(not scales, where)
        values.append(value * (scales.pop() if scales else 1))
    if len(is_bare) > 1:
        raise TachographError(f"{is_bare[True]}: this time has no unit, though others have")
    return values


def _number(table: _Table, column: int, cell: str, text: str) -> float:
    """NaN for a blank. A decimal comma is read as such unless it could also group thousands."""
    if text.lower() in ("", "nan", "n/a", "na"):
        return math.nan
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and table.separator != ";":
        raise table.error(column, cell, f"{text} could be a decimal or thousands. Write it with a point")
    try:
        text = re.sub(r"(?<=\d)[ \u00a0\u202f](?=\d{3})", "", text)
        value = float(text.replace(",", "" if "." in text.partition(",")[2] else "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise table.error(column, cell, f"the time {cell[:40]!r} is not a positive number")
    return value
