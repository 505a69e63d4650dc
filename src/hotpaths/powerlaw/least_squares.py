"""Weighted least squares for y = a * x**b + c, by variable projection.

For a fixed b the model is linear in a and c, so only b needs a search: a coarse grid finds the valley, and
Gauss-Newton steps, kept inside a shrinking bracket, find its floor. Sizes are centred on their geometric mean
and values scaled by their largest, so that no power overflows.

With no sigmas the errors are those of log y. That fit is repeated weighted ones: around an expected value m,
log y - log f is (m * (1 + log(y / m)) - f) / m, and m then moves to f. Weights taken from the observed values
alone would favour the low ones, however many there were.
"""

import math
from typing import NamedTuple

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
_ROUGH, _PRECISE = 1e-2, 1e-10  # tolerances for b
_BOLD_PASSES, _MOST_PASSES = 8, 100  # later passes are damped, in case they swing


class _Law(NamedTuple):
    """A fit to centred sizes, with the variances of a, b and c where the weighted errors' is 1."""

    a: float
    b: float
    c: float
    b_variance: float
    c_variance: float
    a_variance: float  # if b were known
    step: float  # what is left of b's search, or 0 at the end of its range
    slant: float  # how fast log a falls as b rises


@jit
def solve(x: Floats, ys: Floats, sigmas: Floats, constant: bool, out: Floats) -> int:
    """Fill a row of `out` for each row of `ys`: NaN if a value in it, or in its sigma, is not positive.

    `sigmas` has no rows if the errors are relative.
    """
    n = len(x)
    if not _all_positive(x):
        return BAD_X
    if not _has_distinct(x, 2 + constant):
        return TOO_FEW
    work = np.empty((6, n))
    log_x, y, target, weight, power, expected = work[0], work[1], work[2], work[3], work[4], work[5]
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
        if not _all_positive(ys[row]) or (len(sigmas) and not _all_positive(sigmas[row])):
            out[row] = np.nan
            continue
        spreads = sigmas[row] if len(sigmas) else ys[row]
        scale, unit = ys[row].max(), spreads.max()
        for i in range(n):
            y[i] = target[i] = expected[i] = ys[row, i] / scale
            weight[i] = (unit / spreads[i]) ** 2

        b = _coarse(grid, target, weight, constant, sums)
        law = _refine(log_x, target, weight, power, b, constant, _PRECISE if len(sigmas) else _ROUGH)
        for done in range(0 if len(sigmas) else _MOST_PASSES):
            moved = _follow(law, power, expected, 1.0 if done < _BOLD_PASSES else 0.3)
            if done == 0 and moved > 1:  # one low value has dragged the first law far from the rest
                _straight_line(log_x, y, expected)
            noise = _linearise(y, expected, target, weight)
            if not max(moved, abs(law.step)) > _PRECISE + 1e-4 * noise:
                break
            far = moved > 0.25 and done < _BOLD_PASSES  # so the new weights may favour another valley
            b = _coarse(grid, target, weight, constant, sums) if far else law.b + law.step
            law = _refine(log_x, target, weight, power, b, constant, _ROUGH)
        _report(law, y, target, weight, power, constant, not len(sigmas), centre, out[row])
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
    return bool(between if count == 3 else low < high)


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
def _refine(
    log_x: Floats, y: Floats, weight: Floats, power: Floats, b: float, constant: bool, tolerance: float
) -> _Law:
    """The best law near `b`. Leaves its x**b in `power`."""
    n, total = len(y), weight.sum()
    mean_y = _mean(y, weight, constant)
    low, high = max(b - _STEP, _FIRST - _STEP), min(b + _STEP, _STEP - _FIRST)
    for steps in range(60):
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
        if not abs(step) > tolerance or high - low < _PRECISE or steps == 59:
            break
        low, high = (b, high) if step > 0 else (low, b)
        b = b + step if low < b + step < high else (low + high) / 2
        b += 1e-7 * (b == 0)
    c_variance = 1 / total + mean_p**2 / pp + (mean_q - slant * mean_p) ** 2 / across
    return _Law(
        a,
        b,
        mean_y - a * mean_p,
        1 / (across * a * a),
        c_variance,
        1 / pp,
        step if low < b + step < high else 0.0,
        slant,
    )


@jit
def _follow(law: _Law, power: Floats, expected: Floats, pace: float) -> float:
    """Move `expected` towards the law, by a factor of 2 at most. Returns the widest relative gap."""
    low = high = 1.0
    for i in range(len(expected)):
        ratio = (law.a * power[i] + law.c) / expected[i]
        low, high = min(low, ratio), max(high, ratio)
        expected[i] *= 1 + pace * (min(max(ratio, 0.5), 2.0) - 1)
    return max(high, 1 / max(low, 0.0)) - 1


@jit
def _straight_line(log_x: Floats, y: Floats, expected: Floats) -> None:
    """The least-squares line through log y, against the centred `log_x`."""
    mean = along = spread = 0.0
    for i in range(len(y)):
        log_y = math.log(y[i])
        mean, along, spread = mean + log_y / len(y), along + log_x[i] * log_y, spread + log_x[i] ** 2
    for i in range(len(y)):
        expected[i] = math.exp(mean + along / spread * log_x[i])


@jit
def _linearise(y: Floats, expected: Floats, target: Floats, weight: Floats) -> float:
    """The weighted problem that stands for that of log y near `expected`. Returns the errors' size."""
    squares = 0.0
    for i in range(len(y)):
        inverse = 1 / expected[i]
        error = math.log(y[i] * inverse)
        target[i], weight[i], squares = expected[i] * (1 + error), inverse * inverse, squares + error * error
    return math.sqrt(squares / len(y))


@jit
def _report(
    law: _Law,
    y: Floats,
    target: Floats,
    weight: Floats,
    power: Floats,
    constant: bool,
    relative: bool,
    centre: float,
    out: Floats,
) -> None:
    n, freedom = len(y), len(y) - 2 - constant
    residual = misfit = inverses = squares = 0.0
    for i in range(n):
        fitted, inverse = law.a * power[i] + law.c, 1 / y[i]
        residual, misfit = (
            residual + weight[i] * (fitted - target[i]) ** 2,
            misfit + (fitted * inverse - 1) ** 2,
        )
        inverses, squares = inverses + inverse, squares + inverse * inverse
    if constant and 1 - inverses**2 / (n * squares) < _FLAT**2:  # the least squared misfit of any constant
        level, level_error, flat, flat_misfit = _level(y, weight, relative)
        # An F test at 5%, given points to spare: without it, noise on flat data would get a steep law.
        no_trend = freedom >= 3 and (residual / flat) ** (freedom / 2) > 0.05
        if no_trend or flat_misfit < 1e-14:
            out[A], out[B], out[C], out[A_ERROR], out[B_ERROR] = 0, 0, level, np.inf, np.inf
            out[C_ERROR], out[MISFIT] = level_error, flat_misfit
            return
    variance = residual / freedom if freedom and abs(law.b) < LIMIT else np.inf
    out[A], out[B], out[C], out[MISFIT] = (
        law.a * math.exp(-law.b * centre),
        law.b,
        law.c,
        math.sqrt(misfit / n),
    )
    out[A_ERROR] = math.sqrt(
        variance * (law.a_variance / law.a**2 + (law.slant + centre) ** 2 * law.b_variance)
    )
    out[B_ERROR] = math.sqrt(variance * law.b_variance)
    out[C_ERROR] = constant and math.sqrt(variance * law.c_variance)


@jit
def _level(y: Floats, weight: Floats, relative: bool) -> tuple[float, float, float, float]:
    """The best constant, its standard error, its sum of squared errors and its misfit."""
    n = len(y)
    logs = 0.0
    for value in y:
        logs += math.log(value)
    level = math.exp(logs / n) if relative else _mean(y, weight, True)
    squares = misfit = 0.0
    for i in range(n):
        squares += math.log(y[i] / level) ** 2 if relative else weight[i] * (y[i] - level) ** 2
        misfit += (level / y[i] - 1) ** 2
    total = n / level**2 if relative else weight.sum()
    return level, math.sqrt(squares / (n - 1) / total), squares, math.sqrt(misfit / n)
