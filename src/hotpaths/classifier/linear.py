"""Linear search: the baseline, and the reference for every other method.

Rules lie in blocks of 32, field by field, so that the compiler tests a whole block with vector instructions.
Each range is stored as (low, high - low): with wrapping arithmetic, x is inside when x - low <= high - low.
"""

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.model import Rules

BLOCK = 32


def build(rules: Rules) -> NDArray[np.uint32]:
    """Blocks of shape (blocks, 10, BLOCK). Copies of the last rule fill the last block, and never win."""
    table = np.hstack([rules.low, rules.high - rules.low])
    table = np.vstack([table, np.repeat(table[-1:], -len(table) % BLOCK, axis=0)])
    return np.ascontiguousarray(table.reshape(-1, BLOCK, 10).transpose(0, 2, 1))


@jit
def search(blocks: NDArray[np.uint32], headers: NDArray[np.uint32], out: NDArray[np.int32]) -> None:
    u32 = np.uint32
    for h in range(len(headers)):
        src, dst, proto = headers[h, 0], headers[h, 1], headers[h, 3]
        sport, dport = u32(headers[h, 2] & 0xFFFF), u32(headers[h, 2] >> 16)
        out[h] = -1
        for b in range(len(blocks)):
            first = u32(BLOCK)
            for r in range(blocks.shape[2]):
                inside = (
                    (u32(src - blocks[b, 0, r]) <= blocks[b, 5, r])
                    & (u32(dst - blocks[b, 1, r]) <= blocks[b, 6, r])
                    & (u32(sport - blocks[b, 2, r]) <= blocks[b, 7, r])
                    & (u32(dport - blocks[b, 3, r]) <= blocks[b, 8, r])
                    & (u32(proto - blocks[b, 4, r]) <= blocks[b, 9, r])
                )
                first = min(first, u32(r) if inside else u32(BLOCK))
            if first < BLOCK:
                out[h] = b * BLOCK + first
                break
