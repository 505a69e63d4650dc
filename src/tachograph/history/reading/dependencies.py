"""The changes that new versions of dependencies made, each measured at one commit."""

import math
from collections.abc import Callable, Iterator, Sequence

from tachograph.history.graphs import percent_for
from tachograph.history.reading.change import Change, follow, paired_change
from tachograph.history.reading.tracks import Track
from tachograph.history.records import DEPENDENCIES_SUFFIX, Record, read_records
from tachograph.model import Benchmark, Case, CaseId, Estimate, Measurement
from tachograph.stats.confirmation import is_change

Threshold = Callable[[CaseId], float | None]  # the configuration's, in percent


def dependency_changes(
    track: Track, steps: Sequence[Change], threshold: Threshold, default: float
) -> list[Change]:
    """A later change of dependencies can undo one, and so can one of the `steps` at a later commit."""
    files = (run.path.with_suffix(DEPENDENCIES_SUFFIX) for run in track.runs)
    records = sorted((record for file in files for record in read_records(file)), key=lambda r: r.started_at)
    found = [pair for record in records for pair in _changes(record, track, threshold, default)]
    for i, (change, percent) in enumerate(found):
        place = track.position[change.commit]
        later = [
            *(step for step in steps if track.position[step.commit] > place),
            *(other for other, _ in found[i + 1 :]),
        ]
        own = [other for other in later if (other.name, other.params) == (change.name, change.params)]
        follow(change, sorted(own, key=lambda other: track.position[other.commit]), math.log1p(percent / 100))
    return [change for change, _ in found]


def _changes(
    record: Record, track: Track, threshold: Threshold, default: float
) -> Iterator[tuple[Change, float]]:
    """Each with its threshold."""
    for name, about in record.benchmarks.items():
        fields = {"name": name, "unit": about.unit, "higher_is_better": about.higher_is_better}
        for entry in about.cases:
            key = CaseId(name, entry.params)
            if not entry.difference or key not in track.cases:
                continue
            percent = percent_for(about.kind, about.threshold, threshold(key), default)
            case = Case(Benchmark("", about.kind, None, fields), entry.params, percent / 100, about.floor)
            measurement, estimate = Measurement(case, entry.values), Estimate(*entry.difference)
            if is_change(estimate, record.tail) and abs(estimate.centre) >= measurement.tolerance:
                change = paired_change(measurement, estimate, record.head, record.head, track.name)
                change.branch, change.gains = track.branch.name, entry.gains
                change.dependencies = ", ".join(record.changed_dependencies)
                change.found_at = record.started_at
                yield change, percent
