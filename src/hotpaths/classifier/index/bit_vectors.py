"""Bit vectors over blocks of 256 rules, one for each value of a header's byte.

A "view" is one byte of the header. ANDing a header's row from each view leaves the rules that it may match.
With all 14 views that is exact for prefixes; a block takes only as many as it needs to be nearly so.
"""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.index.intrinsics import count_bits
from hotpaths.classifier.index.layout import BLOCK, HEADER_BYTES, VIEWS_PER_PASS

_WORDS = BLOCK // 64
_FIELD_OF_BYTE = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4])
_SHIFT_OF_BYTE = np.array([0, 8, 16, 24, 0, 8, 16, 24, 0, 8, 0, 8, 0, 8])
_TOLERATED = 0.25  # false candidates for each header; beyond that, another pass costs less than checking them


def build_block(low: NDArray, high: NDArray, sample: NDArray[np.uint32]) -> tuple[NDArray, NDArray]:
    """The views that best tell these rules apart on the `sample` of headers, and their rows."""
    rows = _all_rows(low, high)
    views = _choose_views(rows, sample.view(np.uint8))
    return views, rows[views]


@jit
def _all_rows(low: NDArray, high: NDArray) -> NDArray[np.uint64]:
    """A range allows a run of values of each byte, which may wrap round. Mark its ends, then sweep."""
    rows = np.zeros((HEADER_BYTES, 256, _WORDS), np.uint64)
    for byte in range(HEADER_BYTES):
        field, shift = _FIELD_OF_BYTE[byte], _SHIFT_OF_BYTE[byte]
        for rule in range(len(low)):
            word, bit = rule // 64, uint64(1) << uint64(rule % 64)
            start = np.int64(low[rule, field]) >> shift
            length = min(256, (np.int64(high[rule, field]) >> shift) - start + 1)
            start %= 256
            rows[byte, start, word] ^= bit
            if start + length > 256:
                rows[byte, 0, word] ^= bit
            if start + length != 256:
                rows[byte, (start + length) % 256, word] ^= bit
        for value in range(1, 256):
            for word in range(_WORDS):
                rows[byte, value, word] ^= rows[byte, value - 1, word]
    return rows


@jit
def _choose_views(rows: NDArray[np.uint64], sample: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Greedily add the view that leaves the fewest candidates."""
    most = -(-HEADER_BYTES // VIEWS_PER_PASS) * VIEWS_PER_PASS
    views, left = np.zeros(most, np.uint32), np.full(most, 1 << 62)
    candidates = np.full((len(sample), _WORDS), ~uint64(0))
    for chosen in range(most):
        for byte in range(HEADER_BYTES):
            count = 0
            for h in range(len(sample)):
                for word in range(_WORDS):
                    count += count_bits(candidates[h, word] & rows[byte, sample[h, byte], word])
            if count < left[chosen]:
                views[chosen], left[chosen] = byte, count
        for h in range(len(sample)):
            for word in range(_WORDS):
                candidates[h, word] &= rows[views[chosen], sample[h, views[chosen]], word]
    count = VIEWS_PER_PASS
    while left[count - 1] - left[-1] > _TOLERATED * len(sample):
        count += VIEWS_PER_PASS
    return views[:count]
