"""Hash tables keyed by the leading bits of each field.

A table is given by five shifts: how many low bits of each field its key drops. A rule is filed under every
key that it covers, so the table suits rules that cover few keys and share them with few others.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.index.layout import HASH_0, HASH_1

Bounds = NDArray[np.uint32]

_WIDTHS = (32, 32, 16, 16, 16)
_ADDRESS_SHIFTS = (0, 1, 2, 3, 4, 6, 8, 9, 10, 12, 14, 16, 20, 24, 26, 28, 32)
_PORT_SHIFTS = (0, 4, 7, 10, 16)
_CHOICES = (_ADDRESS_SHIFTS, _ADDRESS_SHIFTS, _PORT_SHIFTS, _PORT_SHIFTS, (0, 16))
_STARTS = (
    (2, 2, 16, 0, 16),
    (8, 8, 16, 16, 16),
    (4, 32, 16, 16, 16),
    (32, 4, 16, 16, 16),
    (24, 24, 16, 0, 16),
)

_MOST_COPIES = 8
_LONGEST_CHAIN = 6
# What filing a rule is worth, from 1: less for each rule ahead of it in its chain, and for each extra copy.
_CHAIN_COST = 0.3
_COPY_COST = 0.02


class HashTable(NamedTuple):
    masks: tuple[int, int]
    bits: int  # of a slot's number
    rules: NDArray[np.int64]  # one for each entry, chain by chain, each in priority order
    slots: NDArray[np.int64]  # one for each entry


def best_table(low: Bounds, high: Bounds) -> HashTable:
    """Climb from a few typical keys, one field at a time, and fill the best table found."""
    bits = len(low).bit_length() + 4
    loads, none = np.empty(1 << bits, np.uint8), np.empty((0, 2), np.int64)
    scores: dict[tuple[int, ...], float] = {}

    def score(shifts: tuple[int, ...]) -> float:
        if shifts not in scores:
            scores[shifts] = _file(low, high, np.array(shifts, np.uint64), bits, loads, none)[0]
        return scores[shifts]

    start: tuple[int, ...]
    for start in sorted(_STARTS, key=score)[-(5 if len(low) < 20_000 else 2) :]:
        for field in (0, 1, 3, 2, 4) * 2:
            start = max(
                ((*start[:field], shift, *start[field + 1 :]) for shift in _CHOICES[field]), key=score
            )
    shifts = max(scores, key=score)

    filed = np.empty((len(low) * _MOST_COPIES, 2), np.int64)
    filed = filed[: _file(low, high, np.array(shifts, np.uint64), bits, loads, filed)[1]]
    keys = int(np.count_nonzero(loads))
    final_bits = max(1, (keys * (8 if keys < 2000 else 3)).bit_length())
    slots = (filed[:, 1].view(np.uint64) >> np.uint64(64 - final_bits)).astype(np.int64)
    order = np.argsort(slots, kind="stable")
    src, dst, sport, dport, proto = ((1 << w) - (1 << s) for w, s in zip(_WIDTHS, shifts, strict=True))
    return HashTable(
        (src | dst << 32, sport | dport << 16 | proto << 32), final_bits, filed[order, 0], slots[order]
    )


@jit
def _file(
    low: Bounds, high: Bounds, shifts: NDArray, bits: int, loads: NDArray, filed: NDArray
) -> tuple[float, int]:
    """File the rules that fit, in priority order. Returns their worth, and the number of entries.

    `filed`, unless it is empty, gets each entry's rule and hash.
    """
    loads[:] = 0
    hashes, sizes = np.empty(_MOST_COPIES, np.uint64), np.empty(5, np.uint64)
    # What one step of each field's key adds to the hash, which is linear in the header.
    steps = (
        np.array([HASH_0, HASH_0 << uint64(32), HASH_1, HASH_1 << uint64(16), HASH_1 << uint64(32)]) << shifts
    )
    drop = uint64(64 - bits)
    worth, count = 0.0, 0
    for rule in range(len(low)):
        copies, first = 1.0, uint64(0)
        for field in range(5):
            key = uint64(low[rule, field]) >> shifts[field]
            sizes[field] = (uint64(high[rule, field]) >> shifts[field]) - key + uint64(1)
            copies *= sizes[field]
            first += key * steps[field]
        if copies > _MOST_COPIES:
            continue
        hashes[0], made = first, 1
        if copies > 1:
            for field in range(5):
                for i in range(made, made * np.int64(sizes[field])):
                    hashes[i] = hashes[i - made] + steps[field]
                made *= int(np.int64(sizes[field]))
        ahead = 0
        for i in range(made):
            ahead = max(ahead, loads[hashes[i] >> drop])
        if ahead >= _LONGEST_CHAIN:
            continue
        worth += 1 - _CHAIN_COST * ahead - _COPY_COST * (made - 1)
        for i in range(made):
            loads[hashes[i] >> drop] += 1
            if len(filed):
                filed[count, 0], filed[count, 1] = rule, np.int64(hashes[i])
            count += 1
    return worth, count
