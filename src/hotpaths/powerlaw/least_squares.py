"""Least squares on relative error, by variable projection.

For a fixed b the model is linear in a and c, so only b needs a search: a coarse grid finds the valley, and
golden-section steps narrow it. Every step handles all series at once.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The grid skips b = 0, where x**b is a constant and cannot be told from c.
_STEP = 0.25
_GRID = np.arange(-8 + _STEP / 2, 8, _STEP)
_GOLDEN = (5**0.5 - 1) / 2
_REFINEMENTS = 50


def solve(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """a, b and c for each row of `y`."""
    centre = np.log(x).mean()
    log_x = np.log(x) - centre  # centred, so that x**b stays in range
    scale = y.min(axis=1, keepdims=True)
    y = y / scale

    def misfit(b: Floats) -> Floats:
        return _project(log_x, y, b)[2]

    best = _GRID[np.argmin([misfit(np.full(len(y), b)) for b in _GRID], axis=0)]
    low, high = best - _STEP, best + _STEP
    for _ in range(_REFINEMENTS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        go_left = misfit(left) < misfit(right)
        low, high = np.where(go_left, low, left), np.where(go_left, right, high)
    b = (low + high) / 2
    a, c, _ = _project(log_x, y, b)
    b = np.where(a == 0, 0.0, b)  # flat data has no exponent
    return a * scale[:, 0] * np.exp(-b * centre), b, c * scale[:, 0]


def _project(log_x: Floats, y: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The best a and c at each series' b, and the sum of squared relative errors there."""
    weight = y**-2
    power = np.exp(b[:, None] * log_x)  # (series, n)
    mean_power = np.average(power, axis=1, weights=weight)
    mean_y = np.average(y, axis=1, weights=weight)
    d_power, d_y = power - mean_power[:, None], y - mean_y[:, None]
    spread = (weight * d_power**2).sum(axis=1)
    a = np.divide((weight * d_power * d_y).sum(axis=1), spread, out=np.zeros(len(y)), where=spread > 0)
    return a, mean_y - a * mean_power, (weight * (d_y - a[:, None] * d_power) ** 2).sum(axis=1)
