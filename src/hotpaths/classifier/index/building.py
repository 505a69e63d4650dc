"""Decide which rules go to which stage, and lay the stages out. Memory is linear in the number of rules."""

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier import linear
from hotpaths.classifier.generator import generate, headers_inside
from hotpaths.classifier.index import bit_vectors, hashing, trees
from hotpaths.classifier.index.hashing import HashTable
from hotpaths.classifier.index.layout import (
    BLOCK,
    BLOCK_GROUPS,
    BLOCKS_BIT,
    LAST,
    MAX_TABLES,
    RULE_SHIFT,
    SIEVE_BITS,
    Index,
    aligned,
    make_entries,
)
from hotpaths.classifier.index.searching import search
from hotpaths.classifier.model import Rules

Integers = NDArray[np.int64]

_SAMPLE = 256
_TABLE_COST = 40  # a table takes as long as the bit vectors of this many rules
_TREE_STEPS = 30  # for each header; blocks that take fewer are not worth trying a tree against
_NARROW = 1 << 24  # addresses
_OVERLAP_TESTS = 4e9  # in all; a rule that would need more than its share is assumed to overlap


def build(rules: Rules) -> Index:
    """Move rules to hash tables while that shortens a typical header's way through the bit vectors."""
    inside = headers_inside(rules, _SAMPLE).words
    sample = np.vstack([inside, generate(0, _SAMPLE // 2)[1].words])
    tables: list[HashTable] = []
    left = np.arange(len(rules))
    if len(rules) > BLOCK:
        answers = _first_matches(rules, sample)
    while len(left) > BLOCK and len(tables) < MAX_TABLES:
        if np.searchsorted(left, answers).mean() < _TABLE_COST:
            break
        table = hashing.best_table(rules.low[left], rules.high[left])
        rest = np.delete(left, table.rules)
        if (np.searchsorted(left, answers) - np.searchsorted(rest, answers)).mean() < _TABLE_COST:
            break
        tables.append(table._replace(rules=left[table.rules]))
        left = rest
    index = _lay_out(rules, tables, left, inside)
    if (steps := _steps(index, sample)) > _TREE_STEPS:
        nodes, links = trees.build_tree(rules.low[left], rules.high[left], left << RULE_SHIFT)
        if _steps(with_tree := index._replace(nodes=nodes, links=links), sample) < steps:
            return with_tree
    return index


def _steps(index: Index, sample: NDArray[np.uint32]) -> float:
    return search(*index, sample, np.empty(len(sample), np.int32)) / len(sample)


def build_linear(rules: Rules) -> Index:
    """A linear search in the same form: one table, whose empty key puts all rules in one chain."""
    everything = np.arange(len(rules))
    table = HashTable((0, 0), 1, everything, np.zeros_like(everything))
    return _lay_out(rules, [table], everything[:0], np.empty((0, 4), np.uint32))


def _first_matches(rules: Rules, headers: NDArray[np.uint32]) -> Integers:
    answers = np.empty(len(headers), np.int32)
    linear.search(linear.build(rules), headers, answers)
    return np.where(answers < 0, len(rules), answers)


def _lay_out(rules: Rules, tables: list[HashTable], left: Integers, sample: NDArray[np.uint32]) -> Index:
    stages = [*((2 << t, np.unique(table.rules)) for t, table in enumerate(tables)), (BLOCKS_BIT, left)]
    tags = _tags(rules, stages)
    entries = [np.zeros((1, 8), np.uint32)]  # so that 0 can mean an empty slot
    heads, slots = [], [np.empty(0, np.uint32)]
    for table in tables:
        heads.append((*table.masks, 64 - table.bits, sum(map(len, slots))))
        starts, ends = np.diff(table.slots, prepend=-1) != 0, np.diff(table.slots, append=-1) != 0
        slots.append(np.zeros(1 << table.bits, np.uint32))
        slots[-1][table.slots[starts]] = sum(map(len, entries)) + np.flatnonzero(starts)
        entries.append(
            make_entries(rules.low[table.rules], rules.high[table.rules], tags[table.rules] | ends * LAST)
        )

    first_entry, view_count = sum(map(len, entries)), 0
    blocks, views, rows = [], [np.empty(0, np.uint32)], [np.empty((0, 256, BLOCK // 64), np.uint64)]
    for group, members in _blocks(rules, left, sifted=bool(tables)):
        low, high = rules.low[members], rules.high[members]
        block_views, block_rows = bit_vectors.build_block(low, high, sample)
        entries.append(make_entries(low.min(axis=0)[None], high.max(axis=0)[None], np.zeros(1, int)))
        blocks.append((first_entry + 1, view_count, view_count + len(block_views), group))
        first_entry, view_count = first_entry + 1 + len(members), view_count + len(block_views)
        stages.append((group, members))
        entries.append(make_entries(low, high, tags[members]))
        views.append(block_views)
        rows.append(block_rows)
    return Index(
        np.array(heads, np.uint64).reshape(-1, 4),
        np.concatenate(slots),
        aligned(entries),
        np.array(blocks, np.uint32).reshape(-1, 4),
        np.concatenate(views),
        aligned(rows),
        _sieve(rules, stages) if tables else np.empty((0, 0), np.uint32),
    )


def _blocks(rules: Rules, left: Integers, sifted: bool) -> list[tuple[int, Integers]]:
    """Each block's group bit and rules, in order of their first rule.

    The sieve can skip a block whose sources, or whose destinations, are all narrow, so a long list is first
    split into those two kinds and the rest.
    """
    kinds = [left]
    if sifted and len(left) > 3 * BLOCK:
        source, destination = ((rules.high - rules.low)[left, field] < _NARROW for field in range(2))
        kinds = [left[source], left[~source & destination], left[~source & ~destination]]
    share = BLOCK_GROUPS // len(kinds)
    blocks = [
        (1 << RULE_SHIFT + number * share + start * share // len(members), members[start : start + BLOCK])
        for number, members in enumerate(kinds)
        for start in range(0, len(members), BLOCK)
    ]
    return sorted(blocks, key=lambda block: block[1][0])


def _sieve(rules: Rules, stages: list[tuple[int, Integers]]) -> NDArray[np.uint32]:
    size = 1 << SIEVE_BITS
    sieve = np.zeros((2, size), np.uint32)
    for bit, members in stages:
        for field in range(2):
            first, last = (bound[members, field] >> 32 - SIEVE_BITS for bound in (rules.low, rules.high))
            opened = np.bincount(first, minlength=size) - np.bincount(last + 1, minlength=size)[:size]
            sieve[field] |= np.uint32(bit) * (np.cumsum(opened) > 0)
    return sieve


def _tags(rules: Rules, stages: list[tuple[int, Integers]]) -> Integers:
    tags = np.arange(len(rules)) << RULE_SHIFT
    for number, (bit, members) in enumerate(stages[1:], 1):
        before = np.concatenate([earlier for _, earlier in stages[:number]])
        bounds = np.ascontiguousarray(np.hstack([rules.low[members], rules.high[members]]).T)
        earlier = np.searchsorted(members, before)
        most = int(_OVERLAP_TESTS / max(1, len(rules)))
        tags[before] |= bit * _overlaps(rules.low[before], rules.high[before], bounds, earlier, most)
    return tags


@jit
def _overlaps(low: NDArray, high: NDArray, others: NDArray, counts: Integers, most: int) -> NDArray[np.bool_]:
    """Whether rule r overlaps any of the first `counts[r]` columns of `others`, which is (10, rules)."""
    found = counts > most
    for r in range(len(low)):
        a0, a1, a2, a3, a4 = low[r]
        b0, b1, b2, b3, b4 = high[r]
        start = 0
        while start < counts[r] and not found[r]:
            hit = np.uint32(0)
            for k in range(np.uint64(start), np.uint64(min(counts[r], start + 512))):
                hit = np.uint32(
                    hit
                    | (others[0, k] <= b0) & (a0 <= others[5, k])
                    & (others[1, k] <= b1) & (a1 <= others[6, k])
                    & (others[2, k] <= b2) & (a2 <= others[7, k])
                    & (others[3, k] <= b3) & (a3 <= others[8, k])
                    & (others[4, k] <= b4) & (a4 <= others[9, k])
                )  # fmt: skip
            found[r] = hit != 0
            start += 512
    return found
