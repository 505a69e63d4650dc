"""What a worker can do once it has entered one commit's environment."""

from __future__ import annotations

import importlib
import itertools
import math
import os
import pickle
import re
import statistics
import sys
import time
from typing import Any

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark

from . import installed, memory, runner_api, seeding
from .runner_api import attribute
from .timing import Stopwatch

_CACHE_FILE = "cache.pickle"


class Session:
    def __init__(self, suite: str, seed: int) -> None:
        self.benchmarks: dict[str, Any] = {}
        runner_api.find_suite_in(suite)
        seeding.install()
        seeding.shift_heap(seed)
        self.load(os.path.basename(suite))

    def load(self, module: str) -> None:
        seeding.reseed()
        found = runner_api.benchmarks_in(importlib.import_module(module))
        self.benchmarks = {benchmark.name: benchmark for benchmark in found}

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "cases": _cases(benchmark),
                "param_names": benchmark.param_names,
                "kind": "time" if isinstance(benchmark, TimeBenchmark) else _kind(benchmark),
                "unit": str(benchmark.unit),
                "timeout": benchmark.timeout,
                "cache_key": benchmark.setup_cache_key,
                "cache_timeout": benchmark.setup_cache_timeout,
                "full": attribute(benchmark, "profile") == "full",
                "higher_is_better": attribute(benchmark, "higher_is_better") is True,
                "threshold": attribute(benchmark, "gate_threshold"),
                "floor": attribute(benchmark, "gate_floor"),
            }
            for name, benchmark in self.benchmarks.items()
        ]

    def setup_cache(self, name: str, folder: str) -> None:
        os.chdir(folder)
        seeding.reseed()
        try:
            cache = self._benchmark(name).do_setup_cache()
        except NotImplementedError as error:
            raise SkipNotImplemented(str(error) or "setup_cache skipped it") from None
        with open(_CACHE_FILE, "wb") as file:
            pickle.dump(cache, file)

    def open(self, name: str, params: list[str], folder: str, seed: int, attributes: dict[str, Any]) -> None:
        """Set a case up. It is named by its parameters, since their order may differ between commits."""
        self.benchmark = benchmark = self._benchmark(name)
        cases = _cases(benchmark)
        if params not in cases:
            raise SkipNotImplemented("it has no case with these parameters")
        benchmark.set_param_idx(cases.index(params))
        runner_api.override(benchmark, attributes)
        os.chdir(folder)
        seeding.shift_heap(seed)
        seeding.reseed()
        if benchmark.setup_cache_key is not None:
            with open(_CACHE_FILE, "rb") as file:
                benchmark.set_cache(pickle.load(file))
        start = time.perf_counter()
        if benchmark.do_setup():
            raise SkipNotImplemented("its set-up skipped it")
        if isinstance(benchmark, TimeBenchmark):
            self.stopwatch = Stopwatch(benchmark, time.perf_counter() - start)

    def value(self) -> float:
        benchmark = self.benchmark
        if isinstance(benchmark, PeakMemBenchmark):
            arguments = runner_api.arguments(benchmark)
            return memory.added_peak(lambda: benchmark.func(*arguments))
        result = benchmark.do_run()
        value = float(statistics.median(result["samples"]) if isinstance(result, dict) else result)
        if math.isnan(value):
            raise SkipNotImplemented("it returned NaN")
        if math.isinf(value):
            raise ValueError(f"it returned {value}")
        return value

    def close(self, check_origin: bool) -> None:
        self.benchmark.do_teardown()
        if check_origin:
            installed.check_origin()

    def __getattr__(self, name: str) -> Any:
        """The requests that time a case go to its stopwatch."""
        return getattr(vars(self).get("stopwatch"), name)

    def _benchmark(self, name: str) -> Any:
        if name not in self.benchmarks:
            raise SkipNotImplemented("it is not defined")
        return self.benchmarks[name]


def _kind(benchmark: Any) -> str:
    return {"PeakMemBenchmark": "peakmem", "MemBenchmark": "mem"}.get(type(benchmark).__name__, "track")


def _cases(benchmark: Any) -> list[list[str]]:
    """Each case's parameter strings, less the addresses and paths that differ between processes."""
    columns = []
    for column in benchmark.params:
        texts = [re.sub(r" at 0x[0-9a-f]+", "", text).replace(sys.prefix, "") for text in column]
        repeated = len(set(texts)) < len(texts)
        columns.append([f"{text} ({i})" if repeated else text for i, text in enumerate(texts)])
    return [list(case) for case in itertools.product(*columns)]
