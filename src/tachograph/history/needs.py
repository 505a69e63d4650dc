"""What comparisons a case's graph still needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tachograph.history.graphs import Graph, StoredValue
from tachograph.history.rules import Purpose

_SPANS = (6, 36, 216, 1296)  # every stretch of so many commits lies under a comparison at least as long
_MOST_UNCHECKED = 24  # unaffected commits


class Need(NamedTuple):
    purpose: Purpose
    base: str | None
    head: str


def needs(graph: Graph, stored: StoredValue) -> list[Need]:
    """Loops come before confirmations, since they change what is suspected."""
    tried = {Need(r.purpose, *r.commits) for r, entry in graph.entries if entry.failure and not r.subject}
    commits, reading = graph.commits, graph.reading
    apart = [
        Need("neighbour", commits[gap], commits[gap + 1]) for gap in np.flatnonzero(~reading.network.joined)
    ]
    distant = [
        Need("distant", commits[base], commits[head])
        for base, head in (*_uncovered(graph), *_unchecked(graph))
    ]
    suspects = [Need("confirm", commits[base], commits[head]) for base, head in reading.suspects]
    steps = [Need("confirm", commits[a], commits[b]) for a, b in reading.suspects if b == a + 1]
    for stage in (apart, [*distant, *steps], [*suspects, *_unanchored(graph, stored)]):
        if wanted := [need for need in stage if need not in tried]:
            return wanted
    return []


def _uncovered(graph: Graph) -> Iterator[tuple[int, int]]:
    """A chain of neighbours wanders, as its errors add up. Longer links hold it, and reveal creep."""
    if not any(link.estimate.error for link in graph.links):
        return
    # Commits with the same build count as one, so that they cost nothing.
    lengths = np.concatenate([[0], np.cumsum(np.abs(graph.reading.network.changes) > 1e-9)])
    bases, heads = np.array([link[:2] for link in graph.links]).T
    for span in (span for span in _SPANS if span <= lengths[-1]):
        long = lengths[heads] - lengths[bases] >= span
        opened, closed = (np.bincount(ends[long], minlength=len(lengths)) for ends in (bases, heads))
        depth = np.cumsum(opened - closed)
        start = 0
        for gap, is_open in enumerate(((depth[:-1] == 0) & graph.reading.network.joined).tolist()):
            if not is_open:
                start = gap + 1
            elif lengths[gap + 1] - lengths[start] >= span:
                yield start, gap + 1
                start = gap + 1


def _unchecked(graph: Graph) -> Iterator[tuple[int, int]]:
    """Measure across unaffected commits now and then, which bounds what a footprint can have missed."""
    is_assumed = np.zeros(len(graph.commits) - 1, bool)
    for links, value in ((graph.unaffected_links, True), (graph.measured_links, False)):
        for link in links:
            is_assumed[link.base : link.head] = value
    gaps = np.flatnonzero(is_assumed).tolist()
    for first, last in zip(
        gaps[::_MOST_UNCHECKED], gaps[_MOST_UNCHECKED - 1 :: _MOST_UNCHECKED], strict=False
    ):
        yield first, last + 1


def _unanchored(graph: Graph, stored: StoredValue) -> Iterator[Need]:
    """Paired turns share the caches, so a series' absolute level comes from timing the case alone."""
    if graph.drifts:
        anchored = graph.anchors(stored, {})
        newest = dict(zip(graph.reading.network.parts.tolist(), graph.commits, strict=True))
        yield from (Need("alone", None, commit) for part, commit in newest.items() if part not in anchored)
