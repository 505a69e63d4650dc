"""Read timings from any supported file or folder. The format is recognised from the contents."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tachograph.errors import TachographError
from tachograph.files import read_json, read_text
from tachograph.scaling import starpu, tables
from tachograph.scaling.columns import UNITS
from tachograph.scaling.timings import Timing
from tachograph.text import one_line
lazy from tachograph.history.reading.folder import read_history  # a file needs none of that

_GOOGLE_MODES = ("real_time", "manual_time", "process_time")
_GOOGLE_AGGREGATE = re.compile(r"_(mean|median|stddev|cv|BigO|RMS)$")


def read_timings(
    path: Path, choices: tables.Choices | None = None, commit: str | None = None
) -> list[Timing]:
    if path.is_dir():
        return list(_asv(path, commit))
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        return list(
            starpu.read(path, text)
            if starpu.is_model(text)
            else tables.read(path, text, choices or tables.Choices())
        )
    data = read_json(path)
    reader = _jmh if isinstance(data, list) else _pytest if "machine_info" in data else _google
    rows = data if isinstance(data, list) else data.get("benchmarks")
    if not isinstance(rows, list):
        raise TachographError(
            f"{path} is not from Google Benchmark, pytest-benchmark or JMH. For asv, name the folder"
        )
    timings: list[Timing] = []
    for number, row in enumerate(rows, 1):
        try:
            timings += reader(row)
        except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise TachographError(f"{path}, benchmark {number}: cannot read its time: {error!r}") from None
    singles = {timing.name for timing in timings if not timing.aggregate}
    return [timing for timing in timings if not (timing.aggregate and timing.name in singles)]


def _asv(folder: Path, commit: str | None) -> Iterator[Timing]:
    """Each benchmark's newest results, on each machine."""
    history = read_history(folder)
    for note in history.notes:
        print(one_line(note, 1000), file=sys.stderr)
    if commit and not any(known.startswith(commit) for known in history.order.commits):
        raise TachographError(f"{folder} has no results for a commit whose hash starts with {commit}")
    for track in history.tracks:
        wanted = np.array([run.commit.startswith(commit or "") for run in track.runs])
        for name, span in track.by_benchmark.items():
            benchmark = history.benchmarks[name]
            runs = np.flatnonzero(wanted & np.any(track.values[:, span] > 0, axis=1))
            if benchmark.get("unit") == "seconds" and len(runs):
                title = name + f" [{track.name}]" * (len(history.tracks) > 1)
                for case in track.case_at[span]:
                    named = dict(zip(benchmark.get("param_names", ()), case.params, strict=False))
                    yield Timing(title, named, track.values[runs[-1], track.cases[case]])


def _google(row: dict[str, Any]) -> Iterator[Timing]:
    """Names are "family/argument/name:argument/threads:2/real_time"."""
    suffix = _GOOGLE_AGGREGATE.search(row["name"]) if row.get("run_type") != "iteration" else None
    aggregate = row.get("aggregate_name") or (suffix and suffix[1])
    if aggregate not in (None, "median") or row.get("error_occurred") or row.get("skipped"):
        return
    name = []
    params: dict[str, str] = {}
    for part in (row.get("run_name") or row["name"].removesuffix("_median")).split("/"):
        key, _, value = part.rpartition(":")
        if not re.fullmatch(r"-?[\d.]+", value):
            name += [part] * (part not in _GOOGLE_MODES)
        elif key not in ("iterations", "repeats", "min_time", "min_warmup_time"):
            params[key or f"arg{len(params)}"] = value
    yield Timing(
        "/".join(name), params, float(row["real_time"]) * UNITS[row.get("time_unit", "ns")], bool(aggregate)
    )


def _pytest(row: dict[str, Any]) -> Iterator[Timing]:
    params = {key: str(value) for key, value in (row["params"] or {}).items()}
    yield Timing(row["fullname"].partition("[")[0], params, float(row["stats"]["median"]))


def _jmh(row: dict[str, Any]) -> Iterator[Timing]:
    score, (top, _, bottom) = (
        float(row["primaryMetric"]["score"]),
        row["primaryMetric"]["scoreUnit"].partition("/"),
    )
    seconds = UNITS[bottom] / score if top == "ops" else score * UNITS[top]
    name = row["benchmark"] + f" [{row['mode']}]" * (row["mode"] != "avgt")
    threads = {"threads": str(row["threads"])} if row.get("threads", 1) != 1 else {}
    yield Timing(
        name, {**{key: str(value) for key, value in row.get("params", {}).items()}, **threads}, seconds
    )
