"""Write levels in asv's format, so that its own tools draw the same line."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tachograph.asv_compat.results import Row
from tachograph.history.graphs import Graph
from tachograph.history.records import CaseRecord, Record
from tachograph.history.store import Series, number, results_in
from tachograph.model import HEAD, CaseId

_WORTH_WRITING = 1e-3  # a level that moves by less leaves its file as it is
_QUANTILES = {"stats_ci_99_a": -2.58, "stats_ci_99_b": 2.58, "stats_q_25": -0.67, "stats_q_75": 0.67}


def write_first_levels(series: Series, record: Record) -> None:
    """Give the subject its results at once, from the other side's and the ratio between them."""
    assert record.subject
    own = record.subject_side
    other, rows = record.commits[1 - own], {}
    solved = series.solved(other) if other else {}
    for name, about in record.benchmarks.items():
        is_alike = other and name in solved and solved[name].benchmarks[name].method == about.method
        known = results_in(series.rows[other][name]) if other and is_alike else {}

        def level(
            entry: CaseRecord, known: Any = known, is_time: bool = about.kind == "time"
        ) -> float | None:
            start = entry.continues[1 - own] or number(known.get(entry.params))
            if is_time and start and entry.difference:
                return start * math.exp(entry.difference[0] * (1 if own == HEAD else -1))
            return entry.values[own]

        rows[name] = _row(record, name, level, series.rows.get(record.subject, {}).get(name))
    series.write(record.subject, rows)


def write_solved_levels(series: Series, branches: Sequence[Sequence[Graph]]) -> None:
    """Bring every results file into line with the comparisons. Where branches overlap, the first counts."""
    levels: dict[tuple[CaseId, str], dict[str, float]] = {}
    for graph in (graph for own in branches for graph in own):
        known = levels.setdefault((graph.case, graph.about.method), {})
        known.update({**graph.levels(series.level, known), **known})
    for commit, records in series.subjects.items():
        old, solved, rows = series.rows.get(commit, {}), series.solved(commit), {}
        latest = {name: each for each in records for name in each.benchmarks}
        for name, record in latest.items():
            if solved.get(name) is record and not any(commit in own[0].position for own in branches if own):
                continue  # it is on no branch now
            if name in old and name not in solved and (old[name].get("started_at") or 0) > record.started_at:
                continue  # asv has measured it since

            def level(
                entry: CaseRecord, name: str = name, record: Record = record, commit: str = commit
            ) -> float | None:
                found = levels.get((CaseId(name, entry.params), record.benchmarks[name].method), {})
                return found.get(commit, entry.values[record.subject_side])

            row = _row(record, name, level, old.get(name))
            if name not in old or _differs(old[name], row):
                rows[name] = row
        if rows:
            series.write(commit, rows)


def _row(record: Record, name: str, level: Callable[[CaseRecord], float | None], old: Row | None) -> Row:
    """A case that skips or fails now, as one for a GPU does without it, keeps its stored result."""
    about, own = record.benchmarks[name], record.subject_side
    kept = results_in(old) if old and old.get("version") in (None, about.version) else {}
    results = []
    for entry in about.cases:
        value = None if entry.values[own] is None else level(entry)
        value = number(kept.get(entry.params)) if value is None else value
        results.append(math.nan if value is None and entry.skipped[own] else value)
    columns = [list(dict.fromkeys(column)) for column in zip(*(e.params for e in about.cases), strict=True)]
    row: Row = {"params": columns, "version": about.version, "started_at": record.started_at}
    row["result"] = None if all(result is None for result in results) else results
    if about.kind == "time" and row["result"]:
        errors = [entry.difference[1] if entry.difference else 0 for entry in about.cases]
        for column, quantile in _QUANTILES.items():
            row[column] = [
                _rounded(value * math.exp(quantile * error)) if (value := number(result)) else None
                for result, error in zip(results, errors, strict=True)
            ]
        row["result"] = [_rounded(result) if number(result) else result for result in results]
    return row


def _rounded(value: Any) -> float:
    return float(f"{value:.6g}")


def _differs(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    if old.get("started_at") != new["started_at"]:
        return True
    pairs = zip(map(number, old.get("result") or ()), map(number, new["result"] or ()), strict=False)
    return any(
        a != b if a is None or b is None else not math.isclose(a, b, rel_tol=_WORTH_WRITING) for a, b in pairs
    )
