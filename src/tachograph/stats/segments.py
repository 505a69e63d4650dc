"""Cut noisy series into runs of constant level.

Each point costs the negative log-likelihood of a heavy-tailed (Student t) error, so that an outlier is
cheaper to keep than to cut out, and each cut costs a fixed penalty. The cheapest path through a grid of
levels is found exactly (Viterbi). Arrays are (runs, series), with NaN for a gap.

`editions` gives, for the series that have any, a number for each run. Points with different numbers measure
different things: they share no level, and no cut lies between them.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Editions = Mapping[int, NDArray[np.int16]]

_SHORT = 24  # runs; a shorter history has few outliers and few points to a level, so it gets lighter tails
_PENALTY = 14.0
_QUANTILES = np.linspace(0, 1, 61)  # with the last three points, the 64 levels that a path can take
_LEAST_NOISE = 0.002
_NOISE_IF_UNKNOWN = 0.02
_WORTH_COMPILING = 200  # points
_ROWS_AT_ONCE = 256


class Cut(NamedTuple):
    at: int  # the first run of the new level
    first: int  # the earliest and latest run that it could be, with 95% belief
    last: int


def median(values: Floats) -> float:
    """The median of what is not NaN, or NaN."""
    ordered = np.sort(values[~np.isnan(values)])
    count = len(ordered)
    return (float(ordered[(count - 1) // 2]) + float(ordered[count // 2])) / 2 if count else math.nan


def row_medians(values: Floats) -> Floats:
    """The median of each row. Sorting in blocks takes far less time and memory than `nanmedian`."""
    result = np.full(len(values), np.nan, values.dtype)
    for start in range(0, len(values) if values.size else 0, _ROWS_AT_ONCE):
        block = np.sort(np.ascontiguousarray(values[start : start + _ROWS_AT_ONCE]))  # NaN goes last
        counts, rows = np.sum(~np.isnan(block), axis=1), np.arange(len(block))
        result[start + rows] = (block[rows, (counts - 1) // 2] + block[rows, counts // 2]) / 2
    return result


def noise(values: Floats) -> Floats:
    """Each series' standard deviation, from the jumps between neighbours, which a step hardly affects.

    A short series borrows from the others.
    """
    counts, own = np.zeros(values.shape[1]), np.full(values.shape[1], np.nan)
    for series, column in enumerate(values.T):
        jumps = np.sort(np.abs(np.diff(column[~np.isnan(column)])))[:-1]
        if count := len(jumps):
            counts[series], own[series] = count, 1.05 * (jumps[(count - 1) // 2] + jumps[count // 2]) / 2
    usual = np.nan_to_num(median(own), nan=_NOISE_IF_UNKNOWN)
    usual = max(usual, _NOISE_IF_UNKNOWN / 2) if counts.max(initial=0) < 10 else usual
    blended = np.sqrt((counts * np.nan_to_num(own) ** 2 + 3 * usual**2) / (counts + 3))
    return np.maximum(blended, _LEAST_NOISE).astype(values.dtype)


def cuts(
    values: Floats, scale: Floats, least: ArrayLike, editions: Editions, run_scale: ArrayLike = 1.0
) -> list[list[Cut]]:
    """Each series' changes of level by `least` or more. A point's noise is `scale` times `run_scale`."""
    freedom = 5 if len(values) < _SHORT else 2
    find_path = _compiled_path() if values.size > _WORTH_COMPILING else _cheapest_path
    least, run_scale = np.broadcast_to(least, values.shape[1]), np.broadcast_to(run_scale, len(values))
    found: list[list[Cut]] = [[] for _ in values.T]
    for series, column in enumerate(values.T):
        for runs in pieces(column, editions.get(series)):
            points, noises = column[runs].astype(float), float(scale[series]) * run_scale[runs].astype(float)
            single = points.astype(np.float32)
            ranks = (_QUANTILES * (len(runs) - 1)).round().astype(int)
            grid = np.concatenate([np.sort(single)[ranks], single[-3:]])  # a spread of its own values
            switches = find_path(single, noises, grid, freedom).tolist()
            refined = _refine(points, noises, switches, least[series], freedom)
            found[series] += [Cut(*runs[places].tolist()) for places in refined]
        found[series].sort()
    return found


def pieces(column: Floats, edition: NDArray[np.int16] | None) -> Iterator[NDArray[np.intp]]:
    """The runs that have a value, for each edition."""
    runs = np.flatnonzero(~np.isnan(column))
    if edition is not None:
        yield from (runs[edition[runs] == number] for number in np.unique(edition[runs]))
    elif len(runs):
        yield runs


def column_levels(column: Floats, starts: Sequence[int], edition: NDArray[np.int16] | None) -> Floats:
    """The median of the segment that each point is in, given the sorted runs at which segments start."""
    result = np.full_like(column, np.nan)
    for runs in pieces(column, edition):
        for segment in np.split(runs, np.searchsorted(runs, starts)) if starts else [runs]:
            result[segment] = median(column[segment])
    return result


def levels(values: Floats, found: Sequence[Sequence[Cut]], editions: Editions) -> Floats:
    result = np.empty_like(values)
    for series, own in enumerate(found):
        result[:, series] = column_levels(values[:, series], [cut.at for cut in own], editions.get(series))
    return result


def _cheapest_path(points: Floats, noises: Floats, grid: Floats, freedom: int) -> NDArray[np.intp]:
    """The points at which the path changes level.

    A point costs (freedom + 1) / 2 × log(1 + error² / freedom). Multiplying what is inside the logarithms
    ranks paths as adding the costs would, and is far quicker. Totals are kept relative to the best.
    """
    one, penalty = np.float32(1), np.float32(math.exp(2 * _PENALTY / (freedom + 1)))
    total, start = np.ones(len(grid), np.float32), np.zeros(len(grid), np.int32)
    rank = total.view(np.int32)  # positive floats sort as their bits do, and a minimum of integers vectorises
    best_start = np.zeros(len(points), np.intp)  # where the last segment of the best path to a point starts
    to_relative = one
    for i in range(len(points)):
        point, weight = points[i], np.float32(1 / (freedom * noises[i] ** 2))
        for k in range(len(grid)):
            relative, error = total[k] * to_relative, point - grid[k]
            start[k] = np.int32(i) if relative > penalty else start[k]
            total[k] = min(relative, penalty) * (one + weight * error * error)
        lowest = rank[0]
        for k in range(len(grid)):
            lowest = min(lowest, rank[k])
        earliest = np.int32(i)
        for k in range(len(grid)):
            earliest = min(earliest, start[k] if rank[k] == lowest else np.int32(i))
        best_start[i], to_relative = earliest, one / np.int32(lowest).view(np.float32)
    is_switch, at = np.zeros(len(points), np.bool_), best_start[-1]
    while at > 0:
        is_switch[at], at = True, best_start[at - 1]
    return np.flatnonzero(is_switch)


@functools.cache
def _compiled_path() -> Callable[..., NDArray[np.intp]]:
    """numba takes a second to import, which a short history does not repay."""
    import numba

    try:
        return numba.njit(cache=True, error_model="numpy")(_cheapest_path)
    except RuntimeError:  # no folder to cache in
        return numba.njit(error_model="numpy")(_cheapest_path)


def _refine(
    points: Floats, noises: Floats, switches: list[int], least: float, freedom: int
) -> Iterator[NDArray[np.intp]]:
    """Drop the cuts that are too small, smallest first, and place each of the others given its two levels."""
    edges = [0, *switches, len(points)]
    level = [median(points[start:end]) for start, end in itertools.pairwise(edges)] if switches else []
    while len(edges) > 2 and (sizes := np.abs(np.diff(level))).min() < least:
        k = int(sizes.argmin())
        del edges[k + 1]
        level[k : k + 2] = [median(points[edges[k] : edges[k + 1]])]
    for k in range(1, len(edges) - 1):
        span = slice(edges[k - 1], edges[k + 1])
        before, after = (
            (freedom + 1) / 2 * np.log1p(((points[span] - level[i]) / noises[span]) ** 2 / freedom)
            for i in (k - 1, k)
        )
        evidence = np.cumsum(after - before)[:-1]  # for the cut to come after each point
        belief = np.exp(evidence - evidence.max())
        belief /= belief.sum()
        best = np.convolve(belief, [0.9, 1, 0.9])[1:-1].argmax()
        first, last = np.searchsorted(np.cumsum(belief), [0.025, 0.975])
        places = span.start + 1 + np.array([best, min(first, best), min(max(last, best), len(belief) - 1)])
        edges[k] = int(places[0])
        yield places
