"""What the stored comparisons of one series say: its steps, and where its benchmarks were edited."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tachograph.history.graphs import Graph, graphs
from tachograph.history.records import PAIRS_SUFFIX, CaseRecord, Record, read_records
from tachograph.history.store import read_rows, solved_by, solved_level
from tachograph.model import BASE, LAYOUT_REACH, CaseId, Gain, PairedHistory, PairedStep
from tachograph.stats.decision import interval
from tachograph.stats.levels import Link


def read_paired(
    files: Sequence[Path], threshold: Callable[[CaseId], float | None] = lambda _: None, default: float = 3.0
) -> PairedHistory:
    """`files` are asv's results files for one branch, oldest first."""
    stored = {path: own for path in files if (own := read_records(path.with_suffix(PAIRS_SUFFIX)))}
    records = [record for own in stored.values() for record in own]
    hashes = {commit[:8]: commit for record in records for commit in record.commits if commit}
    branch = list(dict.fromkeys(hashes[path.name[:8]] for path in files if path.name[:8] in hashes))
    rows = {hashes[path.name[:8]]: (read_rows(path), own) for path, own in stored.items()}
    sources = {commit: solved_by(commit, *pair) for commit, pair in rows.items()}

    def stored_level(commit: str, case: CaseId) -> float | None:
        return solved_level(rows[commit][0], sources[commit], case) if commit in rows else None

    steps: list[PairedStep] = []
    spans: dict[CaseId, list[tuple[str, str]]] = {}
    for graph in graphs(records, branch, threshold, default):
        newer, reading = spans.setdefault(graph.case, []), graph.reading
        levels = graph.levels(stored_level) if reading.steps or reading.creeps else {}
        found = [_step(graph, link, levels) for link in (*reading.steps, *reading.creeps)]
        steps += [step for step in found if not any(_lies_in(step, span, graph) for span in newer)]
        newer += _spans(graph)
    solved = {commit: frozenset(names) for commit, names in sources.items()}
    return PairedHistory(steps, solved, _edited(branch, sources), spans, _unchanged(branch, records))


def _spans(graph: Graph) -> list[tuple[str, str]]:
    parts = zip(graph.reading.network.parts.tolist(), graph.commits, strict=True)
    runs = ([commit for _, commit in run] for _, run in itertools.groupby(parts, key=lambda pair: pair[0]))
    return [(commits[0], commits[-1]) for commits in runs if len(commits) > 1]


def _step(graph: Graph, link: Link, levels: dict[str, float]) -> PairedStep:
    previous, commit, about = graph.commits[link.base], graph.commits[link.head], graph.about
    before, change = levels[previous], link.estimate.centre

    def ratio(difference: float) -> float | None:
        if graph.is_relative:
            return math.exp(min(difference, 700))
        value = 1 + difference * graph.scale / before if before > 0 else -1
        return value if value >= 0 else None

    after = before * math.exp(change) if graph.is_relative else before + change * graph.scale
    ratios = [ratio(difference) for difference in (change, *interval(link.estimate, 0.025))]
    tests = [
        (record, entry) for record, entry in graph.entries if record.tail and _overlaps(record, link, graph)
    ]
    exact = [(record, entry) for record, entry in tests if record.commits == (previous, commit)]
    test, entry = (exact or tests)[-1]
    notes = remarks(test.changed_dependencies, test.recompiled, about.kind, change) if exact else []
    return PairedStep(
        graph.case,
        previous,
        commit,
        before,
        after,
        ratios[0],
        ratios[1],
        ratios[2],
        about.unit,
        worse=(change > 0) != about.higher_is_better,
        creep=link.head > link.base + 1,
        note="; ".join(notes),
        gains=_scaled(entry, before, graph.drifts) if exact else (),
        found_at=test.started_at,
    )


def _overlaps(record: Record, link: Link, graph: Graph) -> bool:
    """A creep's test need not have its very ends."""
    first, last = sorted(graph.position.get(commit or "", -1) for commit in record.commits)
    start, end = (graph.position[graph.commits[node]] for node in link[:2])
    return first < end and start < last


def _scaled(entry: CaseRecord, level: float, drifts: bool) -> list[Gain]:
    """From the machine that took the profile to the series' level."""
    scale = level / (entry.values[BASE] or level) if drifts else 1
    return [replace(gain, amount=gain.amount * scale) for gain in entry.gains]


def remarks(changed_dependencies: Sequence[str], recompiled: bool, kind: str, change: float) -> list[str]:
    """What else may have caused a change between two builds."""
    may_be_layout = recompiled and kind == "time" and abs(change) < math.log(LAYOUT_REACH)
    layout = ["compiled code differs, and its layout alone may be the cause"]
    return [*changed_dependencies, *layout * may_be_layout]


def _lies_in(step: PairedStep, span: tuple[str, str], graph: Graph) -> bool:
    place = graph.position
    return place[span[0]] <= place[step.previous] and place[step.commit] <= place[span[1]]


def _edited(branch: Sequence[str], sources: dict[str, dict[str, Record]]) -> dict[str, frozenset[str]]:
    edited: dict[str, set[str]] = {}
    methods: dict[str, str] = {}
    for commit in branch:
        for name, record in sources.get(commit, {}).items():
            method = record.benchmarks[name].method
            if methods.get(name, method) != method:
                edited.setdefault(name, set()).add(commit)
            methods[name] = method
    return {name: frozenset(commits) for name, commits in edited.items()}


def _unchanged(branch: Sequence[str], records: Sequence[Record]) -> frozenset[str]:
    groups: dict[str | None, set[str | None]] = {}
    for record in (record for record in records if record.identical):
        group = groups.setdefault(record.base, {record.base})
        for commit in groups.get(record.head, {record.head}) - group:
            group.add(commit)
            groups[commit] = group
    return frozenset(
        commit for before, commit in itertools.pairwise(branch) if before in groups.get(commit, ())
    )
