"""From stored comparisons to a graph for each case, along one branch."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tachograph.engine.cases import Thresholds
from tachograph.history.records import BenchmarkRecord, CaseRecord, Record
from tachograph.model import HEAD, SIDES, CaseId, Estimate
from tachograph.stats import confirmation, loops
from tachograph.stats.levels import Floats, Link

Entry = tuple[Record, CaseRecord]
StoredValue = Callable[[str, CaseId], float | None]  # a commit's solved level, as last written


@dataclass
class Graph:
    """One case under one method. Comparisons made with other benchmark code form another graph."""

    case: CaseId
    about: BenchmarkRecord  # from the newest comparison
    position: Mapping[str, int]  # of each commit on the branch
    percent: float = 0.0  # its threshold
    entries: list[Entry] = field(default_factory=list)  # oldest first

    @functools.cached_property
    def values(self) -> dict[str, float]:
        """The raw value at each commit where the case worked, oldest commit first."""
        found: dict[str, float] = {}
        assumed: set[str] = set()  # their values are copies, which give way to a measurement
        for record, entry in self.entries:
            for commit, value in zip(record.commits, entry.values, strict=True):
                is_first = commit == record.subject or commit not in found
                replaces_copy = commit in assumed and not (record.unaffected or record.identical)
                if commit and commit in self.position and value is not None and (is_first or replaces_copy):
                    found[commit] = value
                    assumed.discard(commit)
                    if record.unaffected:
                        assumed.add(commit)
        return dict(sorted(found.items(), key=lambda item: self.position[item[0]]))

    @functools.cached_property
    def commits(self) -> list[str]:
        return list(self.values)

    @functools.cached_property
    def _nodes(self) -> dict[str, int]:
        return {commit: i for i, commit in enumerate(self.commits)}

    @functools.cached_property
    def is_relative(self) -> bool:
        """Whether levels are logarithms. With a zero or a negative value they cannot be."""
        return all(v > 0 for _, entry in self.entries for v in entry.values if v is not None)

    @functools.cached_property
    def drifts(self) -> bool:
        """Whether the raw values follow the machine, so that levels are stored in their place."""
        noisy = any(entry.difference and entry.difference[1] for _, entry in self.entries)
        return self.is_relative and (self.about.kind == "time" or (self.about.kind == "track" and noisy))

    @functools.cached_property
    def scale(self) -> float:
        """The unit of levels that are not logarithms."""
        return max(map(abs, self.values.values()), default=0) or 1

    @functools.cached_property
    def links(self) -> list[Link]:
        return [
            link for record, link in self._recorded_links if not record.unaffected
        ] + self.unaffected_links

    @functools.cached_property
    def measured_links(self) -> list[Link]:
        return [link for record, link in self._recorded_links if not (record.unaffected or record.identical)]

    @functools.cached_property
    def unaffected_links(self) -> list[Link]:
        """Less those under a measurement that disagrees: there a footprint may have missed a change."""
        claimed = [link for record, link in self._recorded_links if record.unaffected]
        if not claimed:
            return []
        exact = [link for record, link in self._recorded_links if record.unaffected or record.identical]
        doubts = loops.disagreeing(len(self.commits), exact, self.measured_links, self._tolerances)
        return [
            link for link in claimed if not any(link.base < d.head and d.base < link.head for d in doubts)
        ]

    @functools.cached_property
    def _recorded_links(self) -> list[tuple[Record, Link]]:
        node = self._nodes
        links = []
        for record, entry in self.entries:
            if entry.difference and record.base in node and record.head in node:
                found, base, head = self._estimate(entry), node[record.base], node[record.head]
                if base > head:
                    found, base, head = found._replace(centre=-found.centre), head, base
                links.append((record, Link(base, head, found, record.tail)))
        return links

    @functools.cached_property
    def _tolerances(self) -> Floats:
        sizes = np.abs(np.array(list(self.values.values())))
        least = np.maximum(self.percent / 100 * sizes, self.about.floor)
        return np.maximum(np.log1p(least / sizes) if self.is_relative else least / self.scale, 1e-6)

    @functools.cached_property
    def reading(self) -> confirmation.Reading:
        return confirmation.read(len(self.commits), self.links, self._tolerances)

    def change_in_tolerances(self, base: str, head: str) -> float:
        first, last = self._nodes[base], self._nodes[head]
        return float(abs(self.reading.network.changes[first:last].sum()) / self._tolerances[first])

    def levels(self, stored: StoredValue, fixed: Mapping[str, float] | None = None) -> dict[str, float]:
        """What to store at each commit. `fixed` has the levels of commits that another branch shares."""
        if not self.drifts:
            return self.values
        solved, parts = self.reading.levels, self.reading.network.parts
        anchors = self.anchors(stored, fixed or {})
        for node, commit in enumerate(self.commits):
            anchors.setdefault(int(parts[node]), (node, self.values[commit]))
        offsets = {part: math.log(value) - solved[node] for part, (node, value) in anchors.items()}
        levels: Floats = np.exp(solved + [offsets[part] for part in parts.tolist()])
        return dict(zip(self.commits, levels.tolist(), strict=True))

    def anchors(self, stored: StoredValue, fixed: Mapping[str, float]) -> dict[int, tuple[int, float]]:
        """For each connected part, the node and value that set its absolute level: the first to be known."""
        node = self._nodes
        known: list[tuple[str | None, float | None]] = [(c, fixed.get(c)) for c in reversed(self.commits)]
        for record, entry in self.entries:
            known += zip(record.commits, entry.continues, strict=True)
            if record.base is None:
                known.append((record.head, entry.values[HEAD]))
            elif entry.difference and (record.base in node) != (record.head in node):
                commit = record.base if record.base in node else record.head  # the other has left the branch
                known.append((commit, stored(commit, self.case)))
        anchors: dict[int, tuple[int, float]] = {}
        for place, value in ((node[c], value) for c, value in known if c in node and value and value > 0):
            anchors.setdefault(int(self.reading.network.parts[place]), (place, value))
        return anchors

    def _estimate(self, entry: CaseRecord) -> Estimate:
        assert entry.difference
        centre, error, freedom = entry.difference
        base, head = (entry.values[side] or 0 for side in SIDES)
        if self.about.kind == "time":
            return Estimate(centre, error, freedom)
        if not self.is_relative:
            return Estimate(centre / self.scale, error / self.scale, freedom)
        head = base + centre if base + centre > 0 else head
        return Estimate(math.log(head / base), error / min(base, head), freedom)


def graphs(
    records: Iterable[Record],
    branch: Sequence[str],
    threshold: Callable[[CaseId], float | None],
    default: float,
) -> list[Graph]:
    """`threshold` gives the configuration's percent for a case. The most recently measured comes first."""
    position = {commit: i for i, commit in enumerate(branch)}
    found: dict[tuple[str, str, tuple[str, ...]], Graph] = {}
    for record in sorted(records, key=lambda record: record.started_at):
        if record.head not in position and record.base not in position:
            continue
        for name, about in record.benchmarks.items():
            for entry in about.cases:
                key = name, about.method, entry.params
                graph = found.pop(key, None) or Graph(CaseId(name, entry.params), about, position)
                if record.supersedes and entry.values[record.subject_side] is not None:
                    graph.entries = [old for old in graph.entries if not _is_superseded(old[0], record)]
                graph.entries.append((record, entry))
                graph.about, found[key] = about, graph
    for graph in found.values():
        graph.percent = percent_for(graph.about.kind, graph.about.threshold, threshold(graph.case), default)
    return [graph for graph in reversed(found.values()) if graph.values]


def percent_for(kind: str, own: float | None, configured: float | None, default: float) -> float:
    """The benchmark's own threshold, or else the configuration's."""
    usual = max(default, Thresholds.memory_percent) if kind in ("peakmem", "mem") else default
    return next(percent for percent in (own, configured, usual) if percent is not None)


def _is_superseded(old: Record, new: Record) -> bool:
    return old.started_at < new.supersedes and new.subject in old.commits
