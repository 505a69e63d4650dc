"""Read the gate's JSON reports, and join them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tachograph.errors import TachographError
from tachograph.files import read_typed
from tachograph.gate.report import Report

_COMMITS_DIFFER = "the reports are not shards of one comparison: their commits differ"


def read(path: Path) -> Report:
    """Check every field: the file may come from a pull request's own code."""
    report = read_typed(path, Report, "`tachograph continuous --json`")
    if not 1 <= report.shard[0] <= report.shard[1]:
        raise TachographError(f"{path} is not from `tachograph continuous --json`: shard: not I of N")
    return report


def merge(reports: Sequence[Report], errors: Sequence[str] = ()) -> Report:
    """Join each job's shards, then the jobs. A missing shard is an error in the result, as are `errors`."""
    shards: dict[tuple[str, int], list[Report]] = defaultdict(list)
    for report in reports:
        shards[report.job, report.shard[1]].append(report)
    jobs = [_join_shards(group) for group in shards.values()]
    if len(jobs) == 1:
        return _join(jobs, errors)
    several_commits = len({(job.base, job.head) for job in jobs}) > 1
    if several_commits and not all(job.job for job in jobs):
        raise TachographError(_COMMITS_DIFFER)
    return replace(_join([_labelled(job, several_commits) for job in jobs], errors), job="")


def _join_shards(shards: Sequence[Report]) -> Report:
    """Several jobs may share a name, or have none, so a whole set has every shard equally often."""
    first, count = shards[0], shards[0].shard[1]
    if any((shard.base, shard.head) != (first.base, first.head) for shard in shards):
        raise TachographError(_COMMITS_DIFFER)
    if not first.job and any(shard in shards[:i] for i, shard in enumerate(shards)):
        raise TachographError("a shard is given twice. If they are from two jobs, name each with --job.")
    given = Counter(shard.shard[0] for shard in shards)
    sets = max(given.values())
    if missing := sets * count - len(shards):
        index = next(i for i in range(1, count + 1) if given[i] < sets)
        return _join(
            shards, [f"{missing} of {sets * count} shards are missing, starting with {index}/{count}"]
        )
    return _join(shards)


def _labelled(job: Report, with_commits: bool) -> Report:
    """A job's report that can still be told apart, and still fails, once it stands among others."""
    commits = f"{job.head[:8]} against {job.base[:8]}" if with_commits else ""

    def label(text: str) -> str:
        return ": ".join(filter(None, (job.job, commits, text)))

    errors = job.errors or (["no case could be compared"] if job.exit_status == 2 else [])
    cases = [replace(case, environment=label(case.environment)) for case in job.cases]
    return replace(job, cases=cases, errors=[label(error) for error in errors])


def _join(parts: Sequence[Report], errors: Sequence[str] = ()) -> Report:
    first = parts[0]
    return replace(
        first,
        cases=[case for part in parts for case in part.cases],
        errors=list(dict.fromkeys([*errors, *(error for part in parts for error in part.errors)])),
        unused_accepts=[
            name for name in first.unused_accepts if all(name in p.unused_accepts for p in parts)
        ],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        differences=list(dict.fromkeys(text for part in parts for text in part.differences)),
        uncovered=[name for name in first.uncovered if all(name in part.uncovered for part in parts)],
        shard=(1, 1),
    )
