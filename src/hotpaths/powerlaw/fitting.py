"""The public fit: checks the data, picks the method and wraps the answer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths.powerlaw import least_squares, starpu

_METHODS = {"relative": least_squares.solve, "starpu": starpu.solve}


@dataclass(frozen=True)
class Fit:
    """y = a * x**b + c. The fields are floats for one series, and arrays for many."""

    a: Any
    b: Any
    c: Any

    def predict(self, x: ArrayLike) -> Any:
        """The law's value at `x`. For many series the result has one row per series."""
        x = np.asarray(x, dtype=np.float64)
        a, b, c = (np.reshape(p, np.shape(p) + (1,) * x.ndim) for p in (self.a, self.b, self.c))
        return a * x**b + c


def fit(x: ArrayLike, y: ArrayLike, method: Literal["relative", "starpu"] = "relative") -> Fit:
    """Fit y = a * x**b + c to positive data, with no starting guess.

    `y` has shape (len(x),) or (series, len(x)). The default method minimises the squared relative error,
    which suits timings that span orders of magnitude. "starpu" is StarPU's bisection on c.
    """
    if method not in _METHODS:
        raise ValueError(f"method must be 'relative' or 'starpu', not {method!r}")
    x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    if x.ndim != 1 or y.ndim not in (1, 2) or y.shape[-1] != len(x):
        raise ValueError(f"x must have shape (n,) and y (n,) or (series, n); got {x.shape} and {y.shape}")
    _check_positive("x", x)
    _check_positive("y", y)
    if (distinct := len(np.unique(x))) < 3:
        raise ValueError(f"a, b and c need at least 3 distinct values of x; got {distinct}")
    parameters = _METHODS[method](x, np.atleast_2d(y))
    return Fit(*(p if y.ndim == 2 else float(p[0]) for p in parameters))


def _check_positive(name: str, values: NDArray[np.float64]) -> None:
    bad = ~(np.isfinite(values) & (values > 0))
    if bad.any():
        at = np.argwhere(bad)[0].tolist()
        raise ValueError(f"{name}{at} is {values[tuple(at)]}, but every value must be positive and finite")
