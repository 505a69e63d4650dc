"""Find where many small changes add up."""

import numpy as np

from tachograph.stats.levels import Floats

_CANDIDATES = 25  # for each end of a ramp


def steepest(levels: Floats, least: Floats) -> tuple[int, int] | None:
    """The two nodes, not neighbours, between which the level changes most for their distance.

    Only a change of `least` or more counts, taken at the older node.
    """
    if np.ptp(levels) < least.min():
        return None
    best, found, span = 0.0, None, 2
    while span < len(levels):
        sizes = np.abs(levels[span:] - levels[:-span])
        scores = np.where(sizes >= least[:-span], sizes, 0) / span**0.5
        if scores.max() > best:
            best, found = scores.max(), (int(scores.argmax()), int(scores.argmax()) + span)
        span = min(max(span + 1, round(span * 1.2)), max(span + 1, len(levels) - 1))
    if found is None:
        return None
    start, end = _fit_ramp(levels, *found)
    return (start, end) if abs(levels[end] - levels[start]) >= least[start] else found


def _fit_ramp(levels: Floats, start: int, end: int) -> tuple[int, int]:
    """Move the ends to where a flat line, a slope and a flat line fit best."""
    reach = end - start
    nodes = np.arange(max(0, start - reach), min(len(levels), end + reach + 1))
    middle, near = (start + end) // 2, levels[nodes] - levels[nodes].mean()
    starts, ends = (
        np.unique(np.linspace(low, high, _CANDIDATES).round()).astype(int)
        for low, high in ((nodes[0], middle - 1), (middle + 1, nodes[-1]))
    )
    shapes = np.clip((nodes - starts[:, None, None]) / (ends[:, None] - starts[:, None, None]), 0, 1)
    shapes -= shapes.mean(axis=2, keepdims=True)
    explained = (shapes @ near) ** 2 / (shapes**2).sum(axis=2)
    row, column = np.unravel_index(explained.argmax(), explained.shape)
    return int(starts[row]), int(ends[column])
