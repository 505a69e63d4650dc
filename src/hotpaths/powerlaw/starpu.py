"""StarPU's fit: bisect c until log(y - c) is as straight as it gets in log x, then fit that line."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MAX_STEPS = 1000
_TOLERANCE = 1e-10


def solve(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """a, b and c for each row of `y`. c lies between 0 and the row's minimum."""
    log_x = np.log(x)
    low, high = np.zeros(len(y)), y.min(axis=1)
    searching = np.ones(len(y), dtype=bool)
    for _ in range(_MAX_STEPS):
        error_49, error_51 = (np.abs(1 - _line(log_x, y, low + t * (high - low))[2]) for t in (0.49, 0.51))
        searching &= np.abs(error_49 - error_51) >= _TOLERANCE
        if not searching.any():
            break
        middle = (low + high) / 2
        high = np.where(searching & (error_49 < error_51), middle, high)
        low = np.where(searching & (error_49 >= error_51), middle, low)
    c = (low + high) / 2
    intercept, b, _ = _line(log_x, y, c)
    return np.exp(intercept), b, c


def _line(log_x: Floats, y: Floats, c: Floats) -> tuple[Floats, Floats, Floats]:
    """Intercept, slope and correlation of log(y - c) against log x."""
    log_y = np.log(np.maximum(y - c[:, None], np.spacing(y)))  # c can round up to the minimum of y
    d_x, d_y = log_x - log_x.mean(), log_y - log_y.mean(axis=1, keepdims=True)
    slope = d_y @ d_x / (d_x @ d_x)
    with np.errstate(invalid="ignore"):  # flat data has no correlation, and NaN ends its search
        correlation = d_y @ d_x / np.sqrt((d_x @ d_x) * (d_y**2).sum(axis=1))
    return log_y.mean(axis=1) - slope * log_x.mean(), slope, correlation
