"""Print one comment for a workflow run: summarize.py ARTIFACTS_FOLDER [FAILURE...]

Each FAILURE is something that GitHub says went wrong in the run. Any of them keeps the comment from passing.
"""

import sys
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tachograph.errors import TachographError
from tachograph.gate.merging import merge, read
from tachograph.gate.report import Report
from tachograph.report.markdown import render


class Job(BaseModel):
    """What register.py wrote before the comparison began."""

    title: str
    identity: str
    attempt: int
    job_id: str
    matrix_index: int
    matrix_size: int


def last_attempts(folder: Path) -> tuple[list[Path], list[str]]:
    """The report of each job's last attempt, and an error for each that is not there."""
    jobs, errors = {}, []
    for path in sorted(folder.rglob("*.job")):
        try:
            jobs[path.with_suffix(".json")] = Job.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            errors.append(f"{path.name} cannot be read")
    last = {job.identity: job.attempt for job in sorted(jobs.values(), key=lambda job: job.attempt)}
    current = {path: job for path, job in jobs.items() if job.attempt == last[job.identity]}
    errors += [f"{job.title} left no report" for path, job in current.items() if not path.exists()]

    matrices = defaultdict(set)
    for job in current.values():
        matrices[job.job_id, job.matrix_size].add(job.matrix_index)
    for (job_id, size), indices in matrices.items():
        if len(indices) < size:
            errors.append(
                f"{size - len(indices)} of the {size} jobs in the matrix of {job_id} left no report"
            )
    return [path for path in sorted(folder.rglob("*.json")) if path in current or path not in jobs], errors


def summarize(folder: Path, failures: list[str]) -> Report:
    paths, errors = last_attempts(folder)
    reports = []
    for path in paths:
        try:
            reports.append(read(path))
        except (OSError, TachographError) as error:
            errors.append(str(error).replace(f"{path.parent}/", ""))
    if not reports:
        return Report("", "", [], [*(errors or ["no job left a report"]), *failures])
    try:
        merged = merge(reports, errors)
    except TachographError as error:
        return Report("", "", [], [str(error), *errors, *failures])
    # A regression already explains why the run failed.
    return merged if merged.exit_status == 1 else merge([merged], failures)


if __name__ == "__main__":
    report = summarize(Path(sys.argv[1]), sys.argv[2:])
    heading, commits, *rest = render(report).split("\n\n")
    sys.stdout.buffer.write("\n\n".join([heading, *([commits] if report.head else []), *rest]).encode())
