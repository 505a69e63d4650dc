"""Rule sets that stress an index in different ways, and headers that probe their edges."""

import numpy as np

from hotpaths.classifier import generate, make_headers, make_rules
from hotpaths.classifier.generator import headers_inside
from hotpaths.classifier.model import MAXIMA, join

TOP = np.array(MAXIMA)


def rule_set(kind, count, seed=0):
    if kind in ("range", "prefix"):
        return generate(count, 0, seed, kind)[0]
    rng = np.random.default_rng(seed)
    if kind == "narrow":  # crowded ranges that straddle byte boundaries
        low = rng.integers([0xFFF000, 0xFFFF0000, 0, 200, 0], [0x1001000, 2**32, 600, 900, 20], (count, 5))
        return make_rules(
            low, np.minimum(low + rng.geometric([0.02, 0.1, 0.002, 0.01, 0.1], (count, 5)) - 1, TOP)
        )
    if kind == "nests":  # five of them at once, a little uneven, with some stray rules
        centre = rng.integers(TOP // 4, TOP // 2, (5, 5))[rng.integers(5, size=count)]
        reach = np.arange(count)[:, None] * [7, 300, 0, 0, 0] + rng.integers(1, 30, (count, 5))
        stray = rng.random((count, 1)) < 0.01
        centre = np.where(stray, rng.integers(TOP // 4, TOP // 2, (count, 5)), centre)
        return make_rules(np.maximum(centre - reach, 0), centre + reach)
    reach = np.arange(count)[:, None] * (kind == "nested")  # every rule overlaps every other
    return make_rules(np.maximum(TOP // 2 - reach, 0), np.minimum(TOP // 2 + reach, TOP))


def probing(rules):
    """Headers inside the rules, uniform ones, and each rule's corners with one field just outside or not."""
    rng, shape = np.random.default_rng(0), rules.low.shape
    corners = []
    for _ in range(4):
        upper = rng.random(shape) < 0.5
        outside = rng.integers(7, size=(len(rules), 1)) == np.arange(5)
        corners.append(np.where(upper, rules.high.astype(int) + outside, rules.low.astype(int) - outside))
    edges = make_headers(*np.clip(np.vstack(corners), 0, TOP).T)
    return join([headers_inside(rules, 3000), generate(0, 500)[1], edges])
