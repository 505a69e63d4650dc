"""The public fit: checks the data, picks the method and wraps the answer."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths._threads import split, thread_count
from hotpaths.powerlaw import least_squares, starpu
from hotpaths.powerlaw.least_squares import BAD_X, COLUMNS, MISFIT, TOO_FEW, Floats
from hotpaths.powerlaw.result import Fit

_POINTS_PER_THREAD = 12_000
_NO_SIGMAS = np.empty((0, 0))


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

    `y` has shape (len(x),) or (series, len(x)). The default method is least squares on log y, which suits
    timings that span orders of magnitude. `sigma` gives each point's uncertainty instead, up to a common
    factor, so `sigma=1` is ordinary least squares. "starpu" is StarPU's bisection, with no intervals.
    Points that are masked in any of the arrays are left out.
    """
    if method != "relative" and (method != "starpu" or sigma is not None or not constant):
        raise ValueError("method must be 'relative', or 'starpu' without sigma or constant=False")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1; got {confidence}")
    (x, x_mask), (y, y_mask), constant = _unmasked(x), _unmasked(y), bool(constant)
    if x.ndim != 1 or y.ndim > 2 or y.shape[-1] != len(x):
        raise ValueError(f"x must have shape (n,) and y (n,) or (series, n); got {x.shape} and {y.shape}")
    ys, sigmas, sigma_mask = y[None] if y.ndim == 1 else y, _NO_SIGMAS, None
    if sigma is not None:
        sigma, sigma_mask = _unmasked(sigma)
        sigmas = _spread_over(sigma, ys)

    errors: dict[int, str] = {}
    freedom: Any = len(x) - 2 - constant
    if x_mask is None and y_mask is None and sigma_mask is None:
        table = _solve(x, ys, sigmas, method, constant)
    else:
        used = np.ones(ys.shape, bool)
        for mask in (x_mask, y_mask, sigma_mask):
            used &= mask is None or ~mask
        table, errors = _solve_masked(x, ys, sigmas, used, method, constant)
        freedom = used.sum(axis=1).reshape(y.shape[:-1]) - 2 - constant

    if y.ndim == 2:
        failed = np.flatnonzero(np.isnan(table[:, 0])).tolist()
        return Fit(
            table, freedom, confidence, {row: errors.get(row) or _cause(ys, sigmas, row) for row in failed}
        )
    if table[0, 0] != table[0, 0]:
        raise ValueError(errors.get(0) or _cause(ys, sigmas, 0))
    return Fit(table[0], freedom, confidence, {})


def _unmasked(values: Any) -> tuple[Floats, NDArray[np.bool_] | None]:
    """The values, with 1 for each that is masked, and the mask if there is one."""
    if type(values) is not np.ndarray and _has_mask(values):
        masked = _stacked(values)
        return np.ascontiguousarray(masked.filled(1), np.float64), np.ma.getmaskarray(masked)
    return np.ascontiguousarray(values, np.float64), None


def _has_mask(values: object) -> bool:
    if isinstance(values, list | tuple):
        return any(type(value) not in (int, float) and _has_mask(value) for value in values)
    return isinstance(values, np.ma.MaskedArray)


def _stacked(values: Any) -> Any:
    return np.ma.stack(list(map(_stacked, values))) if isinstance(values, list | tuple) else values


def _solve(x: Floats, ys: Floats, sigmas: Floats, method: str, constant: bool) -> Floats:
    table = np.empty((len(ys), COLUMNS))
    status = least_squares.solve(x, ys[:1], sigmas[:1], constant, table)
    if status == BAD_X:
        raise ValueError(_complaint("x", x))
    if status == TOO_FEW:
        raise ValueError(
            f"this fit needs at least {2 + constant} distinct values of x; got {len(np.unique(x))}"
        )
    if len(ys) > 1:
        grain = -(-_POINTS_PER_THREAD // len(x))
        split(
            lambda s: least_squares.solve(x, ys[s], sigmas[s], constant, table[s]),
            len(ys),
            thread_count(None),
            grain,
        )
    if method == "starpu":
        _refit_as_starpu(x, ys, table)
    return table


def _solve_masked(
    x: Floats, ys: Floats, sigmas: Floats, used: NDArray[np.bool_], method: str, constant: bool
) -> tuple[Floats, dict[int, str]]:
    """Series that use the same points are solved together. Also returns why any have too few."""
    if complaint := _complaint("x", np.where(used.any(axis=0), x, 1)):
        raise ValueError(complaint)
    alike: dict[bytes, list[int]] = {}
    for row, points in enumerate(used):
        alike.setdefault(points.tobytes(), []).append(row)
    table = np.full((len(ys), COLUMNS), np.nan)
    errors: dict[int, str] = {}
    for rows in alike.values():
        part = np.ix_(rows, used[rows[0]])
        try:
            table[rows] = _solve(
                x[used[rows[0]]], ys[part], sigmas[part] if len(sigmas) else sigmas, method, constant
            )
        except ValueError as error:
            errors |= dict.fromkeys(rows, f"{error} that are not masked")
            continue
        for row in np.compress(np.isnan(table[rows, 0]), rows).tolist():
            errors[row] = _cause(ys, sigmas, row, used[row])
    return table, errors


def _spread_over(sigma: Floats, ys: Floats) -> Floats:
    try:
        return np.broadcast_to(sigma, ys.shape).copy()
    except ValueError:
        raise ValueError(
            f"sigma must be one number, or one for each point; got shape {sigma.shape}"
        ) from None


def _refit_as_starpu(x: Floats, ys: Floats, table: Floats) -> None:
    good = ~np.isnan(table[:, 0])
    table[:] = np.nan
    table[good, :3] = np.transpose(starpu.solve(x, ys[good]))
    a, b, c = table[good, :3].T[..., None]
    table[good, MISFIT] = np.sqrt(np.mean(((a * x**b + c) / ys[good] - 1) ** 2, axis=1))


def _cause(ys: Floats, sigmas: Floats, row: int, used: ArrayLike = True) -> str:
    return (
        _complaint("y", np.where(used, ys[row], 1))
        or (_complaint("sigma", np.where(used, sigmas[row], 1)) if len(sigmas) else "")
        or "the values span too wide a range to fit"
    )


def _complaint(name: str, values: Floats) -> str:
    for at in np.flatnonzero(~(np.isfinite(values) & (values > 0)))[:1]:
        return f"{name}[{at}] is {values[at]}, but every value must be positive and finite"
    return ""
