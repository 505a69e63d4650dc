"""A session whose benchmarks are pytest's tests.

pytest cannot be driven step by step, so the worker's requests are answered from inside it: those for modules
in place of its loop over the tests, and those that time a case inside the test's own call of `benchmark`.
The case is then an asv benchmark like any other.
"""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.time import TimeBenchmark

from . import pytest_imports, runner_api, seeding
from .session import AbsentCase, Hold, Session

_OWN_ATTRIBUTES: dict[str, Any] = {"gate_threshold": (int, float), "gate_floor": (int, float), "profile": str}


class _Id(str):
    """pytest's name for a choice of parameters, which asv would otherwise put in quotes."""

    def __repr__(self) -> str:
        return str(self)


class PytestSession(Session):
    def __init__(self, suite: str, hold: Hold, pytest: dict[str, Any], **options: Any) -> None:
        self.suite, self.root, self.arguments = Path(suite), Path(pytest["root"]), pytest["arguments"]
        self.package = pytest["package"]
        self.tests: dict[str, list[Any]] = {}  # each benchmark's, in the order of its parameters
        self.driver: Any = None
        super().__init__(suite, hold, **options)

    def find_suite(self, suite: str) -> None:
        self.imports = pytest_imports.InstallFirst(self.root, self.suite)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self.imports)
        if self.imports.shares_a_package():  # the importlib mode would load it from beside the tests
            self.arguments.append("--import-mode=prepend")
        sys.path.append(str(self.root))  # as under `python -m pytest`
        os.chdir(self.root)

    def load(self, module: str) -> None:
        seeding.reseed()
        if self.driver is None:
            from .pytest_driver import Driver  # not before a tracer has started

            self.driver = Driver(self.suite, self.arguments, self.measure)
            self.driver.start(when_ready=lambda: self.hold(None, until=None))
        if module == self.package:
            return
        files = self.suite.rglob(f"*{module.rpartition('.')[2]}.py")
        file = next((file for file in files if self._module_of(file) == module), None)
        if file is None:
            raise AbsentCase("the suite has no such module")
        for test in self.driver.tests_in(file):
            names = [node.name for node in test.listchain()[:-1] if node.path == file][1:]
            name = ".".join([module.partition(".")[2], *names, getattr(test, "originalname", test.name)])
            self.tests.setdefault(name, []).append(test)
        runner_api.keep_source(self.versions)
        self.benchmarks = {name: _benchmark_of(name, tests) for name, tests in self.tests.items()}

    def modules(self) -> list[str]:
        return list(map(self._module_of, self.driver.files_with_benchmarks()))

    def _module_of(self, file: Path) -> str:
        return ".".join([self.package, *file.relative_to(self.suite).with_suffix("").parts])

    def open(self, name: str, params: list[str], folder: str, seed: int, attributes: dict[str, Any]) -> Any:
        """Runs the whole test. `measure` gives the reply, and the test goes on once it is to be closed."""
        place = self.choose(name, params, folder, seed)
        self.imports.furnish(Path(folder))
        test = self.tests[name][place]
        marked = getattr(test.get_closest_marker("benchmark"), "kwargs", {})
        self.attributes = {**attributes, "timer": marked["timer"]} if "timer" in marked else attributes
        self.is_measured = False
        skipped = self.driver.run(test)
        if not self.is_measured:
            raise SkipNotImplemented(skipped or "it did not call the benchmark fixture")

    def measure(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        calls: int | None = None,
    ) -> tuple[Any, float]:
        """The target's result and seconds. With `calls`, it is called just so often, with no warm-up."""
        call = _Call(target, args, kwargs or {}, setup, teardown)
        if self.is_measured:  # a plugin runs the test again
            return call.once(), self.stopwatch.latest
        timing: dict[str, Any] = (
            {"setup": call.set_up, "teardown": call.tear_down} if setup or teardown else {}
        )
        if calls:
            timing.update(number=calls, repeat=1, warmup_time=0)
        else:
            result = call.once()  # here, the test sees what it raises
        described = self.benchmark
        function = call.make if timing else functools.partial(target, *args, **call.kwargs)
        self.benchmark = TimeBenchmark(
            described.name, function, [SimpleNamespace(**{**timing, **self.attributes})]
        )
        demands = self.set_up()
        self.is_measured = True
        self.hold(demands, until="close")
        self.benchmark, timed = described, self.benchmark
        timed.do_teardown()
        return call.result if calls else result, self.stopwatch.latest

    def check_origin(self) -> None:
        self.imports.check()


class _Call:
    """The target of `benchmark.pedantic`, whose set-up may return its arguments."""

    def __init__(self, target: Any, args: Any, kwargs: Any, setup: Any, teardown: Any) -> None:
        self.target, self.args, self.kwargs, self.setup, self.teardown = target, args, kwargs, setup, teardown
        self.result: Any = None

    def set_up(self) -> None:
        self.result = None  # freeing it is not part of the next call
        if self.setup:
            self.args, self.kwargs = self.setup() or (self.args, self.kwargs)

    def make(self) -> Any:
        self.result = self.target(*self.args, **self.kwargs)
        return self.result

    def tear_down(self) -> None:
        if self.teardown:
            self.teardown(*self.args, **self.kwargs)

    def once(self) -> Any:
        self.set_up()
        self.make()
        self.tear_down()
        return self.result


def _benchmark_of(name: str, tests: list[Any]) -> Any:
    """One for a test function. Its only parameter is pytest's id, since the ids need not form a grid."""
    first, attributes = tests[0], {}
    for owner in (first.module, first.cls, first.function):
        found = {key: getattr(owner, key, None) for key in _OWN_ATTRIBUTES}
        attributes.update({k: value for k, value in found.items() if isinstance(value, _OWN_ATTRIBUTES[k])})
    if hasattr(first, "callspec"):
        attributes["params"] = [[_Id(test.callspec.id) for test in tests]]
        attributes["param_names"] = ["-".join(first.callspec.params)]
    benchmark = TimeBenchmark(name, first.function, [SimpleNamespace(**attributes)])
    benchmark.fixtures = sorted({fixture for test in tests for fixture in test.fixturenames})
    return benchmark
