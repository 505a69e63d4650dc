"""What the page shows: a small index, and files for each track and benchmark that are loaded when needed."""

import hashlib
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachograph.asv_compat.runs import Status
from tachograph.history.reading.change import Change
from tachograph.history.reading.conditions import conditions, differences
from tachograph.history.reading.findings import TrackChanges, families_of, find_changes
from tachograph.history.reading.folder import History
from tachograph.history.reading.tracks import Track
from tachograph.report.steps import explanation
from tachograph.site import blocks
from tachograph.stats.laws import fit_laws
from tachograph.stats.segments import column_levels, row_medians

Write = Callable[[Any], str]  # stores data in a file, and returns the name to load it by

_SPARK_POINTS = 80
_EXPONENT_POINTS = 200
_FLAT = 1.25  # within this factor over all sizes, noise can pass for any exponent
_SHOWN = ("pretty_name", "type", "unit", "retired", "higher_is_better")


def site_index(history: History, write: Write) -> dict[str, Any]:
    position = {commit: i for i, commit in enumerate(history.order.commits)}
    tracks = [
        {
            "name": track.name,
            "machine": track.runs[-1].machine,
            "branch": track.branch.name,
            # An address names one of these, so it outlasts a change of pins. The newest is first.
            "environments": list(dict.fromkeys(_digest(run.environment) for run in reversed(track.runs))),
            "commits": [position[run.commit] for run in track.runs],
            "file": write(_track(history, track, write)),
        }
        for track in history.tracks
    ]
    names = sorted({name for track in history.tracks for name in track.by_benchmark})
    url = str(history.conf.show_commit_url) if history.conf else ""
    return {
        "project": history.project,
        "commitUrl": url if url.startswith(("https://", "http://")) else "",
        "notes": list(dict.fromkeys(history.notes)),
        "commits": [commit._asdict() for commit in history.order.commits.values()],
        "benchmarks": [_described(name, history.benchmarks[name]) for name in names],
        "tracks": tracks,
        "block": [blocks.RUNS, blocks.CASES, blocks.REACH_SCALE, blocks.NOISE_SCALE],
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _described(name: str, benchmark: dict[str, Any]) -> dict[str, Any]:
    names = benchmark.get("param_names") or []
    return {"name": name, "param_names": names, **{key: benchmark.get(key) for key in _SHOWN}}


def _track(history: History, track: Track, write: Write) -> dict[str, Any]:
    findings = find_changes(history, track)
    newest = track.runs[-1]
    return {
        "releases": {tag: track.position.get(commit) for tag, commit in track.branch.releases.items()},
        **_environments(history, track),
        "unchanged": track.unchanged(),
        "params": newest.params,
        "context": {key: value for key, value in newest.record().items() if key != "copied"},
        "changes": list(map(_change, findings.changes)),
        "dependencies": list(map(_change, findings.dependencies)),
        "cases": [_case(track, findings, column) for column in range(len(track.cases))],
        "benchmarks": [
            {**_summary(track, findings, name), "file": write(_details(history, track, findings, name))}
            for name in track.by_benchmark
        ],
        "blocks": [list(map(write, strip)) for strip in blocks.strips(track, findings.levels.noise)],
    }


def _change(change: Change) -> dict[str, Any]:
    return {**vars(change), "gains": explanation(change)}


def _environments(history: History, track: Track) -> dict[str, Any]:
    """Where the environment or the hardware changed, and a number that runs in the same conditions share."""
    changes: dict[int, list[str]] = {}
    numbers: dict[str, int] = {}
    same, last = [], None
    for i, run in enumerate(track.runs):
        now = conditions(run, history.project)
        if last and run.commit in track.paired.solved and now["name"] == last["name"]:
            now = last  # both sides of a comparison ran in the same conditions, whatever they were
        if last and (texts := differences(last, now)):
            changes[i] = texts
        last = {**now, "recorded": now["recorded"] or (last["recorded"] if last else {})}
        same.append(numbers.setdefault(repr(last), len(numbers)))
    return {"environmentChanges": changes, "conditions": _stretches(np.array(same))}


def _stretches(values: NDArray[Any]) -> list[tuple[int, Any]]:
    """Each run at which the value changes, with the new value."""
    starts = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist()]
    return list(zip(starts, values[starts].tolist(), strict=True))


def _case(track: Track, findings: TrackChanges, column: int) -> dict[str, Any]:
    status = track.status[:, column]
    tried, measured = np.flatnonzero(status), np.flatnonzero(status == Status.MEASURED)
    unlike = tried[status[tried] != status[tried[-1]]]
    streak = tried[tried > unlike[-1]] if len(unlike) else tried
    return {
        "params": track.case_at[column].params,
        "threshold": findings.thresholds[column],
        "levels": findings.levels.by_column[column],
        # How it fared when last tried, since when, and at how many commits.
        "last": {
            "run": int(tried[-1]),
            "status": int(status[tried[-1]]),
            "since": int(streak[0]),
            "count": len(streak),
        },
        "newest": {"run": int(measured[-1]), "value": track.values[measured[-1], column]}
        if len(measured)
        else None,
    }


def _summary(track: Track, findings: TrackChanges, name: str) -> dict[str, Any]:
    """With a sparkline of the cases' mean, each relative to its own median."""
    span, edition, solved = track.by_benchmark[name], track.editions.get(name), track.solved.get(name)
    total, counts = np.zeros((2, len(track.runs)))
    for values, noise in zip(track.values.T[span], findings.levels.noise.T[span], strict=True):
        calmed = values * np.exp(-noise)
        typical = np.abs(column_levels(calmed, [], edition))
        total += np.nan_to_num(calmed / np.where(typical > 0, typical, 1))
        counts += ~np.isnan(values)
    points = min(len(total), _SPARK_POINTS)
    bucket = np.arange(len(total)) * points // len(total)
    place = np.arange(len(total)) - np.searchsorted(bucket, bucket)
    buckets = np.full((points, place.max() + 1), np.nan)
    buckets[bucket, place] = total / np.where(counts > 0, counts, np.nan)
    return {
        "name": name,
        "columns": [span.start, span.stop],
        "line": row_medians(buckets).round(3).tolist(),
        "failures": np.unique(bucket[np.any(track.status[:, span] == Status.FAILED, axis=1)]).tolist(),
        "editions": [] if edition is None else _stretches(edition),
        "solved": [] if solved is None else _stretches(solved),
        "shared": track.shared.get(name, {}),
    }


def _details(history: History, track: Track, findings: TrackChanges, name: str) -> dict[str, Any]:
    benchmark = history.benchmarks[name]
    declared = itertools.product(*(benchmark.get("params") or ()))
    work = dict(zip(declared, benchmark.get("work") or (), strict=False))
    return {
        "code": benchmark.get("code"),
        "work": [work.get(case.params) for case in track.case_at[track.by_benchmark[name]]],
        "laws": _laws(history, track, findings, name)
        if benchmark.get("unit") in ("seconds", "bytes")
        else [],
    }


def _laws(history: History, track: Track, findings: TrackChanges, name: str) -> list[dict[str, Any]]:
    """Each series' newest law, and its exponent at a spread of commits, where the data determine it."""
    laws = []
    for family in families_of(history, track, name):
        fitted = np.flatnonzero(np.sum(track.values[:, family.members] > 0, axis=1) >= 3)
        if not len(fitted):
            continue
        spread = np.linspace(0, len(fitted) - 1, _EXPONENT_POINTS).round().astype(int)
        starts = [level.start for column in family.members for level in findings.levels.by_column[column]]
        steps = np.searchsorted(fitted, starts)
        runs = fitted[np.unique(np.clip([*spread, *steps, *(steps - 1)], 0, len(fitted) - 1))]
        values = track.values[np.ix_(runs, family.members)]
        is_flat = np.nanmax(values, axis=1) < _FLAT * np.nanmin(values, axis=1)
        fits = fit_laws(family.sizes, values)
        fits = fits._replace(a=np.where(is_flat, 0, fits.a), determined=fits.determined & ~is_flat)
        fits.c[is_flat], fits.log_a[is_flat] = row_medians(values[is_flat]), np.nan
        if known := np.flatnonzero(~np.isnan(fits.b)).tolist():
            exponents = np.where(fits.determined, fits.b.round(3), np.nan)
            laws.append(
                {
                    "parameter": family.parameter,
                    "others": family.others,
                    "sizes": family.sizes,
                    "columns": family.members,
                    "run": int(runs[known[-1]]),
                    **{key: own[known[-1]].item() for key, own in fits._asdict().items()},
                    "exponents": list(zip(runs.tolist(), exponents.tolist(), strict=True)),
                }
            )
    return laws
