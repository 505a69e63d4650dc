"""Levels from measured differences, by weighted least squares over the graph of comparisons.

A node is a commit, numbered from the oldest. Gap k lies between nodes k and k + 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from tachograph.model import Estimate

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_LEAST_ERROR = 1e-5  # that of an exact link
_OUTLIER = 3.0  # standard errors, beyond which a link that disagrees with a loop loses weight
_STIFFNESS = 30  # a typical link's error ÷ the change expected across a gap that shows none
_DENSE = 100  # nodes


class Link(NamedTuple):
    """The level at `head` less that at `base`, which is the older."""

    base: int
    head: int
    estimate: Estimate
    tail: float = 0.0  # for a confirmation: the chance of a false alarm that it was allowed


class Network:
    def __init__(self, count: int, links: Sequence[Link]) -> None:
        self.count = count
        columns = np.array([(link.base, link.head, *link.estimate[:2]) for link in links]).reshape(-1, 4).T
        self._bases, self._heads = columns[:2].astype(np.int64)
        self._differences, errors = columns[2:]
        measured = errors > 0
        self.typical_error = float(np.median(errors[measured])) if measured.any() else _LEAST_ERROR
        # An error from a few rounds can be small by luck, but not a deliberately precise link's.
        brief = np.array([not link.tail and link.estimate.freedom < 6 for link in links], bool)
        errors = np.where(brief & measured, np.hypot(errors, self.typical_error) / 2**0.5, errors)
        self._weights = np.maximum(errors, _LEAST_ERROR) ** -2
        graph = sparse.coo_array((np.ones(len(links)), (self._bases, self._heads)), shape=(count, count))
        parts, self.parts = csgraph.connected_components(graph, directed=False)
        self.joined = self.parts[1:] == self.parts[:-1]  # by gap
        self.levels = self._solve(self._bases, self._heads, self._differences, self._weights)
        for _ in range(2 if len(links) > count - parts else 0):
            misfit = np.abs(self.levels[self._heads] - self.levels[self._bases] - self._differences)
            discount = np.maximum(1, misfit * self._weights**0.5 / _OUTLIER) ** 2
            if discount.max() == 1:
                break
            self._weights = self._weights / discount
            self.levels = self._solve(self._bases, self._heads, self._differences, self._weights)

    @property
    def changes(self) -> Floats:
        """Across each gap, or 0 where no comparison joins its ends."""
        return np.where(self.joined, np.diff(self.levels), 0)

    def steady_levels(self, moving: NDArray[np.bool_]) -> Floats:
        """The levels if little changes but across the `moving` gaps, so that errors do not add up."""
        still = np.flatnonzero(self.joined & ~moving)
        stiffness = max(self.typical_error / _STIFFNESS, _LEAST_ERROR) ** -2
        return self._solve(
            np.concatenate([self._bases, still]),
            np.concatenate([self._heads, still + 1]),
            np.concatenate([self._differences, np.zeros(len(still))]),
            np.concatenate([self._weights, np.full(len(still), stiffness)]),
        )

    def _solve(self, bases: Integers, heads: Integers, differences: Floats, weights: Floats) -> Floats:
        """The oldest node of each connected part is at 0."""
        fixed = np.unique(self.parts, return_index=True)[1]
        rows = np.concatenate([bases, heads, bases, heads, fixed])
        columns = np.concatenate([bases, heads, heads, bases, fixed])
        hold = np.full(len(fixed), weights.max(initial=1))
        entries = np.concatenate([weights, weights, -weights, -weights, hold])
        laplacian = sparse.coo_array((entries, (rows, columns)), shape=(self.count, self.count))
        pulls = weights * differences
        totals = np.bincount(heads, pulls, self.count) - np.bincount(bases, pulls, self.count)
        if self.count <= _DENSE:
            return np.linalg.solve(laplacian.toarray(), totals).astype(float)
        return spsolve(laplacian.tocsc(), totals)
