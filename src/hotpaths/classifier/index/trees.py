"""A tree of bounding boxes, for rules that the bit vectors cannot tell apart, as when they nest.

Each node is the smallest box around the rules below it, and a leaf is one rule. The nodes lie in preorder, so
a search needs no stack: a header goes to the next node if it is inside this one, and else past its subtree.
"""

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.index.layout import LAST, aligned, make_entries

Boxes = NDArray[np.int64]  # (boxes, 10): the low bounds, then the high ones

_BY_PRIORITY = 5  # in place of a field to split on


def build_tree(low: NDArray, high: NDArray, tags: NDArray) -> tuple[NDArray, NDArray]:
    """The nodes and links of an Index, for one or more rules in priority order."""
    order, spans, boxes = _grow(np.hstack([low, high]).astype(np.int64))
    start, end, earliest = spans.T
    leaf, numbers = end - start == 1, np.arange(len(spans))
    past = np.searchsorted(start, end) % len(spans)  # the first node after the subtree, or 0
    # A match ends the search if no rule further on comes before it.
    earliest_after = np.minimum.accumulate(np.append(order, len(order))[::-1])[::-1][end]
    onward = np.where(leaf, past * (earliest_after < earliest), numbers + 1)
    nodes = make_entries(boxes[:, :5], boxes[:, 5:], tags[earliest] | ~leaf * LAST)
    return aligned([nodes]), np.column_stack([onward, past]).astype(np.uint32)


@jit
def _grow(rules: Boxes) -> tuple[NDArray, NDArray, Boxes]:
    """The rules in the leaves' order; each node's start and end there, and earliest rule; and its box."""
    order, sides = np.arange(len(rules)), np.empty((2, 10), np.int64)
    spans, boxes = np.empty((2 * len(rules), 3), np.int64), np.empty((2 * len(rules), 10), np.int64)
    count, waiting = 0, [(0, len(rules), -1)]
    while waiting:
        start, end, parent = waiting.pop()
        members = order[start:end]  # in priority order
        _bound(rules, members, _BY_PRIORITY, len(rules), sides)
        repeats = parent >= 0 and end - start > 1
        for bound in range(10):
            boxes[count, bound] = sides[0, bound]
            repeats = repeats and sides[0, bound] == boxes[parent, bound]
        if not repeats:  # a box that is its parent's again would turn no header away
            spans[count, 0], spans[count, 1], spans[count, 2] = start, end, members[0]
            parent, count = count, count + 1
        if end - start > 1:
            middle = start + _split(rules, members, sides)
            waiting.append((middle, end, parent))
            waiting.append((start, middle, parent))
    return order, spans[:count], boxes[:count]


@jit
def _split(rules: Boxes, members: NDArray, sides: Boxes) -> int:
    """Part `members` in two, keeping the order in each and the earliest rule first. Returns the first's size.

    They part into earlier and later rules, or at the middle of one field's centres: whichever leaves the
    least volume in the two boxes, each counted once for every rule in it.
    """
    best, best_cut, least = _BY_PRIORITY, members[len(members) // 2], np.inf
    for way in range(_BY_PRIORITY, -1, -1):
        lowest, highest = 1 << 62, 0
        for rule in members:
            lowest, highest = min(lowest, _key(rules, rule, way)), max(highest, _key(rules, rule, way))
        if lowest < highest:
            cut = best_cut if way == _BY_PRIORITY else (lowest + highest + 1) // 2
            below = _bound(rules, members, way, cut, sides)
            volume = below * _volume(sides, 0) + (len(members) - below) * _volume(sides, 1)
            if volume < least:
                best, best_cut, least = way, cut, volume

    leading = _key(rules, members[0], best) < best_cut
    others, size = np.empty_like(members), 0
    for seen in range(len(members)):
        if (_key(rules, members[seen], best) < best_cut) == leading:
            members[size] = members[seen]
            size += 1
        else:
            others[seen - size] = members[seen]
    for i in range(len(members) - size):
        members[size + i] = others[i]
    return size


@jit
def _key(rules: Boxes, rule: int, way: int) -> int:
    return rule if way == _BY_PRIORITY else rules[rule, way] + rules[rule, 5 + way]


@jit
def _bound(rules: Boxes, members: NDArray, way: int, cut: int, sides: Boxes) -> int:
    """Count the members whose key is below `cut`. `sides` gets their box, and that of the rest."""
    below = 0
    for field in range(5):
        sides[0, field] = sides[1, field] = 1 << 32
        sides[0, 5 + field] = sides[1, 5 + field] = 0
    for rule in members:
        side = int(_key(rules, rule, way) >= cut)
        below += 1 - side
        for field in range(5):
            sides[side, field] = min(sides[side, field], rules[rule, field])
            sides[side, 5 + field] = max(sides[side, 5 + field], rules[rule, 5 + field])
    return below


@jit
def _volume(sides: Boxes, side: int) -> float:
    volume = 1.0
    for field in range(5):
        volume *= sides[side, 5 + field] - sides[side, field] + 1
    return volume
