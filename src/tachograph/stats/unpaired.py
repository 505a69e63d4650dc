"""Steps in results that were measured one commit at a time. Arrays are (runs, series), with NaN for a gap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachograph.stats import runners, segments
from tachograph.stats.segments import Cut, Editions, Floats, median, row_medians

_MEMORY_FLOOR = 4 * 2**20  # added to a peak, so that a few pages are not a large ratio
_NEAR = 3  # runs
_ENOUGH_SERIES = 256  # to tell how noisy a run is
_WINDOW = 9  # runs on each side of a shift, in which to see which series moved


class Shift(NamedTuple):
    """A step of the whole suite."""

    cut: Cut
    log_ratio: float
    moved: int  # the series that went along
    compared: int  # the series with values on both sides


class Detection(NamedTuple):
    cuts: list[list[Cut]]  # each series' own
    shifts: list[Shift]
    timed: NDArray[np.bool_]  # the series that share the runs' noise, and so their shifts
    noise: Floats  # the log of the passing noise that a value shares with its run; 0 where none is known


def detect(
    values: Floats,
    used: NDArray[np.bool_],
    kinds: NDArray[np.str_],
    least: Floats,
    least_shift: float,
    editions: Editions,
) -> Detection:
    """Cut the `used` values. `kinds` are asv's benchmark types; `least` is each series' least log ratio."""
    timed = (kinds == "time") & ~np.any(used & (values <= 0), axis=0) & used.any(axis=0)
    cuts: list[list[Cut]] = [[] for _ in kinds]
    for series in np.flatnonzero(~timed & used.any(axis=0)).tolist():  # they have nothing in common
        column = np.where(used[:, series], values[:, series], np.nan)[:, None]
        column += _MEMORY_FLOOR * (kinds[series] == "peakmemory")
        column = column / (np.nanmax(np.abs(column)) or 1) if np.any(column <= 0) else np.log(column)
        own = {0: editions[series]} if series in editions else {}
        (cuts[series],) = segments.cuts(column, segments.noise(column), least[series], own)

    shifts: list[Shift] = []
    noise = np.zeros(values.shape, np.float32, order="F")
    if timings := np.flatnonzero(timed).tolist():
        logs = np.empty((len(values), len(timings)), np.float32, order="F")  # half the memory, and ample
        for i, series in enumerate(timings):
            logs[:, i] = np.log(np.where(used[:, series], values[:, series], np.nan))
        own = {i: editions[series] for i, series in enumerate(timings) if series in editions}
        time_cuts, shifts, noise[:, timed] = _detect_in_timings(logs, least[timed], least_shift, own)
        for series, found in zip(timings, time_cuts, strict=True):
            cuts[series] = found
    return Detection(cuts, shifts, timed, noise)


def apart(extra: list[Cut], own: list[Cut]) -> list[Cut]:
    """Those of `extra` that are not near one of `own`."""
    return [
        cut for cut in extra if all(cut.last + _NEAR < o.first or o.last + _NEAR < cut.first for o in own)
    ]


def _detect_in_timings(
    logs: Floats, least: Floats, least_shift: float, editions: Editions
) -> tuple[list[list[Cut]], list[Shift], Floats]:
    """Each series' cuts, the shifts of the whole suite, and the passing noise that runs share."""
    shift = runners.shift(logs - segments.levels(logs, [[]] * logs.shape[1], editions))
    shifts, false_shifts = _shifts(shift, logs, least_shift, editions)
    rough = _lasting(shifts, len(logs))
    cuts = [[false.cut for false in false_shifts]] * logs.shape[1]
    noise = np.zeros_like(logs)
    for _ in range(2):  # steps found in the first pass no longer pull at the shared noise in the second
        errors = segments.levels(logs - rough - noise, cuts, editions)
        np.subtract(logs - rough, errors, out=errors)
        del noise
        shift, noise = runners.shift(errors), np.require(runners.shared(errors), requirements="W")
        del errors
        cuts = _cuts(logs - rough - noise, least, editions)
        # A step in a group of like benchmarks can pass for a kind of runner, so look without those too.
        plain = np.nan_to_num(shift)
        for series, extra in enumerate(_cuts(logs - (rough + plain[:, None]), 2 * least, editions)):
            if missed := apart(extra, cuts[series]):
                cuts[series], noise[:, series] = sorted(cuts[series] + missed), plain
    shifts, false_shifts = _shifts(shift + rough[:, 0], logs, least_shift, editions)
    shift += rough[:, 0]
    every = sorted(shifts + false_shifts)
    lasting = segments.column_levels(shift, [found.cut.at for found in every], None)
    noise += rough - np.where(np.isnan(lasting), rough[:, 0], lasting)[:, None]
    if false_shifts:  # what moved there did so by itself
        cuts = _cuts(logs - noise - _lasting(shifts, len(logs)), least, editions)
    return cuts, shifts, noise


def _shifts(shift: Floats, logs: Floats, least: float, editions: Editions) -> tuple[list[Shift], list[Shift]]:
    """The steps in each run's shift: those in which most series moved, and the others.

    A median can also jump when series join or leave, or when a few in the middle move.
    """
    column = shift[:, None]
    (cuts,) = segments.cuts(column, _run_to_run(column), least, {})
    edges = [0, *(cut.at for cut in cuts), len(shift)]
    true, false = list[Shift](), list[Shift]()
    for start, cut, end in zip(edges, cuts, edges[2:], strict=False):
        size = median(shift[cut.at : end]) - median(shift[start : cut.at])
        before = start + _typical(shift[start : cut.at], size)[-_WINDOW:]
        after = cut.at + _typical(shift[cut.at : end], size)[:_WINDOW]
        moves = row_medians(logs[after].T) - row_medians(logs[before].T)
        moves[[series for series, own in editions.items() if own[cut.at - 1] != own[cut.at]]] = np.nan
        found = Shift(cut, size, int(np.sum(moves / size > 1 / 3)), int(np.sum(~np.isnan(moves))))
        is_true = found.compared >= runners.LEAST_SERIES and 2 * found.moved > found.compared
        (true if is_true else false).append(found)
    return true, false


def _typical(shift: Floats, size: float) -> NDArray[np.intp]:
    """The runs that are near their median shift, and so from the usual kind of runner."""
    distance = np.abs(shift - median(shift))
    return np.flatnonzero(distance <= max(median(distance), abs(size) / 4))


def _lasting(shifts: list[Shift], runs: int) -> Floats:
    """(runs, 1): the sum of the shifts so far."""
    lasting = np.zeros((runs, 1), np.float32)
    for shift in shifts:
        lasting[shift.cut.at :] += shift.log_ratio
    return lasting


def _cuts(logs: Floats, least: Floats, editions: Editions) -> list[list[Cut]]:
    scale = segments.noise(logs)
    stride = -(-logs.shape[1] // _ENOUGH_SERIES)
    some, own = logs[:, ::stride], {i // stride: e for i, e in editions.items() if i % stride == 0}
    rough = segments.levels(some, segments.cuts(some, scale[::stride], least[::stride], own), own)
    residuals = (some - rough) / scale[::stride]
    return segments.cuts(logs, scale, least, editions, runners.run_noise(residuals))


def _run_to_run(shift: Floats) -> Floats:
    """Runners of a few kinds make most jumps small and some large, which a median would overlook."""
    jumps = np.sort(np.abs(np.diff(shift[~np.isnan(shift)])))
    usual = jumps[: int(0.9 * len(jumps))]
    return np.maximum(segments.noise(shift), np.sqrt(np.mean(usual**2)) if len(usual) else 0)
