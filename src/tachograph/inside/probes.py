"""Benchmark types that take over `time_` and `peakmem_`.

Where a probe changes what a number means, it also changes the benchmark's version, so that asv never joins
its results to stock ones.
"""

from __future__ import annotations

import hashlib
import re
import types
from typing import Any

from asv_runner.benchmarks import benchmark_types
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.track import TrackBenchmark

from . import device, memory
from .runner_api import attribute, keep_setup, parameter_values


class TimeProbe(TimeBenchmark):
    """Waits for the GPU. With `setup_once = True`, sets up once, warms up and times calls in batches."""

    def __init__(self, name: str, func: Any, attr_sources: list[Any]) -> None:
        super().__init__(name, func, attr_sources)
        describe(self)
        if self.setup_once:
            keep_setup(self)

    def run(self, *param: Any) -> Any:
        if self.setup_once and self.warmup_time != 0:
            self.func(*param)  # a first call that compiles would make asv choose batches of one
        self.timer: Any = device.waiting(self.timer)
        return super().run(*param)


class PeakMemoryProbe(PeakMemBenchmark):
    """Reports what the call adds."""

    def __init__(self, name: str, func: Any, attr_sources: list[Any]) -> None:
        super().__init__(name, func, attr_sources)
        describe(self)

    def run(self, *param: Any) -> int:
        return memory.added_peak(lambda: self.func(*param))


class TrackProbe(TrackBenchmark):
    """Measures as asv does."""

    def __init__(self, name: str, func: Any, attr_sources: list[Any]) -> None:
        super().__init__(name, func, attr_sources)
        describe(self)


def install() -> None:
    benchmark_types[:0] = [TimeProbe, PeakMemoryProbe, TrackProbe]


def describe(benchmark: Any) -> None:
    """Set the attributes that asv copies into benchmarks.json."""
    version = attribute(benchmark, "version")
    if isinstance(version, (types.ModuleType, set, frozenset)) or re.search(" at 0x", benchmark.version):
        # Its text differs between processes. Often it is an import that happens to be named `version`.
        benchmark.version = hashlib.sha256(benchmark.code.encode()).hexdigest()
    if isinstance(benchmark, PeakMemBenchmark):
        _mark_version(benchmark, "added1")
    if isinstance(benchmark, TimeBenchmark):
        benchmark.setup_once = attribute(benchmark, "setup_once") is True
        if benchmark.setup_once:
            _mark_version(benchmark, "once1")
    for name in ("gate_threshold", "gate_floor"):
        value = attribute(benchmark, name)
        if value is not None:
            setattr(benchmark, name, value if isinstance(value, (int, float)) else repr(value))
    if attribute(benchmark, "profile") == "full":
        benchmark.profile = "full"
    if attribute(benchmark, "higher_is_better") is True:
        benchmark.higher_is_better = True
    work_done = attribute(benchmark, "work_done")
    if work_done is not None:
        benchmark.work = [work_done(*values) for values in parameter_values(benchmark)]


def _mark_version(benchmark: Any, probe: str) -> None:
    benchmark.version += f"+{probe}"
    benchmark.version_alts = ()
