"""Fit a law to timings, and say how two sets of timings differ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths.powerlaw import fit

Floats = NDArray[np.float64]

POOR_FIT = 0.2  # a misfit
_LUCK = 0.01  # how likely plain n may be, relative to n log n
_NEW_EXPONENT = 0.35
_NOISE = 0.1
_PASSES = 8


class Laws(NamedTuple):
    """For each series, a × n^b + c. NaN with fewer than three sizes that have a positive value."""

    a: Floats
    b: Floats
    c: Floats
    b_low: Floats
    b_high: Floats
    misfit: Floats
    determined: NDArray[np.bool_]
    # a × n log₂ n + c, where that fits better than the power; elsewhere NaN.
    log_a: Floats
    log_c: Floats
    log_misfit: Floats


def fit_laws(sizes: ArrayLike, values: ArrayLike) -> Laws:
    """`values` is (series, sizes), with NaN for a gap. A negative cost is replaced by none."""
    x, ys = np.asarray(sizes, float), np.asarray(values, float)
    table = np.full((len(Laws._fields), len(ys)), np.nan)
    with_same_gaps: dict[bytes, list[int]] = {}
    for row, usable in enumerate(ys > 0):
        with_same_gaps.setdefault(usable.tobytes(), []).append(row)
    for rows in with_same_gaps.values():
        usable = ys[rows[0]] > 0
        if len(set(x[usable].tolist())) >= 3:
            own = ys[rows][:, usable]
            power = _power(x[usable], own, constant=True)
            if np.any(negative := (power[0] < 0) | (power[2] < 0)):
                power[:, negative] = _power(x[usable], own[negative], constant=False)
            table[:, rows] = np.vstack([power, _n_log_n(x[usable], own, power[5])])
    return Laws(*table)._replace(determined=table[Laws._fields.index("determined")] == 1)


def _power(x: Floats, ys: Floats, constant: bool) -> Floats:
    law = fit(x, ys, constant=constant)
    return np.array([law.a, law.b, law.c, *law.b_interval, law.misfit, law.determined])


def _n_log_n(x: Floats, ys: Floats, power_misfit: Floats) -> Floats:
    """It must do as well as the power, allowing for the free exponent, and clearly better than plain n."""
    if len(set(x.tolist())) < 4 or x.min() < 1:
        return np.full((3, len(ys)), np.nan)
    law, linear_misfit = _line(x * np.log2(x), ys), _line(x, ys)[2]
    is_better = law[2] ** 2 / (len(x) - 2) <= power_misfit**2 / (len(x) - 3)
    is_distinct = (law[2] / linear_misfit.clip(1e-9)) ** (len(x) - 2) < _LUCK
    return np.where(is_better & is_distinct & (law[0] > 0) & (law[2] < POOR_FIT), law, np.nan)


def _line(x: Floats, ys: Floats) -> Floats:
    """a, c and the misfit of a × x + c, with c at least 0, by least squares on log y as `fit` has it."""
    fitted = ys
    with np.errstate(all="ignore"):
        for _ in range(_PASSES):
            u, v, target = x / fitted, 1 / fitted, 1 + np.log(ys / fitted)
            uu, uv, vv, su, sv = (
                np.sum(term, axis=1) for term in (u * u, u * v, v * v, u * target, v * target)
            )
            c = np.maximum((uu * sv - uv * su) / (uu * vv - uv**2), 0)
            a = (su - c * uv) / uu
            law = a[:, None] * x + c[:, None]
            fitted = law.clip(fitted / 2, fitted * 2)
        return np.array([a, c, np.sqrt(np.mean((law / ys - 1) ** 2, axis=1))])


def describe_change(sizes: NDArray, before: NDArray, after: NDArray) -> str:
    """One of "n^1.0 → n^2.0", "overhead" and "constant factor", or else "". Sizes are ascending."""
    both = (before > 0) & (after > 0)
    # If the largest sizes fail on one side, nothing shows that they were spared, or took the same factor.
    reaches_largest = both.any() and not np.any(((before > 0) | (after > 0))[np.flatnonzero(both)[-1] + 1 :])
    sizes, before, after = sizes[both], before[both], after[both]
    old, new = fit_laws(sizes, [before, after]).b
    if np.isnan(old + new):
        return ""
    logs = np.log(after / before)
    # A fit to few points can swing, so the ratios among the larger sizes must tell the same story.
    upper = sizes >= np.unique(sizes)[(len(np.unique(sizes)) - 1) // 2]
    tilt = np.polyfit(np.log(sizes[upper]), logs[upper], 1)[0]
    added = np.abs(after - before)
    is_tilted = abs(new - old) >= _NEW_EXPONENT and tilt * np.sign(new - old) >= _NEW_EXPONENT / 2
    if is_tilted and abs(logs[-1] - logs[0]) > np.log(1.5) and added[-1] > 3 * added[0]:
        return f"n^{old:z.1f} → n^{new:z.1f}"
    if not reaches_largest:
        return ""
    if abs(logs[-1]) < abs(logs[0]) / 3 and np.all(added < 3 * added[0] + _NOISE * before):
        return "overhead"
    steady = abs(logs[-1]) > abs(logs).max() / 2 and abs(logs[0]) < abs(logs[-1]) + np.log(2)
    return "constant factor" if steady and abs(tilt) < _NEW_EXPONENT else ""
