"""Read an asv results folder, with or without the project's repository and configuration."""

import contextlib
import gc
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tachograph.asv_compat.nearby import nearby_config
from tachograph.asv_compat.results import read_benchmarks, results_files
from tachograph.asv_compat.runs import Catalog, Grid, Run, Status, read_run
from tachograph.history.reading.acceptance import Acceptance
from tachograph.history.reading.branches import Order, order_commits
from tachograph.history.reading.change import Change
from tachograph.history.reading.tracks import Track, tracks_along
from tachograph.model import CaseId

_UNITS = {"time": "seconds", "timeraw": "seconds", "peakmem": "bytes", "mem": "bytes"}
_TYPES = {"time": "time", "timeraw": "time", "peakmem": "peakmemory", "mem": "memory"}


@dataclass
class History:
    project: str
    conf: Any  # None if there is no configuration
    order: Order
    benchmarks: dict[str, dict[str, Any]]  # as in benchmarks.json; one that is not there has "retired"
    runs: list[Run]  # also those in no track
    tracks: list[Track]  # by branch, and most recently measured first
    notes: list[str]  # what was left out, and why
    acceptance: Acceptance
    # By track and threshold, what `find_changes` has found.
    changes: dict[tuple[Track, float], list[Change]] = field(default_factory=dict)


def read_history(folder: Path, repository: Path | None = None, conf: Any = None) -> History:
    """`conf` is that of the current folder. Without it, that of the project around `folder` is used."""
    benchmarks = read_benchmarks(folder)
    config_folder: Path | None = Path()
    if conf is None:
        conf, configured, config_folder = nearby_config(folder)
        repository = repository or configured
    catalog = Catalog()
    with _without_collection():
        runs = [read_run(path, catalog) for path in results_files(folder)]
    runs.sort(key=lambda run: (run.date, run.last_started))
    branches = [branch for branch in conf.branches if branch] if conf else []
    order = order_commits({run.commit: run.date for run in runs}, repository or folder, branches)
    for case_index in dict.fromkeys(run.case_index for run in reversed(runs)):
        for grid in case_index.grids:
            if grid.name not in benchmarks:
                benchmarks[grid.name] = _retired(grid)
    cases = list(catalog.cases)
    tracks = [
        track
        for branch in order.branches
        for track in tracks_along(branch, runs, cases, f" on {branch.name}" * (len(order.branches) > 1))
    ]
    project = str(conf.project) if conf else folder.resolve().parent.name
    notes = [*order.notes, *_not_numbers(runs, cases)]
    return History(
        project, conf, order, benchmarks, runs, tracks, notes, Acceptance(order, config_folder, notes)
    )


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Parsing makes millions of lists and no cycle, and looking for cycles would take a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _retired(grid: Grid) -> dict[str, Any]:
    kind = grid.name.rpartition(".")[2].partition("_")[0]
    return {
        "retired": True,
        "type": _TYPES.get(kind, "track"),
        "unit": _UNITS.get(kind, "unit"),
        "params": grid.params,
        "param_names": [f"param{i + 1}" for i in range(len(grid.params))],
    }


def _not_numbers(runs: list[Run], cases: list[CaseId]) -> list[str]:
    files: dict[str, dict[Path, None]] = {}
    for run in runs:
        for number in np.unique(run.case_index.cases[run.status == Status.NOT_A_NUMBER]).tolist():
            files.setdefault(cases[number].name, {})[run.path] = None
    return [
        f"Left out results of {name} that are not one finite number for each case: "
        f"in {next(iter(paths)).name}" + f" and {len(paths) - 1} more" * (len(paths) > 1) + "."
        for name, paths in files.items()
    ]
