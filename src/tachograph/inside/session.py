"""What a worker can do once it has entered one commit's environment."""

from __future__ import annotations

import importlib
import inspect
import itertools
import json
import math
import os
import pickle
import statistics
import sys
import time
from typing import Any, Callable, Optional

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark

from . import awaiting, installed, labels, memory, probes, runner_api, seeding
from .timing import Stopwatch

_CACHE_FILE = "cache.pickle"
_COSTLY_SETUP = 0.05  # seconds
_STAND_IN = """\
import importlib.util, sys
spec = importlib.util.spec_from_file_location(__name__, {!a})
sys.modules[__name__] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[__name__])
"""

Hold = Callable[[Any, Optional[str]], None]  # `Worker.hold`


class AbsentCase(Exception):
    """This side's suite has no such case."""


class Session:
    def __init__(self, suite: str, hold: Hold, seed: int, aliases: dict[str, str], versions: bool) -> None:
        """`aliases` gives, for each folder that only this side has, what stands for it in a parameter."""
        self.benchmarks: dict[str, Any] = {}
        self.aliases, self.versions, self._hold = aliases, versions, hold
        self.find_suite(suite)
        seeding.install()
        seeding.shift_heap(seed)

    def find_suite(self, suite: str) -> None:
        runner_api.find_suite_in(suite)
        _offer_to_children(suite)

    def hold(self, reply: Any, until: str | None) -> None:
        self._hold(reply, until)

    def load(self, module: str) -> None:
        seeding.reseed()
        try:
            imported = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if f"{module}.".startswith(f"{error.name}."):
                raise AbsentCase("the suite has no such module") from None
            raise
        found = runner_api.benchmarks_in(imported, with_source=self.versions)
        self.benchmarks = {benchmark.name: benchmark for benchmark in found}

    def describe(self) -> list[dict[str, Any]]:
        return list(map(self._described, self.benchmarks.values()))

    def _described(self, benchmark: Any) -> dict[str, Any]:
        probes.describe(benchmark)
        plain = (str, int, float, list, dict, bool)
        fields = {k: v for k, v in vars(benchmark).items() if isinstance(v, plain) and not k.startswith("_")}
        fields["params"] = self._columns(benchmark)
        key, owner = benchmark.setup_cache_key, runner_api.cache_owner(benchmark)
        return {
            "kind": _kind(benchmark),
            # An inherited `setup_cache` may do something else in each subclass.
            "cache_key": f"{key} {owner.__module__}.{owner.__qualname__}" if owner else key,
            "fields": json.loads(json.dumps(fields, skipkeys=True, default=repr)),
        }

    def setup_cache(self, name: str, folder: str) -> Any:
        benchmark = self._benchmark(name)
        os.chdir(folder)
        seeding.reseed()
        try:
            cache = benchmark.do_setup_cache()
        except NotImplementedError as error:
            raise SkipNotImplemented(str(error) or "setup_cache skipped it") from None
        with open(_CACHE_FILE, "wb") as file:
            pickle.dump(cache, file)

    def open(self, name: str, params: list[str], folder: str, seed: int, attributes: dict[str, Any]) -> Any:
        """Set a case up. Returns what it demands of a timing."""
        self.choose(name, params, folder, seed)
        runner_api.override(self.benchmark, attributes)
        if self.benchmark.setup_cache_key is not None:
            with open(_CACHE_FILE, "rb") as file:
                self.benchmark.set_cache(pickle.load(file))
        return self.set_up()

    def choose(self, name: str, params: list[str], folder: str, seed: int) -> int:
        """A case is named by its parameters, since its place, which this returns, may differ by process."""
        self.benchmark = benchmark = self._benchmark(name)
        columns = self._columns(benchmark)
        places: Any = tuple(labels.find(label, column) for label, column in zip(params, columns))
        if len(params) != len(columns) or None in places:
            raise AbsentCase("the benchmark has no case with these parameters")
        place = list(itertools.product(*(range(len(c)) for c in columns))).index(places)
        benchmark.set_param_idx(place)
        os.chdir(folder)
        seeding.shift_heap(seed)
        seeding.reseed()
        return place

    def set_up(self) -> Any:
        benchmark, start = self.benchmark, time.process_time()
        if benchmark.do_setup():
            raise SkipNotImplemented("its set-up skipped it")
        if inspect.isgeneratorfunction(benchmark.func) or inspect.isasyncgenfunction(benchmark.func):
            raise TypeError("it is a generator, so a call does not run its body")
        if not isinstance(benchmark, TimeBenchmark):
            return None
        self.stopwatch = Stopwatch(benchmark)
        is_costly = self.stopwatch.needs_setup and time.process_time() - start > _COSTLY_SETUP
        return {**self.stopwatch.demands(), "is_costly": is_costly}

    def value(self) -> float:
        benchmark = self.benchmark
        if inspect.iscoroutinefunction(benchmark.func):
            awaiting.loop()  # its import is not the call's memory
        benchmark.func = awaiting.awaited(benchmark.func)
        if isinstance(benchmark, PeakMemBenchmark):
            arguments = runner_api.arguments(benchmark)
            return memory.added_peak(lambda: benchmark.func(*arguments))
        result = benchmark.do_run()
        try:
            value = float(statistics.median(result["samples"]) if isinstance(result, dict) else result)
        except (KeyError, TypeError, ValueError):
            raise TypeError(f"it returned {result!r:.80}, which is not a number") from None
        if math.isnan(value):
            raise SkipNotImplemented("it returned NaN")
        if math.isinf(value):
            raise ValueError(f"it returned {value}")
        return value

    def allocations(self, peak: float) -> Any:
        from .allocations import at_peak

        if inspect.iscoroutinefunction(self.benchmark.func):
            awaiting.loop()
        call, arguments = awaiting.awaited(self.benchmark.func), runner_api.arguments(self.benchmark)
        return at_peak(lambda: call(*arguments), peak)

    def close(self, check_origin: bool) -> Any:
        self.benchmark.do_teardown()
        if check_origin:
            self.check_origin()

    def check_origin(self) -> None:
        installed.check_origin()

    def __getattr__(self, name: str) -> Any:
        """The requests that time a case go to its stopwatch."""
        return getattr(vars(self).get("stopwatch"), name)

    def _benchmark(self, name: str) -> Any:
        if name not in self.benchmarks:
            raise AbsentCase("the suite has no such benchmark")
        runner_api.wrap_fixtures(self.benchmarks[name], lambda fixture: fixture and awaiting.awaited(fixture))
        return self.benchmarks[name]

    def _columns(self, benchmark: Any) -> list[list[str]]:
        pairs = zip(benchmark.params, runner_api.parameter_columns(benchmark))
        return [labels.steady(texts, values, self.aliases) for texts, values in pairs]


def _kind(benchmark: Any) -> str:
    if isinstance(benchmark, TimeBenchmark):
        return "time"
    return {"PeakMemBenchmark": "peakmem", "MemBenchmark": "mem"}.get(type(benchmark).__name__, "track")


def _offer_to_children(suite: str) -> None:
    """A spawned process gets sys.path, but not asv's importer.

    The suite's parent cannot go on the path, as it may hold the working tree's copy of the project.
    """
    folder = os.path.join(os.path.dirname(os.environ["TMPDIR"]), "path")
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, os.path.basename(suite) + ".py"), "w") as file:
        file.write(_STAND_IN.format(os.path.join(suite, "__init__.py")))
    sys.path.insert(0, folder)
