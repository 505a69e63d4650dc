"""What a table's columns mean: the time and its unit, the size, and the settings that part series."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tachograph.stats.families import size_of

Cells = Sequence[str]

_SPELLINGS = {
    1e-12: "ps psec picosecond",
    1e-9: "ns nsec nano nanosec nanosecond",
    1e-6: "us µs μs usec µsec μsec micro microsec microsecond",
    1e-3: "ms msec milli millisec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86400.0: "day",
}
UNITS = {
    word + plural: seconds
    for seconds, words in _SPELLINGS.items()
    for word in words.split()
    for plural in ("", "s")[: 1 + (len(word) > 1)]
}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TIME = _set("time times timing runtime walltime duration elapsed latency wall")
_CENTRE = ("median", "p50", "mean", "avg", "average")  # best first
_WALL = _set("real wall clock in per op call iter iteration")
_PROCESSOR = _set("cpu user sys system")
_SPREAD = _set("std stddev stdev sd dev sem error err sigma min max iqr var p90 p95 p99 q1 q3 ci")
_MOMENT = _set("start started begin end finish finished stamp timestamp date datetime created epoch unix utc")
_LIMIT = _set("limit timeout budget step")
_OTHER_MEASURE = _set("b kb mb gb kib mib gib bytes rss mem memory cycles flops gflops percent pct ops rate")
_REPEAT = _set("run rep repeat repetition trial sample round")
_COUNTS = _set("iterations iters loops rounds samples repeats")
_SIZE = _set("size n x bytes length elements count rows items")
_NAME = _set("name benchmark series")


class UnclearColumns(Exception):
    """The message names the columns, and the way out."""


class Roles(NamedTuple):
    """Positions of columns."""

    title: int | None
    sizes: list[int]
    keys: list[int]  # those that say what was measured, including the sizes
    ignored: list[int]  # those of unknown meaning that part no series


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def _unit_word(name: str) -> str | None:
    """A bare "min" is a minimum, so it counts only in brackets or as "in min"."""
    minutes = re.search(r"([(\[] *|\bin )min\b", name.lower())
    words = [word for word in _words(name) if word in UNITS and (word != "min" or minutes)]
    return words[-1] if words and (len(name) > 1 or name == "s") else None


def _is_rate(name: str) -> bool:
    """Such as "ops/s" and "items_per_second". In "time/s" and "t / ms", what follows is the unit."""
    top, *bottom = re.split(r"/|(?<![a-z])per(?![a-z])", name.lower(), maxsplit=1)
    return bool(bottom and _unit_word(f"({bottom[0]})") and not set(_words(top)) & {*_TIME, "t"})


def _is_time(name: str) -> bool:
    words, unit = set(_words(name)), _unit_word(name)
    if _is_rate(name) or (words - {unit}) & (_SPREAD | _MOMENT | _LIMIT | {"unit", "units"}):
        return False
    if unit:
        return len(unit) > 1 or unit == "s" or bool(words & _TIME)
    return not words & _OTHER_MEASURE and bool(words & _TIME or (words and words <= set(_CENTRE)))


def might_hold_times(names: Cells) -> bool:
    return any(_is_time(name) or set(_words(name)) & _TIME or name.lower() in ("t", "y") for name in names)


def named(names: Cells, wanted: str, option: str) -> int:
    for fold in (str, str.lower):
        if fold(wanted) in (folded := list(map(fold, names))):
            return folded.index(fold(wanted))
    raise UnclearColumns(
        f"{option} names {wanted!r}, but the columns are {_listed(names, range(len(names)))}"
    )


def time_column(names: Cells) -> int:
    """Among columns for one time, the median beats the mean, and wall time beats processor time."""
    found = [i for i, name in enumerate(names) if _is_time(name)]
    found = found or [i for i, name in enumerate(names) if name.lower() in ("t", "y")]
    found = [i for i in found if not set(_words(names[i])) & _PROCESSOR] or found
    subjects = {frozenset(_words(names[i])) - {*_TIME, *_CENTRE, *_WALL, *UNITS} for i in found}
    if len(subjects) == 1:
        best = ([i for i in found if centre in _words(names[i])] for centre in _CENTRE)
        found = next(filter(None, best), found)
    if len(found) != 1:
        what = f"each of {_listed(names, found)} could be" if found else "no column is plainly"
        raise UnclearColumns(f"{what} the time: name one with --time")
    return found[0]


def unit_column(names: Cells) -> int | None:
    spellings = (["unit"], ["units"], ["time", "unit"], ["time", "units"], ["timeunit"])
    return next((i for i, name in enumerate(names) if _words(name) in spellings), None)


def unit_of(name: str) -> float | None:
    """In seconds; None if the name says nothing. What follows the time's own words may be an unknown unit."""
    if word := _unit_word(name):
        return UNITS[word]
    words = _words(name)
    if len(words) > 1 and words[-1] not in {*_TIME, *_CENTRE, *_WALL, *_PROCESSOR, "taken", "spent", "total"}:
        raise UnclearColumns(f"{words[-1]!r} in the column {name!r} is not a known unit of time: give --unit")
    return None


def roles(names: Cells, columns: Sequence[Cells], taken: set[int | None], size: str | None) -> Roles:
    """The meaning of the columns that are not `taken`."""
    title = next((i for i, name in enumerate(names) if name.lower() in _NAME), None)
    free = [i for i, name in enumerate(names) if name and i != title and i not in taken]
    options = [i for i in free if not _is_about_the_timing(names[i])]
    sizes = [named(names, size, "--size")] if size else _size_columns(names, columns, options)
    titles = [""] * len(columns[0]) if title is None else columns[title]
    keys, ignored = list(sizes), list[int]()
    for i in (i for i in options if i not in sizes):
        others = list(zip(titles, *(columns[size] for size in sizes), strict=True))
        (keys if _parts_series(names[i], columns[i], others) else ignored).append(i)
    return Roles(title, sizes, sorted(keys), [i for i in ignored if not _is_a_measure(names[i])])


def _is_about_the_timing(name: str) -> bool:
    """Another time, a spread, a rate or the number of a repetition. `max_iter` and `time_limit` are none."""
    words = set(_words(name))
    of_times = words & {*_SPREAD, *_CENTRE} and (words <= {*_SPREAD, *_CENTRE, *UNITS} or words & _TIME)
    is_repeat = words & _REPEAT and words <= {*_REPEAT, "id", "no", "number", "index"}
    is_setting = words & _LIMIT
    return bool(
        not is_setting and (of_times or is_repeat or words & _MOMENT or _is_time(name) or _is_rate(name))
    )


def _is_a_measure(name: str) -> bool:
    return bool(set(_words(name)) & {*_OTHER_MEASURE, *_CENTRE, *_COUNTS})


def _size_columns(names: Cells, columns: Sequence[Cells], options: list[int]) -> list[int]:
    """Those named as sizes, or else those that hold sizes. Two that rise together leave the choice open."""
    varied = [i for i in options if len(values := set(columns[i])) >= 3 and size_of(min(values, key=len))]
    exact = [i for i in options if names[i].lower() in _SIZE]
    guesses = (
        [i for i in exact if len(set(columns[i])) >= 3],
        [i for i in varied if set(_words(names[i])) & _SIZE - {"bytes"}],
        [i for i in varied if not _is_a_measure(names[i])],
        exact,
        [i for i in varied if set(_words(names[i])) & {*_COUNTS, "bytes"} or len(options) == 1],
    )
    found = next(filter(None, guesses), [])
    for i in found[1:]:
        pairs = len(set(zip(columns[found[0]], columns[i], strict=True)))
        if pairs == max(len(set(columns[found[0]])), len(set(columns[i]))):
            raise UnclearColumns(f"each of {_listed(names, found)} could be the size: name one with --size")
    return found


def _parts_series(name: str, cells: Cells, others: list[tuple[str, ...]]) -> bool:
    """Whether a column is a setting, whose values recur. `others` is each row's name and size."""
    pairs = set(zip(cells, others, strict=True))
    points: dict[tuple[str, str], int] = {}
    for cell, (title, *_) in pairs:
        points[cell, title] = points.get((cell, title), 0) + 1
    if len(pairs) > len(set(others)):  # without it, unlike rows would count as repetitions
        least = 3 if _is_a_measure(name) else 2
        return 2 * sum(count for count in points.values() if count >= least) >= len(pairs)
    return not _is_a_measure(name) and min(points.values()) >= 3


def _listed(names: Cells, positions: Sequence[int]) -> str:
    return ", ".join(repr(names[i]) for i in positions)
