"""Cut noisy series into runs of constant level.

Each point costs the negative log-likelihood of a heavy-tailed (Student t) error, so that an outlier is
cheaper to keep than to cut out, and each cut costs a fixed penalty. The cheapest path through a grid of
levels is found exactly (Viterbi), for many series at once. Arrays are (runs, series), with NaN for a gap.
"""

import itertools
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SHORT = 24  # runs; a shorter history has few outliers and few points to a level, so it gets lighter tails
_PENALTY = 14.0
_LEVELS = 48
_SERIES_AT_ONCE = 256
_LEAST_NOISE = 0.002
_NOISE_IF_UNKNOWN = 0.02


class Cut(NamedTuple):
    at: int  # the first run of the new level
    first: int  # the earliest and latest run that it could be, with 95% belief
    last: int


def median(values: Floats, axis: int | None = None) -> Any:
    """The median of what is not NaN, or NaN."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(values, axis=axis)


def noise(values: Floats) -> Floats:
    """Each series' standard deviation, from the jumps between neighbours, which a step hardly affects.

    A short series borrows from the others.
    """
    jumps = [np.sort(np.abs(np.diff(column[~np.isnan(column)])))[:-1] for column in values.T]
    counts = np.array([len(jump) for jump in jumps])
    own = np.array([np.median(jump) * 1.05 if len(jump) else np.nan for jump in jumps])
    usual = np.nan_to_num(median(own), nan=_NOISE_IF_UNKNOWN)
    usual = max(usual, _NOISE_IF_UNKNOWN / 2) if counts.max(initial=0) < 10 else usual
    return np.maximum(np.sqrt((counts * np.nan_to_num(own) ** 2 + 3 * usual**2) / (counts + 3)), _LEAST_NOISE)


def cuts(values: Floats, scale: Floats, least: float) -> list[list[Cut]]:
    """Each series' changes of level by `least` or more. `scale` is the noise of each point."""
    scale = np.broadcast_to(scale, values.shape)
    found = []
    for start in range(0, values.shape[1], _SERIES_AT_ONCE):
        part = slice(start, start + _SERIES_AT_ONCE)
        switches = _cheapest_path(values[:, part], scale[:, part])
        for column, own_scale, switched in zip(values[:, part].T, scale[:, part].T, switches.T, strict=True):
            found.append(_refine(column, own_scale, np.flatnonzero(switched).tolist(), least))
    return found


def levels(values: Floats, found: list[list[Cut]]) -> Floats:
    """The median of the segment that each point is in."""
    result = np.empty_like(values)
    for series, own in enumerate(found):
        edges = [0, *(cut.at for cut in own), len(values)]
        for start, end in itertools.pairwise(edges):
            result[start:end, series] = median(values[start:end, series])
    return result


def _cost(errors: Floats, runs: int) -> Floats:
    freedom = 5 if runs < _SHORT else 2
    return np.nan_to_num((freedom + 1) / 2 * np.log1p(errors**2 / freedom))


def _cheapest_path(values: Floats, scale: Floats) -> NDArray[np.bool_]:
    """True at each run where the path changes level. The levels are a spread of each series' own values."""
    ranks = np.linspace(0, 1, _LEVELS)[:, None] * np.maximum(np.sum(~np.isnan(values), axis=0) - 1, 0)
    grid = np.take_along_axis(np.sort(values, axis=0), ranks.round().astype(int), axis=0)
    grid = np.vstack([grid, np.where(np.isnan(values[-3:]), grid[0], values[-3:])]).T  # (series, levels)
    total = np.zeros(grid.shape)
    switched, origin = np.empty((len(values), *grid.shape), bool), np.empty(values.shape, int)
    for run, (row, row_scale) in enumerate(zip(values, scale, strict=True)):
        origin[run], floor = total.argmin(axis=1), total.min(axis=1, keepdims=True) + _PENALTY
        switched[run] = (total > floor) & ~np.isnan(row)[:, None]
        total = np.where(switched[run], floor, total) + _cost(
            (row[:, None] - grid) / row_scale[:, None], len(values)
        )
    level, series, result = total.argmin(axis=1), np.arange(len(grid)), np.empty(values.shape, bool)
    for run in reversed(range(len(values))):
        result[run] = switched[run, series, level]
        level = np.where(result[run], origin[run], level)
    return result


def _refine(column: Floats, scale: Floats, switches: list[int], least: float) -> list[Cut]:
    """Drop the cuts that are too small, smallest first, and place each of the others given its two levels."""
    runs = np.flatnonzero(~np.isnan(column))
    values, scale = column[runs], scale[runs]
    edges = [0, *np.searchsorted(runs, switches).tolist(), len(runs)]
    while len(edges) > 2:
        level = [np.median(values[start:end]) for start, end in itertools.pairwise(edges)]
        sizes = np.abs(np.diff(level))
        if sizes.min() >= least:
            break
        del edges[1 + sizes.argmin()]
    found = []
    for k in range(1, len(edges) - 1):
        span = slice(edges[k - 1], edges[k + 1])
        before, after = (_cost((values[span] - level[i]) / scale[span], len(column)) for i in (k - 1, k))
        evidence = np.cumsum(after - before)[:-1]  # for the cut to come after each point
        belief = np.exp(evidence - evidence.max())
        belief /= belief.sum()
        best = np.convolve(belief, [0.9, 1, 0.9])[1:-1].argmax()
        first, last = np.searchsorted(np.cumsum(belief), [0.025, 0.975])
        places = span.start + 1 + np.array([best, min(first, best), min(max(last, best), len(belief) - 1)])
        edges[k] = int(places[0])
        found.append(Cut(*runs[places].tolist()))
    return found
