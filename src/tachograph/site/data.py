"""What the page shows: one small index, and a file for each benchmark that is loaded when needed."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachograph.analysis.findings import changes, families_of
from tachograph.analysis.results import History, Track
from tachograph.analysis.steps import Steps, find_steps
from tachograph.scaling.laws import fit_law
from tachograph.stats.segments import median

_SPARK_POINTS = 80


class SiteData:
    def __init__(self, history: History) -> None:
        self.history = history
        self.tracks = [(track, find_steps(track, history.benchmarks)) for track in history.tracks]
        self.names = sorted({name for track in history.tracks for name, _ in track.cases})
        self.position = {commit.hash: i for i, commit in enumerate(history.commits)}

    def index(self) -> dict[str, Any]:
        shown = ("pretty_name", "type", "unit", "param_names", "retired", "higher_is_better")
        benchmarks = self.history.benchmarks
        return {
            "commits": [commit._asdict() for commit in self.history.commits],
            "benchmarks": [
                {"name": name, **{key: benchmarks[name].get(key) for key in shown}} for name in self.names
            ],
            "tracks": [self._track(*pair) for pair in self.tracks],
        }

    def _track(self, track: Track, steps: Steps) -> dict[str, Any]:
        newest = track.runs[-1]
        return {
            "name": track.name,
            "commits": [self.position[run.commit] for run in track.runs],
            "environmentChanges": {
                run: text for run in range(len(track.runs)) if (text := track.changes(run))
            },
            "unchanged": track.unchanged(),
            "params": newest.params,
            "context": newest.context(),
            "changes": [dataclasses.asdict(change) for change in changes(self.history, track, steps)],
            "summaries": {
                name: _summary(track, steps, [*own.values()]) for name, own in track.by_benchmark.items()
            },
        }

    def benchmark(self, name: str) -> dict[str, Any]:
        """Its cases and laws in each track, by the track's name."""
        benchmark = self.history.benchmarks[name]
        declared = itertools.product(*benchmark.get("params", ()))
        work = dict(zip(declared, benchmark.get("work") or (), strict=False))
        found = {}
        for track, steps in self.tracks:
            if own := track.by_benchmark.get(name):
                cases = [
                    {"params": p, "work": work.get(p), **_series(track, steps, c)} for p, c in own.items()
                ]
                laws = self._laws(track, steps, name)
                found[track.name] = {"cases": cases, "laws": laws, "shared": track.shared.get(name, {})}
        return {"code": benchmark.get("code"), "tracks": found}

    def _laws(self, track: Track, steps: Steps, name: str) -> list[dict[str, Any]]:
        if self.history.benchmarks[name].get("unit") not in ("seconds", "bytes"):
            return []
        laws, order = [], list(track.by_benchmark[name].values())
        for family, columns in families_of(self.history, track, name):
            fits = [fit_law(family.sizes, row) for row in track.values[:, columns]]
            if run := max((i + 1 for i, fit in enumerate(fits) if fit), default=0):
                law = fits[run - 1]
                assert law is not None
                laws.append(
                    {
                        "parameter": family.parameter,
                        "others": family.others,
                        "sizes": family.sizes,
                        "cases": list(map(order.index, columns)),
                        "run": run - 1,
                        "a": law.a,
                        "b": law.b,
                        "c": law.c,
                        "interval": law.b_interval,
                        "misfit": law.misfit,
                        "determined": bool(law.determined),
                        "exponents": _rounded(np.array([fit.b if fit else np.nan for fit in fits])),
                    }
                )
        return laws


def _series(track: Track, steps: Steps, column: int) -> dict[str, Any]:
    arrays = {
        "values": track.values,
        "low": track.low,
        "high": track.high,
        "calmed": steps.calmed,
        "levels": steps.levels,
    }
    series: dict[str, Any] = {key: _rounded(array[:, column]) for key, array in arrays.items()}
    return {**series, "failed": np.flatnonzero(track.failed[:, column]).tolist()}


def _summary(track: Track, steps: Steps, columns: list[int]) -> dict[str, Any]:
    """A sparkline of the cases' mean, each relative to its own median, and the newest values."""
    values = steps.calmed[:, columns]
    typical = np.abs(median(values, axis=0))
    relative = values / np.where(typical > 0, typical, 1)
    counts = np.sum(~np.isnan(relative), axis=1)
    line = np.where(counts > 0, np.nansum(relative, axis=1) / np.maximum(counts, 1), np.nan)
    buckets = np.array_split(np.arange(len(line)), min(len(line), _SPARK_POINTS))
    failed = track.failed[:, columns]
    newest = track.values[np.flatnonzero(counts)[-1:]][:, columns]
    return {
        "line": _rounded(np.array([median(line[bucket]) for bucket in buckets])),
        "failures": [i for i, bucket in enumerate(buckets) if failed[bucket].any()],
        "cases": len(columns),
        "failing": int(track.failed[-1, columns].sum()),
        "newest": [np.nanmin(newest), np.nanmax(newest)] if newest.size else None,
    }


def _rounded(values: NDArray[np.float64]) -> list[float | None]:
    return [None if value != value else float(f"{value:.5g}") for value in values.tolist()]
