"""Time one case, a short turn at a time."""

from __future__ import annotations

import cProfile
import ctypes
import functools
import gc
import inspect
import itertools
import pstats
import sys
import time
from typing import Any

from asv_runner.benchmarks.timeraw import TimerawBenchmark

from . import awaiting, device, runner_api, scheduler
from .runner_api import attribute

_PR_SET_PTRACER = 0x59616D61
_SAMPLED_BATCH = 1e-3  # seconds
_SHORT = 30e-6  # seconds; reading the scheduler around a shorter call would disturb it


def _summary(times: list[float]) -> dict[str, float]:
    return {"typical": sorted(times)[(len(times) - 1) // 4], "mean": sum(times) / len(times)}


class Stopwatch:
    """Times a case that is already set up.

    As in asv, the garbage collector is off during a call, and set-up runs again before each. Only a case with
    no set-up, or with `setup_once`, is timed in batches of several calls.
    """

    def __init__(self, benchmark: Any) -> None:
        self.benchmark = benchmark
        self.raw = isinstance(benchmark, TimerawBenchmark)
        self.call = functools.partial(benchmark.func, *runner_api.arguments(benchmark))
        self.clock = time.perf_counter if self.raw else device.waiting(benchmark.timer)
        self.plain_clock = self.clock is time.perf_counter and not self.raw
        self.needs_setup = runner_api.has_setup(benchmark) and attribute(benchmark, "setup_once") is not True
        self.is_async: bool | None = None  # the first call shows it
        self.used = False
        self.latest = float("inf")

    def demands(self) -> dict[str, Any]:
        """What the benchmark's attributes ask of whoever times it."""
        repeat, number = self.benchmark.repeat, 0 if self.raw else self.benchmark.number
        most = repeat[1] if isinstance(repeat, (tuple, list)) else repeat
        unwarmed = self.benchmark.warmup_time == 0 and (self.needs_setup or number > 0)
        return {
            "needs_setup": self.needs_setup,
            "number": number,
            "first_calls": unwarmed and most == 1,
            "has_threads": scheduler.has_threads(),
        }

    def warm_up(self) -> bool:
        """Returns whether the process now has other threads."""
        end = time.perf_counter() + self.benchmark.warmup_time
        self.turn(1, 1)
        while time.perf_counter() < end:
            self.turn(1, 1)
        return scheduler.has_threads()

    def turn(
        self, timings: int, batch: int, core: int | None = None, less_waits: bool = False
    ) -> dict[str, float]:
        """Seconds per call, over a number of timings of `batch` calls."""
        times = []
        with scheduler.on_core(core):
            for _ in range(timings):
                self._refresh()
                self._time(batch, less_waits and self.plain_clock)
                times.append(self.latest)
        return _summary(times)

    def brief_turn(self, seconds: float, core: int | None, settle: float = 0) -> dict[str, float]:
        """As `turn`, for a case that is not calibrated. A call shorter than `settle` first runs untimed."""
        if self.latest < settle:
            self.turn(1, 1, core)
        end = time.perf_counter() + seconds
        turns: list[float] = []
        while not turns or time.perf_counter() < end:
            batch = 1 if self.needs_setup else max(1, round(2 * _SHORT / self.latest))
            turns.append(self.turn(1, batch, core, less_waits=True)["mean"])
        return _summary(turns)

    def observe(self, seconds: float) -> dict[str, Any]:
        """A call's time without and with its set-up, and whether anything else works for it."""
        start, before = time.perf_counter(), scheduler.read()
        times: list[float] = []
        slept = 0
        while not times or time.perf_counter() < start + seconds:
            self._refresh()
            sleeps = scheduler.read().sleeps
            self._time(1, less_waits=False)
            slept += scheduler.read().sleeps > sleeps
            times.append(self.latest)
        spent = scheduler.read().since(before)
        unknown = self.raw or not scheduler.AVAILABLE
        return {
            "call": min(times),
            "cost": (time.perf_counter() - start) / len(times) if self.needs_setup else min(times),
            "threaded": unknown or spent.others > 0.05 * spent.cpu or scheduler.has_children(),
            # Another process that it wakes may take its core, and that time is the case's own.
            "may_delegate": unknown or 4 * slept >= len(times) or scheduler.has_connections(),
        }

    def count_calls(self, warm: bool) -> list[Any]:
        """For one call of the benchmark: each caller and callee, as file, line and name, with its count."""
        if self.raw:
            raise TypeError("a timeraw_ benchmark runs in a process of its own")
        if warm:
            self.warm_up()
        self._refresh()
        profiler = cProfile.Profile()
        profiler.runcall(awaiting.awaited(self.call))
        rows = vars(pstats.Stats(profiler))["stats"].items()
        return [(caller, callee, counts[0]) for callee, row in rows for caller, counts in row[4].items()]

    def let_sample(self, pid: int, warm: bool) -> None:
        """Let that process's children read this one, where Linux's Yama allows it only to ancestors."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(pid))
        if warm:
            self.warm_up()

    def keep_calling(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.turn(1, 1)
        while time.perf_counter() < end:
            self.turn(1, 1 if self.needs_setup else max(1, round(_SAMPLED_BATCH / self.latest)))

    def returned(self, folder: str) -> Any:
        """What the first call returns."""
        from .returned import converted

        return None if self.raw else converted(awaiting.awaited(self.call)(), folder)

    def _refresh(self) -> None:
        if self.used and self.needs_setup:
            self.benchmark.do_teardown()
            self.benchmark.do_setup()
        self.used = True

    def _time(self, calls: int, less_waits: bool) -> None:
        """Set `latest` to the seconds per call."""
        if self.raw:
            number = self.benchmark.number or 1
            self.latest = runner_api.raw_timer(self.benchmark)(number) / number
            return
        collecting = gc.isenabled()
        gc.disable()
        try:
            if self.is_async is None:
                elapsed, calls = self._first_call(), 1
            elif self.is_async:
                elapsed = awaiting.loop().run_until_complete(self._awaited_calls(calls))
            else:
                elapsed = self._calls(calls, less_waits and self.latest * calls > _SHORT)
        finally:
            if collecting:
                gc.enable()
        self.latest = max(elapsed / calls, 1e-10)

    def _first_call(self) -> float:
        start = self.clock()
        result = self.call()
        self.is_async = inspect.iscoroutine(result)
        if self.is_async:
            loop = awaiting.loop()
            start = self.clock()
            loop.run_until_complete(result)
        del result
        return self.clock() - start

    def _calls(self, calls: int, less_waits: bool) -> float:
        call, clock, turns = self.call, self.clock, itertools.repeat(None, calls)
        before = scheduler.read() if less_waits else None
        start = clock()
        for _ in turns:
            call()
        elapsed = clock() - start
        lost = scheduler.read().since(before).lost if before else 0
        return elapsed - lost if lost < elapsed else elapsed

    async def _awaited_calls(self, calls: int) -> float:
        """Inside the event loop, so that starting and stopping it is not timed."""
        call, clock, turns = self.call, self.clock, itertools.repeat(None, calls)
        start = clock()
        for _ in turns:
            await call()
        return clock() - start
