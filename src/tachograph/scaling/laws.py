"""Fit a law to timings, and say how two sets of timings differ."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths.powerlaw import Fit, fit

_NEW_EXPONENT = 0.35


def fit_law(sizes: ArrayLike, values: ArrayLike) -> Fit | None:
    """None with fewer than three sizes that have a positive value. A negative cost is replaced by none."""
    x, y = np.asarray(sizes, float), np.asarray(values, float)
    x, y = x[y > 0], y[y > 0]
    if len(np.unique(x)) < 3:
        return None
    law = fit(x, y)
    return law if law.a >= 0 and law.c >= 0 else fit(x, y, constant=False)


def describe_change(sizes: NDArray, before: NDArray, after: NDArray) -> str:
    """One of "n^1.0 → n^2.0", "overhead" and "constant factor", or else "". Sizes are ascending."""
    both = (before > 0) & (after > 0)
    sizes, before, after = sizes[both], before[both], after[both]
    old, new = fit_law(sizes, before), fit_law(sizes, after)
    if old is None or new is None:
        return ""
    logs = np.log(after / before)
    # A fit to few points can swing, so the ratios among the larger sizes must tell the same story.
    upper = sizes >= np.unique(sizes)[(len(np.unique(sizes)) - 1) // 2]
    tilt = np.polyfit(np.log(sizes[upper]), logs[upper], 1)[0]
    if abs(new.b - old.b) >= _NEW_EXPONENT and tilt * np.sign(new.b - old.b) >= _NEW_EXPONENT / 2:
        added = np.abs(after - before)
        if abs(logs[-1] - logs[0]) > np.log(1.5) and added[-1] > 3 * added[0]:
            return f"n^{old.b:z.1f} → n^{new.b:z.1f}"
    if abs(logs[-1]) < abs(logs[0]) / 3:
        return "overhead"
    steady = abs(logs[-1]) > abs(logs).max() / 2 and abs(logs[0]) < abs(logs[-1]) + np.log(2)
    return "constant factor" if steady and abs(tilt) < _NEW_EXPONENT else ""
