"""The arrays of an index. `searching.py` reads them on the CPU, and `cuda/search.cu` on the GPU."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hotpaths.classifier.model import pack

# A tag is a rule's number, then a bit for each later stage that could hold an earlier match, then LAST. The
# smallest tag is therefore the best match so far, and says which stages are still worth a visit.
RULE_SHIFT = 12
LAST = 1  # ends a hash chain
MAX_TABLES = 10  # table t has the bit 2 << t
BLOCKS_BIT = 2 << MAX_TABLES
NO_MATCH = 0xFFFFFFFF

# The sieve has the same bits for the stages, and above them one for each group of blocks.
SIEVE_BITS = 14  # of an address
BLOCK_GROUPS = 32 - RULE_SHIFT

BLOCK = 256  # rules to a bit vector
VIEWS_PER_PASS = 5
HEADER_BYTES = 14

# A key's slot is the top bits of addresses * HASH_0 + (ports and protocol) * HASH_1.
HASH_0, HASH_1 = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


class Index(NamedTuple):
    # (tables, 4): masks for the header's two halves, the hash's shift, and the table's first slot
    tables: NDArray[np.uint64]
    slots: NDArray[np.uint32]  # the first entry of each chain, or 0
    entries: NDArray[np.uint32]  # (entries, 8): 14 bytes of low bounds, 14 of high bounds, the tag
    # (blocks, 4): first entry, first view, end of views, its group's bit. The entry before bounds the block.
    blocks: NDArray[np.uint32]
    views: NDArray[np.uint32]  # which byte of the header each view reads
    rows: NDArray[np.uint64]  # (views, 256, 4): for each value of that byte, the block's rules that allow it
    # (2, 2**SIEVE_BITS), or empty: by the leading bits of each address, the stages that could match
    sieve: NDArray[np.uint32]
    # Entries of a tree over the blocks' rules, to be searched in their place; or empty. A node that is not a
    # leaf has the tag of its earliest rule, with LAST.
    nodes: NDArray[np.uint32] = np.empty((0, 8), np.uint32)
    # (nodes, 2): where a header goes if it is inside the node, and if not. 0, the root, ends the search.
    links: NDArray[np.uint32] = np.empty((0, 2), np.uint32)


def make_entries(
    low: NDArray[np.uint32], high: NDArray[np.uint32], tags: NDArray[np.integer]
) -> NDArray[np.uint32]:
    """Bounds are laid out as a header is, so that one vector comparison checks a rule."""
    entries = np.empty((len(low), 8), np.uint32)
    for offset, bound in ((0, low), (HEADER_BYTES, high)):
        as_bytes = pack(bound.T, len(bound)).view(np.uint8)
        entries.view(np.uint8)[:, offset : offset + HEADER_BYTES] = as_bytes[:, :HEADER_BYTES]
    entries[:, 7] = tags
    return entries


def aligned(parts: list[NDArray]) -> NDArray:
    """The parts joined, starting on a cache line so that no 32-byte item straddles two."""
    raw = np.empty(sum(part.nbytes for part in parts) + 64, np.uint8)
    start = -raw.ctypes.data % 64
    joined = raw[start : start + len(raw) - 64].view(parts[0].dtype).reshape(-1, *parts[0].shape[1:])
    return np.concatenate(parts, out=joined)
