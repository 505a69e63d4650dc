"""A pytest plugin that collects and runs tests on request, and takes over the benchmark fixtures' timing."""

from __future__ import annotations

import functools
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest
from asv_runner.benchmarks.mark import SkipNotImplemented

from .pytest_imports import DEFINES_BENCHMARKS

_FIXTURES = _MARKERS = ("benchmark", "codspeed_benchmark")
# Rewritten assertions are not the code that the tracer reads. Capturing and faulthandler keep files open.
_ARGUMENTS = ["--assert=plain", "--capture=no", "-p", "no:faulthandler", "-qq", "--color=no"]
# A project's own defaults may leave the benchmarks out of an ordinary run.
_SELECT_ALL = ["-m", "", "-k", ""]
_OVERRULED: dict[str, Any] = {
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
    "benchmark_enable": True,
    "benchmark_skip": False,
    "codspeed": False,
    "dist": "no",
    "doctestmodules": False,
    "numprocesses": 0,
    "tbstyle": "short",
    "tx": [],
    "usepdb": False,
}

Measure = Callable[..., "tuple[Any, float]"]


class PytestFailed(Exception):
    """pytest could not start, or a test or its module failed."""


class Driver:
    def __init__(self, suite: Path, arguments: list[str], measure: Measure) -> None:
        self.suite, self.arguments, self.measure = suite, arguments, measure
        self.collected: list[Any] = []
        self.troubles: list[tuple[Any, Any, str]] = []  # what failed or skipped: its node, report and cause
        self.start_failure = ""

    def start(self, when_ready: Callable[[], None]) -> None:
        """Call `when_ready` in place of pytest's loop over the tests. It must not return."""
        self.when_ready = when_ready
        scratch = Path(os.environ["TMPDIR"])
        folders = [f"--basetemp={scratch / 'pytest'}", "-o", f"cache_dir={scratch / 'pytest-cache'}"]
        status = pytest.main([str(self.suite), *_SELECT_ALL, *self.arguments, *_ARGUMENTS, *folders], [self])
        raise PytestFailed(self.start_failure or f"pytest exited with {int(status)} before it ran any test")

    def files_with_benchmarks(self) -> list[Path]:
        """With those that might have some, but could not be collected."""
        for file in self.suite.rglob("*.py"):  # such as bench_sort.py, which is meant to be named to pytest
            if file.is_file() and DEFINES_BENCHMARKS.search(file.read_bytes()):
                self.session.config.addinivalue_line("python_files", file.name)
        files = {test.path for test in self._collect(self.suite)}
        for node, _, _ in self.troubles:
            for file in node.path.rglob("*.py") if node.path.is_dir() else [node.path]:
                if self.suite in file.parents and file.name not in ("conftest.py", "__init__.py"):
                    text = os.fsencode(file.relative_to(self.suite.parent)) + file.read_bytes()
                    files.update([file] if re.search(b"(?i)bench", text) else [])
        return sorted(files)

    def tests_in(self, file: Path) -> list[Any]:
        tests = self._collect(file)
        skipped = self._check()
        if skipped and not tests:
            raise SkipNotImplemented(skipped)
        return tests

    def run(self, test: Any) -> str:
        """Returns why it was skipped, if it was."""
        self.troubles = []
        if not _has_fixture(test):
            self._time_the_whole(test)
        test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
        return self._check()

    def _collect(self, path: Path) -> list[Any]:
        try:
            selected = set(self.session.perform_collect([str(path)]))
        except pytest.UsageError:  # "found no collectors"
            if not self.troubles:
                raise
            return []
        # In the order of their definition, whatever plugin has shuffled them.
        return [test for test in self.collected if test in selected and _is_benchmark(test)]

    def _check(self) -> str:
        for _, report, cause in self.troubles:
            if report.failed:
                print(report.longreprtext, file=sys.stderr)
                raise PytestFailed(cause)
        return self.troubles[0][2] if self.troubles else ""

    def _time_the_whole(self, test: Any) -> None:
        """What a marker without the fixture asks for."""
        function, runtest = test.obj, test.runtest
        if type(test) is pytest.Function and not inspect.iscoroutinefunction(function):

            @functools.wraps(function)
            def measured(**fixtures: Any) -> None:
                self.measure(function, kwargs=fixtures)

            test.obj = measured
        else:  # a plugin or unittest calls it
            test.runtest = lambda: self.measure(runtest)

    def pytest_addoption(self, parser: Any) -> None:
        for name in ("faulthandler_timeout", "faulthandler_exit_on_timeout"):
            parser.addini(name, "has no effect here")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_parse(self) -> Iterator[None]:
        outcome: Any = yield
        if outcome.excinfo:
            self.start_failure = _cause(outcome.excinfo[1])
        else:
            vars(outcome.get_result().option).update(_OVERRULED)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts tracing here
        yield

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """The engine has its own timeout, and a case spends half its time stopped."""
        return True

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.start_failure = _cause(excinfo.value)

    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        self.session = session
        _take_over_fixtures(self.measure)
        self.when_ready()

    def pytest_itemcollected(self, item: Any) -> None:
        self.collected.append(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        self._note(collector, report, getattr(report, "call", None))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        self._note(item, outcome.get_result(), call)

    def _note(self, node: Any, report: Any, call: Any) -> None:
        if not report.passed:
            cause = _cause(call.excinfo.value) if call and call.excinfo else report.longreprtext
            self.troubles.append((node, report, cause))


def _cause(error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):
        return f"fixture {error.argname!r} not found: is its plugin among the `pytest` requirements?"
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        return _cause(error.__cause__)
    if isinstance(error, pytest.skip.Exception):
        return str(error)
    if isinstance(error, pytest.UsageError):
        return str(error).rpartition(": error: ")[2].partition("\n")[0]
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def _has_fixture(test: Any) -> bool:
    return any(name in test.fixturenames for name in _FIXTURES)


def _is_benchmark(test: Any) -> bool:
    return isinstance(test, pytest.Function) and (
        _has_fixture(test) or any(map(test.get_closest_marker, _MARKERS))
    )


def _take_over_fixtures(measure: Measure) -> None:
    """The fixtures stay the plugins' own, with all else that they offer. Only their loops are replaced."""

    def timed(fixture: Any, *arguments: Any, **options: Any) -> Any:
        result, seconds = measure(*arguments, **options)
        if hasattr(fixture, "_make_stats"):  # a test may read pytest-benchmark's `stats` afterwards
            fixture._make_stats(1).update(seconds)
        return result

    def call(fixture: Any, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        return timed(fixture, target, args, kwargs)

    def pedantic(
        fixture: Any,
        target: Any,
        args: Any = (),
        kwargs: Any = None,
        setup: Any = None,
        teardown: Any = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        calls = iterations if rounds + warmup_rounds == 1 else None
        return timed(fixture, target, args, kwargs, setup, teardown, calls)

    for module, names in (
        ("pytest_benchmark.fixture", ("_raw", "_raw_pedantic")),
        ("pytest_codspeed.plugin", ("__call__", "pedantic")),
    ):
        for name, method in zip(names, (call, pedantic)) if module in sys.modules else ():
            setattr(sys.modules[module].BenchmarkFixture, name, method)
