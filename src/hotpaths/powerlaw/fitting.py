"""The public fit: checks the data, picks the method and wraps the answer."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hotpaths._threads import split, thread_count
from hotpaths.powerlaw import least_squares, starpu
from hotpaths.powerlaw.least_squares import BAD_X, COLUMNS, MISFIT, TOO_FEW, Floats
from hotpaths.powerlaw.result import Fit

_POINTS_PER_THREAD = 12_000


def fit(
    x: ArrayLike,
    y: ArrayLike,
    method: Literal["relative", "starpu"] = "relative",
    *,
    sigma: ArrayLike | None = None,
    constant: bool = True,
    confidence: float = 0.95,
) -> Fit:
    """Fit y = a * x**b + c to positive data, with no starting guess. `constant=False` holds c at 0.

    `y` has shape (len(x),) or (series, len(x)). The default method minimises the squared relative error,
    which suits timings that span orders of magnitude. `sigma` gives each point's uncertainty instead, up to a
    common factor, so `sigma=1` is ordinary least squares. "starpu" is StarPU's bisection, with no intervals.
    """
    if method != "relative" and (method != "starpu" or sigma is not None or not constant):
        raise ValueError("method must be 'relative', or 'starpu' without sigma or constant=False")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1; got {confidence}")
    x, y = np.ascontiguousarray(x, np.float64), np.ascontiguousarray(y, np.float64)
    if x.ndim != 1 or y.ndim > 2 or y.shape[-1] != len(x):
        raise ValueError(f"x must have shape (n,) and y (n,) or (series, n); got {x.shape} and {y.shape}")
    ys = y[None] if y.ndim == 1 else y
    sigmas = ys if sigma is None else _spread_over(sigma, ys)

    table, constant = np.empty((len(ys), COLUMNS)), bool(constant)
    status = least_squares.solve(x, ys[:1], sigmas[:1], constant, table)
    if status == BAD_X:
        raise ValueError(_complaint("x", x))
    if status == TOO_FEW:
        raise ValueError(
            f"this fit needs at least {2 + constant} distinct values of x; got {len(np.unique(x))}"
        )
    errors = {}
    if y.ndim == 2:
        grain = -(-_POINTS_PER_THREAD // len(x))
        split(
            lambda s: least_squares.solve(x, ys[s], sigmas[s], constant, table[s]),
            len(ys),
            thread_count(None),
            grain,
        )
        errors = {row: _cause(ys[row], sigmas[row]) for row in np.flatnonzero(np.isnan(table[:, 0])).tolist()}
    elif table[0, 0] != table[0, 0]:
        raise ValueError(_cause(y, sigmas[0]))
    if method == "starpu":
        _refit_as_starpu(x, ys, table)
    return Fit(table if y.ndim == 2 else table[0], len(x) - 2 - constant, confidence, errors)


def _spread_over(sigma: ArrayLike, ys: Floats) -> Floats:
    try:
        return np.broadcast_to(np.asarray(sigma, np.float64), ys.shape).copy()
    except ValueError:
        raise ValueError(
            f"sigma must be one number, or one for each point; got shape {np.shape(sigma)}"
        ) from None


def _refit_as_starpu(x: Floats, ys: Floats, table: Floats) -> None:
    good = ~np.isnan(table[:, 0])
    table[:] = np.nan
    table[good, :3] = np.transpose(starpu.solve(x, ys[good]))
    a, b, c = table[good, :3].T[..., None]
    table[good, MISFIT] = np.sqrt(np.mean(((a * x**b + c) / ys[good] - 1) ** 2, axis=1))


def _cause(y: Floats, sigma: Floats) -> str:
    return _complaint("y", y) or _complaint("sigma", sigma) or "the values span too wide a range to fit"


def _complaint(name: str, values: Floats) -> str:
    for at in np.flatnonzero(~(np.isfinite(values) & (values > 0)))[:1]:
        return f"{name}[{at}] is {values[at]}, but every value must be positive and finite"
    return ""
