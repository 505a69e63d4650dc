"""Weighted least squares for y = a * x**b + c, by variable projection.

For a fixed b the model is linear in a and c, so only b needs a search: a coarse grid finds the valley, and
Gauss-Newton steps, kept inside a shrinking bracket, find its floor. Sizes are centred on their geometric mean
and values scaled by their largest, so that no power overflows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit

Floats = NDArray[np.float64]

# The columns of a result. Standard errors are of log |a|, b and c.
A, B, C, A_ERROR, B_ERROR, C_ERROR, MISFIT = range(7)
COLUMNS = 7
FITTED, BAD_X, TOO_FEW = range(3)

LIMIT = 8.0  # on |b|
_FLAT = 0.3  # data that a constant misses by more than this is never called flat
_STEP = 0.5
_POINTS = 32  # from -7.75 to 7.75, and so never 0, where x**b cannot be told from c
_FIRST = -LIMIT + _STEP / 2


@jit
def solve(x: Floats, ys: Floats, sigmas: Floats, constant: bool, out: Floats) -> int:
    """Fill a row of `out` for each row of `ys`: NaN if a value in it, or in its sigma, is not positive."""
    n = len(x)
    if not _all_positive(x):
        return BAD_X
    if not _has_distinct(x, 2 + constant):
        return TOO_FEW
    work = np.empty((4, n))
    log_x, y, weight, power = work[0], work[1], work[2], work[3]
    centre = 0.0
    for i in range(n):
        log_x[i] = math.log(x[i])
        centre += log_x[i] / n
    grid, sums = np.empty((n, _POINTS)), np.empty((3, _POINTS))
    for i in range(n):
        log_x[i] -= centre
        grid[i, 0], factor = math.exp(_FIRST * log_x[i]), math.exp(_STEP * log_x[i])
        for k in range(1, _POINTS):
            grid[i, k] = grid[i, k - 1] * factor

    for row in range(len(ys)):
        if not (_all_positive(ys[row]) and _all_positive(sigmas[row])):
            out[row] = np.nan
            continue
        scale, unit = ys[row].max(), sigmas[row].max()
        for i in range(n):
            y[i], weight[i] = ys[row, i] / scale, (unit / sigmas[row, i]) ** 2
        _fit(log_x, y, weight, power, _coarse(grid, y, weight, constant, sums), constant, centre, out[row])
        out[row, A] *= scale
        out[row, C] *= scale
        out[row, C_ERROR] *= scale
    return FITTED


@jit
def _all_positive(values: Floats) -> bool:
    good = True
    for value in values:
        good &= 0 < value < np.inf
    return good


@jit
def _has_distinct(x: Floats, count: int) -> bool:
    """Whether there are 2, or 3, distinct values."""
    if not len(x):
        return False
    low, high, between = x.min(), x.max(), False
    for value in x:
        between |= low < value < high
    return between if count == 3 else low < high


@jit
def _mean(values: Floats, weight: Floats, constant: bool) -> float:
    """The part of `values` that c can absorb."""
    total = weighted = 0.0
    for i in range(len(values)):
        total += weight[i]
        weighted += weight[i] * values[i]
    return weighted / total if constant else 0.0


@jit
def _coarse(grid: Floats, y: Floats, weight: Floats, constant: bool, sums: Floats) -> float:
    """The grid's b that explains most of y."""
    sums[:] = 0
    mean_y, total = _mean(y, weight, constant), weight.sum()
    for i in range(len(y)):
        w, wy = weight[i], weight[i] * (y[i] - mean_y)
        for k in range(_POINTS):
            sums[0, k] += w * grid[i, k]
            sums[1, k] += w * grid[i, k] * grid[i, k]
            sums[2, k] += wy * grid[i, k]
    best, most = _POINTS // 2, 0.0
    for k in range(_POINTS):
        explained = sums[2, k] * (sums[2, k] / (sums[1, k] - constant * sums[0, k] * (sums[0, k] / total)))
        if most < explained < np.inf:
            best, most = k, explained
    return _FIRST + _STEP * best


@jit
def _fit(
    log_x: Floats,
    y: Floats,
    weight: Floats,
    power: Floats,
    b: float,
    constant: bool,
    centre: float,
    out: Floats,
) -> None:
    n, total = len(y), weight.sum()
    mean_y = _mean(y, weight, constant)
    low, high = b - _STEP, b + _STEP
    for _ in range(60):
        # p is x**b and q its derivative in b. Both are centred if c is there to absorb their means.
        mean_p = mean_q = 0.0
        for i in range(n):
            power[i] = math.exp(b * log_x[i])
            mean_p += weight[i] * power[i]
            mean_q += weight[i] * power[i] * log_x[i]
        mean_p, mean_q = constant * mean_p / total, constant * mean_q / total
        pp = pq = qq = py = qy = 0.0
        for i in range(n):
            p, q, dy = power[i] - mean_p, power[i] * log_x[i] - mean_q, y[i] - mean_y
            pp, pq, qq = pp + weight[i] * p * p, pq + weight[i] * p * q, qq + weight[i] * q * q
            py, qy = py + weight[i] * p * dy, qy + weight[i] * q * dy
        a, slant = py / pp, pq / pp
        across = qq - slant * pq  # how much of q cannot be mimicked by a change in a
        step = (qy - a * pq) / (a * across)
        if not abs(step) > 1e-10 or high - low < 1e-10:
            break
        low, high = (b, high) if step > 0 else (low, b)
        b = b + step if low < b + step < high else (low + high) / 2
        b += 1e-7 * (b == 0)

    c = mean_y - a * mean_p
    residual = flat = relative = flat_relative = 0.0
    for i in range(n):
        error = a * power[i] + c - y[i]
        residual, relative = residual + weight[i] * error**2, relative + (error / y[i]) ** 2
        flat, flat_relative = (
            flat + weight[i] * (mean_y - y[i]) ** 2,
            flat_relative + (mean_y / y[i] - 1) ** 2,
        )
    freedom = n - 2 - constant
    # An F test at 5%, given points to spare: without it, noise on flat data would get a steep law.
    no_trend = freedom >= 3 and flat_relative < n * _FLAT**2 and (residual / flat) ** (freedom / 2) > 0.05
    if constant and (no_trend or flat_relative < 1e-28):
        out[A], out[B], out[C], out[A_ERROR], out[B_ERROR] = 0, 0, mean_y, np.inf, np.inf
        out[C_ERROR], out[MISFIT] = math.sqrt(flat / (n - 1) / total), math.sqrt(flat_relative / n)
        return
    variance = residual / freedom if freedom and abs(b) < LIMIT else np.inf
    out[A], out[B], out[C], out[MISFIT] = a * math.exp(-b * centre), b, c, math.sqrt(relative / n)
    out[A_ERROR] = math.sqrt(variance * (1 / pp + (slant + centre) ** 2 / across)) / abs(a)
    out[B_ERROR] = math.sqrt(variance / across) / abs(a)
    out[C_ERROR] = constant and math.sqrt(
        variance * (1 / total + mean_p**2 / pp + (mean_q - slant * mean_p) ** 2 / across)
    )
