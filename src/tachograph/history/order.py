"""Which commit to measure next: the ends, then the quarters, then halve whichever gap holds a step."""

import itertools
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_COARSE = 4  # no gap is left wider than this fraction of the range, nor this many times the mean gap
_NOISE_MULTIPLE = 5
_LEAST_STEP, _SURE_STEP = np.log(1.03), np.log(1.25)


def next_commit(values: Floats, waiting: Collection[int], copies: Collection[int] = ()) -> int:
    """One of `waiting`.

    `values` is (commits, cases), oldest first, with NaN where there is no number. A commit that is not
    waiting has been measured, or is being measured. `copies` repeat another commit's numbers.
    """
    count = len(values)
    for end in (count - 1, 0):
        if end in waiting:
            return end
    taken = np.setdiff1d(np.arange(count), list(waiting))
    original = ~np.isin(taken, list(copies))
    steps = _steps(values[taken], original)
    gaps = [
        (right - left, step, left)
        for (left, right), step in zip(itertools.pairwise(taken.tolist()), steps.tolist(), strict=True)
        if right - left > 1
    ]
    width, _, left = max(gaps)
    spans = width <= np.ceil(count / max(_COARSE, original.sum() / _COARSE))
    if spans and any(step >= 1 for _, step, _ in gaps):
        width, _, left = max(gaps, key=lambda gap: gap[1])
    return left + width // 2


def next_between(count: int, tried: Collection[int]) -> int | None:
    """Of `count` commits, the middle of the longest stretch that has no end and no tried commit in it."""
    places = sorted({0, *tried, count - 1})
    width, left = max((right - left, left) for left, right in itertools.pairwise(places))
    return left + width // 2 if width > 1 else None


def _steps(values: Floats, original: NDArray[np.bool_]) -> Floats:
    """The largest change across each pair of neighbours, where 1 is the least that stands out from noise."""
    largest = np.zeros(len(values) - 1)
    for case in values.T:
        known = np.flatnonzero(np.isfinite(case))
        if len(known) < 2:
            continue
        numbers = case[known]
        levels = np.log(numbers) if numbers.min() > 0 else numbers / (np.abs(numbers).max() or 1)
        jumps = np.abs(np.diff(levels[original[known]]))
        noise = np.quantile(jumps, 0.5, method="lower") if len(jumps) else 0
        sizes = np.abs(np.diff(levels)) / np.clip(_NOISE_MULTIPLE * noise, _LEAST_STEP, _SURE_STEP)
        # A change across a commit without a number may lie on either side of it.
        span = slice(known[0], known[-1])
        largest[span] = np.maximum(largest[span], np.repeat(sizes, np.diff(known)))
    return largest
