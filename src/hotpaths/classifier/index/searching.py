"""Search an index on the CPU.

Headers go through in chunks, one stage at a time, so that their cache misses overlap. No loop branches on a
header: one loop flags each, and another keeps the flagged ones in the list. The two are apart because a
processor may hold loads back behind a store whose address it does not know yet. All indices are unsigned,
which spares numba's check for negative ones.

Invariant: `best[i]` is the smallest tag that header i has matched in the stages so far.
"""

from typing import Any

import numpy as np
from numba import uint32 as u32
from numba import uint64 as u64
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.index.intrinsics import (
    intersect,
    keep_eight,
    lowest_bit,
    mismatch,
    nonzero_words,
    prefetch,
)
from hotpaths.classifier.index.layout import (
    BLOCKS_BIT,
    HASH_0,
    HASH_1,
    LAST,
    NO_MATCH,
    RULE_SHIFT,
    SIEVE_BITS,
    VIEWS_PER_PASS,
)

_CHUNK = 2048
# For each byte, the positions of its set bits, and then of the others.
_ORDERS = np.array(
    [sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.uint8
).ravel()
List = NDArray[np.uint32]


@jit
def search(
    tables: NDArray,
    slots: NDArray,
    entries: NDArray,
    blocks: NDArray,
    views: NDArray,
    rows: NDArray,
    sieve: NDArray,
    nodes: NDArray,
    links: NDArray,
    headers: NDArray[np.uint32],
    out: NDArray[np.int32],
) -> int:
    """The first nine arguments are an Index. Returns the steps taken in the blocks or the tree."""
    entries, rows, nodes, links = entries.reshape(-1), rows.reshape(-1), nodes.reshape(-1), links.reshape(-1)
    steps = u64(0)
    halves = headers.reshape(-1).view(np.uint64)
    lists = np.empty((6, _CHUNK + 16), np.uint32)  # padded, so that they do not share cache sets
    best, wanted, live, todo, at, flags = lists[0], lists[1], lists[2], lists[3], lists[4], lists[5]
    candidates = np.empty(_CHUNK * 4, np.uint64)
    for start in range(0, len(out), _CHUNK):
        size = u64(min(_CHUNK, len(out) - start))
        chunk = halves[2 * start :]
        for i in range(size):
            best[i], wanted[i], live[i] = NO_MATCH, NO_MATCH, i
        stages = _sift(sieve, chunk, size, wanted) if len(sieve) else u32(NO_MATCH)
        alive = size
        for t in range(len(tables)):
            if stages & 2 << t:
                count, alive = _select(best, wanted, live, alive, u32(2 << t), todo, flags)
                _look_up(tables[t], slots, entries, chunk, todo, count, at)
                _walk_chains(entries, chunk, best, todo, at, _keep_chains(todo, at, count), flags)
        if len(tables):
            count, _ = _select(best, wanted, live, alive, u32(BLOCKS_BIT), todo, flags)
            for j in range(count):
                live[j] = todo[j]
            alive = count
        if len(nodes):
            steps += _descend(nodes, links, chunk, best, live, at, alive, flags)
        for b in range(0 if len(nodes) else len(blocks)):
            if stages & blocks[b, 3] and alive:
                first = u64(blocks[b, 0])
                count, alive = _select_open(
                    best, wanted, live, alive, entries[first * u64(8) + u64(7)], blocks[b, 3], todo, flags
                )
                steps += count * u64((blocks[b, 2] - blocks[b, 1]) // VIEWS_PER_PASS) + alive // u64(4)
                count = _intersect_views(blocks[b], views, rows, chunk, todo, count, candidates, flags)
                steps += _check_candidates(entries, first, chunk, best, candidates, todo, count, flags)
        answers = out[start:]
        for i in range(size):
            answers[i] = -1 if best[i] == NO_MATCH else best[i] >> RULE_SHIFT
    return steps


@jit
def _sift(sieve: NDArray, chunk: NDArray, size: Any, wanted: List) -> Any:
    """Note which stages have rules near each header's addresses. Returns those that any header wants."""
    words, stages, drop = chunk.view(np.uint32), u32(0), u32(32 - SIEVE_BITS)
    by_source, by_destination = sieve[0], sieve[1]
    for i in range(size):
        prefetch(chunk, (i + u64(_CHUNK)) * u64(2))
        wanted[i] = (
            by_source[u64(words[i * u64(4)] >> drop)]
            & by_destination[u64(words[i * u64(4) + u64(1)] >> drop)]
        )
        stages = u32(stages | wanted[i])
    return stages


@jit
def _select(
    best: List, wanted: List, live: List, alive: Any, stage: Any, todo: List, flags: List
) -> tuple[Any, Any]:
    """List the headers that need `stage` in `todo`, and keep those that need a later one in `live`."""
    for j in range(alive):
        flags[j] = best[live[j]] & wanted[live[j]]
    return keep(live, flags, stage, alive, todo), keep(
        live, flags, u32((1 << RULE_SHIFT) - 2 * stage), alive, live
    )


@jit
def _select_open(
    best: List, wanted: List, live: List, alive: Any, first_tag: Any, group: Any, todo: List, flags: List
) -> tuple[Any, Any]:
    """Keep the headers with no match before a block's first rule, and list those that want its `group`."""
    for j in range(alive):
        flags[j] = wanted[live[j]] & u32(0 - u32(best[live[j]] > first_tag))
    return keep(live, flags, group, alive, todo), keep(live, flags, u32(NO_MATCH), alive, live)


@jit
def _look_up(
    table: NDArray, slots: List, entries: List, chunk: NDArray, todo: List, count: Any, at: List
) -> None:
    """Find the first entry of each header's chain."""
    mask_0, mask_1, shift, slots = table[0], table[1], table[2], slots[table[3] :]
    for j in range(count):
        i = u64(todo[j]) * u64(2)
        at[j] = slots[(chunk[i] & mask_0) * HASH_0 + (chunk[i + u64(1)] & mask_1) * HASH_1 >> shift]
        prefetch(entries, u64(at[j]) * u64(8))


@jit
def _keep_chains(todo: List, at: List, count: Any) -> Any:
    """Drop the headers whose entry is 0."""
    keep(todo, at, u32(NO_MATCH), count, todo)
    return keep(at, at, u32(NO_MATCH), count, at)


@jit
def _walk_chains(
    entries: List, chunk: NDArray, best: List, todo: List, at: List, count: Any, flags: List
) -> None:
    """Check one entry of every header's chain, then the next for those that have not matched."""
    while count:
        for j in range(count):
            entry = u64(at[j]) * u64(8)
            missed = mismatch(chunk, u64(todo[j]) * u64(2), entries, entry)
            tag = entries[entry + u64(7)]
            flags[j], at[j] = tag | missed, (at[j] + u32(1)) & missed & u32((tag & LAST) - u32(1))
        _record(best, todo, flags, count)
        count = _keep_chains(todo, at, count)


@jit
def _intersect_views(
    block: List,
    views: List,
    rows: NDArray,
    chunk: NDArray,
    todo: List,
    count: Any,
    candidates: NDArray,
    flags: List,
) -> Any:
    """Leave each header's candidates in its row of `candidates`, and keep those with any in `todo`."""
    octets, row = chunk.view(np.uint8), u64(4)
    for first in range(block[1], block[2], VIEWS_PER_PASS):
        a, b, c = octets[views[first] :], octets[views[first + 1] :], octets[views[first + 2] :]
        d, e = octets[views[first + 3] :], octets[views[first + 4] :]
        own, again = rows[first * 1024 :], first != block[1]
        for j in range(count):
            i = u64(todo[j])
            h = i * u64(16)
            starts = (
                a[h] * row,
                b[h] * row + u64(1024),
                c[h] * row + u64(2048),
                d[h] * row + u64(3072),
                e[h] * row + u64(4096),
            )
            flags[j] = intersect(candidates, i * row, again, own, starts)
        count = keep(todo, flags, u32(1), count, todo)
    return count


@jit
def _check_candidates(
    entries: List,
    first: Any,
    chunk: NDArray,
    best: List,
    candidates: NDArray,
    todo: List,
    count: Any,
    flags: List,
) -> Any:
    """Check every header's earliest candidate, then the next for those that have not matched. Counts them."""
    steps = u64(0)
    while count:
        steps += count
        for j in range(count):
            i = u64(todo[j])
            word = lowest_bit(nonzero_words(candidates, i * u64(4)))
            flags[j] = (first + word * u64(64) + lowest_bit(candidates[i * u64(4) + word])) * u64(8)
        for j in range(count):
            entry = u64(flags[j])
            flags[j] = entries[entry + u64(7)] | mismatch(chunk, u64(todo[j]) * u64(2), entries, entry)
        _record(best, todo, flags, count)
        count = keep(todo, flags, u32(LAST), count, todo)  # no tag in a block has this bit, but NO_MATCH does
        for j in range(count):  # these were false: strike them out
            row = u64(todo[j]) * u64(4)
            word = row + lowest_bit(nonzero_words(candidates, row))
            candidates[word] &= candidates[word] - u64(1)
        for j in range(count):
            i = u64(todo[j])  # a header that just misses many like rules would otherwise try them all
            outside = mismatch(chunk, i * u64(2), entries, (first - u64(1)) * u64(8))
            flags[j] = nonzero_words(candidates, i * u64(4)) & ~outside
        count = keep(todo, flags, u32(15), count, todo)
    return steps


@jit
def _descend(
    nodes: List, links: List, chunk: NDArray, best: List, todo: List, at: List, count: Any, flags: List
) -> Any:
    """Move every header through the tree, a node at a time, past those that hold no earlier rule."""
    steps = u64(0)
    for j in range(count):
        at[j] = 0
    while count:
        steps += count
        for j in range(count):
            i, node = u64(todo[j]), u64(at[j])
            tag = nodes[node * u64(8) + u64(7)]
            missed = u32(mismatch(chunk, i * u64(2), nodes, node * u64(8)) | u32(0 - u32(best[i] < tag)))
            flags[j] = tag | missed | u32(0 - (tag & u32(LAST)))
            at[j] = node = u64(links[node * u64(2) + u64(missed & u32(1))])
            prefetch(nodes, node * u64(8))
            prefetch(links, node * u64(2))
        _record(best, todo, flags, count)
        count = _keep_chains(todo, at, count)
    return steps


@jit
def _record(best: List, todo: List, tags: List, count: Any) -> None:
    for j in range(count):
        best[todo[j]] = min(best[todo[j]], tags[j])


@jit
def keep(items: List, flags: List, mask: Any, count: Any, kept: List) -> Any:
    """Copy the items whose flag has a bit of `mask` to `kept`, which may be `items`. Returns how many."""
    size = u64(0)
    for j in range(u64(0), count, u64(8)):
        size += keep_eight(items, flags, j, mask, count - j, _ORDERS, kept, size)
    return size
