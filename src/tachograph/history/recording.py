"""From what the engine measured to what is stored."""

from collections.abc import Iterable, Mapping, Sequence

from tachograph.history import rules
from tachograph.history.records import BenchmarkRecord, CaseRecord, Record
from tachograph.history.store import Series, number, results_in
from tachograph.model import BASE, HEAD, SIDES, Case, Measurement
from tachograph.stats import failures

_FAILING_SIDES: dict[str, Sequence[int]] = {"head": [HEAD], "base": [BASE], "both": SIDES, "at times": SIDES}


def measured(measurement: Measurement) -> CaseRecord:
    entry = CaseRecord(measurement.case.params, measurement.values, rounds=len(measurement.rounds))
    if blame := failures.blame(measurement.attempts):
        failing = _FAILING_SIDES[blame.where]
        latest = {side: failure for attempt in measurement.attempts for side, failure in attempt.items()}
        base, head = (None if side in failing else measurement.values[side] for side in SIDES)
        at_base, at_head = (side in failing and side in latest and latest[side].is_skip for side in SIDES)
        entry.values, entry.skipped = (base, head), (at_base, at_head)
        entry.failure = f"{blame.where}: {blame.failure.cause}"
    elif found := rules.estimate(measurement):
        entry.difference = found.centre, found.error, found.freedom
    return entry


def by_benchmark(
    entries: Iterable[tuple[Case, CaseRecord]], methods: Mapping[str, str]
) -> dict[str, BenchmarkRecord]:
    grouped: dict[str, BenchmarkRecord] = {}
    for case, entry in entries:
        benchmark, fields = case.benchmark, case.benchmark.fields
        if benchmark.name not in grouped:
            grouped[benchmark.name] = BenchmarkRecord(
                fields["version"],
                methods[benchmark.name],
                benchmark.kind,
                benchmark.unit,
                [],
                benchmark.higher_is_better,
                fields.get("gate_threshold"),
                case.floor,
            )
        grouped[benchmark.name].cases.append(entry)
    return grouped


def copied(cases: Sequence[Case], originals: Mapping[str, Record]) -> list[tuple[Case, CaseRecord]]:
    """An exact ratio of 1 to a commit with the same build, whose comparisons are `originals`."""
    entries = []
    for name, record in originals.items():
        side = record.subject_side
        own = {entry.params: entry for entry in record.benchmarks[name].cases}
        for case in (case for case in cases if case.benchmark.name == name):
            value, skipped = own[case.params].values[side], own[case.params].skipped[side]
            difference = None if value is None else (0.0, 0.0, 1.0)
            entries.append(
                (case, CaseRecord(case.params, (value, value), difference, skipped=(skipped,) * 2))
            )
    return entries


def keep_unpaired(record: Record, series: Series) -> None:
    """Note the unpaired results that the record continues, and keep those that it is about to overwrite."""
    for side, commit in enumerate(record.commits):
        rows, solved = (series.rows.get(commit, {}), series.solved(commit)) if commit else ({}, {})
        for name in (rows.keys() & record.benchmarks.keys()) - solved.keys():
            if commit == record.subject:
                record.replaced[name] = rows[name]
            elif rows[name].get("version") in (None, record.benchmarks[name].version):
                stored = results_in(rows[name])
                for entry in record.benchmarks[name].cases:
                    value = number(stored.get(entry.params))
                    base, head = entry.continues
                    entry.continues = (value, head) if side == BASE else (base, value)
