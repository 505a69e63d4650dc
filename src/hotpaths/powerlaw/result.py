"""A fitted law, and how far to trust it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hotpaths.powerlaw.least_squares import A_ERROR, B_ERROR, C_ERROR, MISFIT, A, B, C


class Fit:
    """y = a * x**b + c. Each figure is a float for one series, and an array for many.

    `errors` gives the cause for each series of a batch that could not be fitted; its figures are NaN.
    """

    def __init__(
        self, table: NDArray[np.float64], freedom: Any, confidence: float, errors: dict[int, str]
    ) -> None:
        self._table, self._freedom = table, freedom
        self.confidence, self.errors = confidence, errors

    def _column(self, column: int) -> Any:
        return self._table[:, column] if self._table.ndim == 2 else self._table.item(column)

    @property
    def a(self) -> Any:
        return self._column(A)

    @property
    def b(self) -> Any:
        return self._column(B)

    @property
    def c(self) -> Any:
        return self._column(C)

    @property
    def misfit(self) -> Any:
        """The root mean square of the relative errors: about the noise, if the data follow a power law."""
        return self._column(MISFIT)

    @property
    def a_interval(self) -> tuple[Any, Any]:
        """Symmetric in log a, since a small change in b multiplies a."""
        with np.errstate(over="ignore", invalid="ignore"):
            ends = [self.a * np.exp(sign * self._reach(A_ERROR)) for sign in (-1, 1)]
        unknown = np.isinf(self._reach(A_ERROR))
        return np.where(unknown, -np.inf, np.minimum(*ends))[()], np.where(
            unknown, np.inf, np.maximum(*ends)
        )[()]

    @property
    def b_interval(self) -> tuple[Any, Any]:
        return self.b - self._reach(B_ERROR), self.b + self._reach(B_ERROR)

    @property
    def c_interval(self) -> tuple[Any, Any]:
        return self.c - self._reach(C_ERROR), self.c + self._reach(C_ERROR)

    @property
    def determined(self) -> Any:
        """Whether the data pin b down to within 0.5 either way."""
        return self._reach(B_ERROR) < 0.5

    def predict(self, x: ArrayLike) -> Any:
        """The law's value at `x`. For many series the result has one row per series."""
        x = x.astype(np.float64) if isinstance(x, np.ma.MaskedArray) else np.asarray(x, np.float64)
        a, b, c = (np.reshape(p, np.shape(p) + (1,) * x.ndim) for p in (self.a, self.b, self.c))
        return a * x**b + c

    def _reach(self, column: int) -> Any:
        return self._quantile * self._column(column)

    @cached_property
    def _quantile(self) -> Any:
        from scipy.special import stdtrit

        quantile = stdtrit(np.maximum(1, self._freedom), (1 + self.confidence) / 2)
        return quantile if quantile.ndim else float(quantile)

    def __repr__(self) -> str:
        if self._table.ndim == 2:
            return f"<Fit of {len(self.b)} series, {np.sum(~self.determined)} with b not determined>"
        verdict = (
            "b from {:.3g} to {:.3g}".format(*self.b_interval) if self.determined else "b not determined"
        )
        return f"<Fit {self.a:.4g} * x**{self.b:.4g} + {self.c:.4g}, {verdict}, misfit {self.misfit:.1%}>"
