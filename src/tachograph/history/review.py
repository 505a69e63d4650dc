"""Solve a series from its comparisons, write its levels, and list the checks that it still needs."""

import collections
import itertools
import math
from collections.abc import Collection, Iterator

from tachograph.history import rows
from tachograph.history.graphs import Graph, graphs
from tachograph.history.jobs import Job, Work
from tachograph.history.needs import Need, needs
from tachograph.history.rules import PrecisionRule
from tachograph.history.store import Series
from tachograph.model import Case, CaseId
from tachograph.stats.confirmation import tail_for

_MOST_ASKED = 3  # times in one run, for one case and pair of commits


class Review:
    def __init__(self, series: Series, work: Work) -> None:
        self._series, self._work = series, work
        self._cases = {case.id: case for cases in work.cases.values() for case in cases}
        self._asked: collections.Counter[tuple[Need, CaseId]] = collections.Counter()
        self._queue: dict[Need, dict[CaseId, Case]] = {}
        self._graphs: list[Graph] = []
        self._branches: list[list[Graph]] = [[] for _ in work.branches]
        self.refresh()

    def refresh(self) -> None:
        series, work, asked = self._series, self._work, set(self._work.commits)
        self._branches = branches = [
            _keeping_solved(
                graphs(series.records, branch, work.configured_threshold, work.options.threshold), old
            )
            for branch, old in zip(work.branches, self._branches, strict=True)
        ]
        rows.write_solved_levels(series, branches)
        self._graphs = [
            graph
            for branch, own in zip(work.branches, branches, strict=True)
            if not asked.isdisjoint(branch)
            for graph in own
            if graph.case in self._cases and graph.about.method == work.methods[graph.case.name]
        ]
        found = [(need, graph) for graph in self._graphs for need in needs(graph, series.level)]
        wanted = [(need, graph.case) for need, graph in sorted(found, key=lambda pair: -_urgency(*pair))]
        self._queue = {}
        for need, case in (*self._up_to_unpaired(), *wanted):
            if self._asked[need, case] < _MOST_ASKED:
                self._queue.setdefault(need, {})[case] = self._cases[case]

    def take(self, waiting: Collection[str], busy: Collection[Job], unbuilt: Collection[str]) -> Job | None:
        """The next check, of those whose stretch has no commit that is `waiting` to be measured."""
        under_way = {Need(job.rule.purpose, next(iter(job.others), None), job.commit) for job in busy}
        for need in self._queue:
            if need in under_way or need.base in unbuilt or need.head in unbuilt:
                continue
            if waiting and any(
                commit in waiting for commit in self._work.stretch(need.base or need.head, need.head)
            ):
                continue
            cases = self._queue.pop(need)
            self._asked.update((need, case) for case in cases)
            rule = PrecisionRule(need.purpose, self._next_tail() if need.purpose == "confirm" else 0)
            others = [need.base] if need.base else []
            job = Job(need.head, others, self._series.environment.name, list(cases.values()), rule)
            job.profile = need.purpose == "confirm" and self._work.options.profile and self._is_final(need)
            return job
        return None

    def drop_checks_across(self, commit: str) -> None:
        """Its new results split those ranges, so the next refresh asks for shorter ones."""
        self._queue = {
            need: cases
            for need, cases in self._queue.items()
            if commit not in self._work.stretch(need.base or need.head, need.head)[1:-1]
        }

    def steps(self) -> Iterator[tuple[list[str], str]]:
        """Each confirmed step's commits, from the last before it to the first after, and its benchmark."""
        for graph in self._graphs:
            for base, head, *_ in graph.reading.steps:
                yield self._work.stretch(graph.commits[base], graph.commits[head]), graph.case.name

    def unconfirmed(self) -> list[str]:
        """The changes that were suspected at this run's commits, and neither confirmed nor ruled out."""
        asked = set(self._work.commits)
        found = (
            f"{graph.case.label} at {graph.commits[head][:8]}"
            for graph in self._graphs
            for _, head in (*graph.reading.suspects, *(link[:2] for link in graph.reading.undecided))
            if graph.commits[head] in asked
        )
        return list(dict.fromkeys(found))

    def _is_final(self, need: Need) -> bool:
        """Whether narrowing will leave its range as it is."""
        stretch = self._work.stretch(need.base or need.head, need.head)
        return not self._work.options.narrow or all(commit in self._series.rows for commit in stretch)

    def _next_tail(self) -> float:
        tests = (record for record in self._series.records if record.tail)
        return tail_for(sum(len(about.cases) for record in tests for about in record.benchmarks.values()))

    def _up_to_unpaired(self) -> Iterator[tuple[Need, CaseId]]:
        """A commit that fills a hole among unpaired results is compared with the one after it too."""
        series = self._series
        linked = {
            (c, name) for record in series.records for c in record.commits for name in record.benchmarks
        }
        for branch in self._work.branches:
            for commit, following in itertools.pairwise(
                c for c in branch if series.has_results(c, self._work.cases)
            ):
                for name in series.solved(commit).keys() & self._work.cases.keys():
                    if name in series.rows[following] and (following, name) not in linked:
                        need = Need("neighbour", commit, following)
                        yield from ((need, case.id) for case in self._work.cases[name])


def _urgency(need: Need, graph: Graph) -> float:
    """Checks that shape the graphs come first, and then the largest changes, in case the budget ends."""
    if need.purpose == "confirm" and need.base:
        return graph.change_in_tolerances(need.base, need.head)
    return math.inf


def _keeping_solved(new: list[Graph], old: list[Graph]) -> list[Graph]:
    """A job adds to few graphs, and the others have their solutions already."""
    earlier = {(graph.case, graph.about.method): graph for graph in old}
    pairs = ((graph, earlier.get((graph.case, graph.about.method))) for graph in new)
    return [solved if solved and solved.entries == graph.entries else graph for graph, solved in pairs]
