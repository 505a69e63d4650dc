"""The noise that the benchmarks of one run share.

Hosted runners come in a few kinds, and each kind slows each benchmark by its own amount. So a run's errors
lie near a space of few dimensions. That space is learnt from the jumps between neighbouring runs, in which a
real step appears only once, and each run is placed in it by a regression that ignores the benchmarks that
disagree. Arrays are (runs, series) of log times less each series' level, with NaN for a gap.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from tachograph.stats.segments import Floats, median, noise, row_medians

LEAST_SERIES = 8  # with fewer, a shared shift cannot be told from a few real ones
_LEAST_RUNS = 24  # for learning more than one shift for all
_MOST_DIMENSIONS = 8
_LEARNT_FROM = 600  # runs
_RUNS_AT_ONCE = 64


def shift(errors: Floats) -> Floats:
    """How much slower each run is as a whole, or NaN if it has too few results to tell."""
    enough = np.sum(~np.isnan(errors), axis=1) >= LEAST_SERIES
    return np.where(enough, row_medians(errors), np.nan)


@threadpool_limits.wrap(1)  # threads gain nothing here, and lose minutes on a busy machine
def shared(errors: Floats) -> Floats:
    """The part of each error that the run's other benchmarks predict."""
    common = np.nan_to_num(shift(errors))[:, None]
    if len(errors) < _LEAST_RUNS or errors.shape[1] < 2 * LEAST_SERIES:
        return np.broadcast_to(common, errors.shape)
    fitted = np.empty_like(errors)
    fitted[:] = common
    for _ in range(2):  # the second pass weighs each series by the noise that the first left in it
        scale = noise(errors - fitted)
        scale = np.maximum(scale, np.median(scale) / 2)
        standard, start = errors[-_LEARNT_FROM:] / scale, fitted[-_LEARNT_FROM:] / scale
        directions = _directions(np.where(np.isnan(standard), start, standard), start)
        for first in range(0, len(errors), _RUNS_AT_ONCE):
            runs = slice(first, first + _RUNS_AT_ONCE)
            standard, start = (np.divide(part[runs], scale, order="C") for part in (errors, fitted))
            fitted[runs] = _regress(standard, directions, start) * scale
    return fitted


def run_noise(residuals: Floats) -> Floats:
    """How much noisier than usual each run is, from residuals in standard deviations."""
    spread = row_medians(np.abs(residuals))
    counts = np.sum(~np.isnan(residuals), axis=1)
    usual = median(spread)
    relative = np.nan_to_num(spread / usual, nan=1) if usual > 0 else np.ones(len(residuals))
    return np.clip((counts * relative + 10) / (counts + 10), 0.8, None)


def _directions(standard: Floats, start: Floats) -> Floats:
    """(dimensions, series): the directions in which runs differ more than independent noise would."""
    jumps = np.diff((start + np.clip(standard - start, -6, 6)), axis=0) / 2**0.5
    squares, mixes = np.linalg.eigh(jumps @ jumps.T)  # far quicker than an SVD when there are many series
    strengths = np.sqrt(np.maximum(squares[::-1], 0))
    by_chance = 1.5 * (jumps.shape[0] ** 0.5 + jumps.shape[1] ** 0.5)
    most = min(_MOST_DIMENSIONS, min(jumps.shape) // LEAST_SERIES)
    count = max(1, min(most, int(np.sum(strengths > by_chance))))
    return mixes[:, ::-1][:, :count].T @ jumps / np.maximum(strengths[:count, None], 1e-6)


def _regress(standard: Floats, directions: Floats, fitted: Floats) -> Floats:
    present, values = ~np.isnan(standard), np.nan_to_num(standard)
    products = (directions[:, None] * directions).reshape(-1, directions.shape[1]).T
    ridge = 1e-3 * np.eye(len(directions), dtype=directions.dtype)
    for _ in range(8):
        weight = present / (1 + ((values - fitted) / 2.5) ** 2)
        gram = (weight @ products).reshape(-1, *ridge.shape) + ridge
        fitted = np.linalg.solve(gram, ((weight * values) @ directions.T)[..., None])[..., 0] @ directions
    return np.where(present.sum(axis=1, keepdims=True) >= 2 * LEAST_SERIES, fitted, 0)
