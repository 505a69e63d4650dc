"""Time one case, a short turn at a time."""

from __future__ import annotations

import cProfile
import functools
import gc
import itertools
import os
import pstats
import sys
import time
from typing import Any

from asv_runner.benchmarks.timeraw import TimerawBenchmark

from . import device, purity, runner_api, scheduler
from .runner_api import attribute

_SHORT = 30e-6  # seconds; reading the scheduler around a shorter call would disturb it


class Stopwatch:
    """Times a case that is already set up.

    As in asv, the garbage collector is off during a call, and set-up runs again before each. `batch` is 0 for
    that, or else the number of calls to time together, all on the first set-up.
    """

    def __init__(self, benchmark: Any, setup_seconds: float) -> None:
        self.benchmark, self.setup_seconds = benchmark, setup_seconds
        self.raw = isinstance(benchmark, TimerawBenchmark)
        self.call = functools.partial(benchmark.func, *runner_api.arguments(benchmark))
        self.clock = time.perf_counter if self.raw else device.waiting(benchmark.timer)
        self.plain_clock = self.clock is time.perf_counter and not self.raw
        self.needs_setup = runner_api.has_setup(benchmark) and attribute(benchmark, "setup_once") is not True
        self.meter = scheduler.Meter()
        self.used = False
        self.latest = float("inf")

    def warm_up(self, batch: int) -> None:
        self._repeat_for(self.benchmark.warmup_time, batch)

    def turn(self, timings: int, batch: int, core: int | None = None) -> dict[str, float]:
        """Seconds per call over a number of timings. On a given core, waits for that core are left out."""
        times = []
        with scheduler.on_core(core):
            for _ in range(timings):
                self._refresh(batch)
                self._time(batch or 1, less_waits=core is not None and self.plain_clock)
                times.append(self.latest)
        return {"typical": sorted(times)[(timings - 1) // 4], "mean": sum(times) / timings}

    def observe(self, seconds: float, batch: int) -> dict[str, Any]:
        """A call's time without and with its set-up, and whether it uses threads."""
        start, before = time.perf_counter(), self.meter.read()
        times = self._repeat_for(seconds, batch)
        spent = self.meter.read().since(before)
        return {
            "call": min(times),
            "cost": min(times) if batch else (time.perf_counter() - start) / len(times),
            "threaded": self.raw or spent.others > 0.05 * spent.cpu or not scheduler.AVAILABLE,
        }

    def _repeat_for(self, seconds: float, batch: int) -> list[float]:
        end, times = time.perf_counter() + seconds, [self.turn(1, batch)["typical"]]
        while time.perf_counter() < end:
            times.append(self.turn(1, batch)["typical"])
        return times

    def can_batch(self) -> bool:
        """True if set-up need not be repeated. When it is cheap, or in any doubt, it is."""
        if not self.needs_setup:
            return True
        if self.raw or self.benchmark.number:  # `number` is asv's way to say that a call spoils its set-up
            return False
        if self.setup_seconds < max(self.latest / 2, 20e-6):
            return False
        try:
            return self._leaves_no_trace()
        except Exception:  # such as a file that set-up makes and the call removes
            return False

    def _leaves_no_trace(self) -> bool:
        self._refresh(batch=0)
        before, work = self._state(), purity.count_calls(self.call)
        if before is None or self._state() != before or purity.count_calls(self.call) != work:
            return False
        # State that is out of Python's sight shows only in the time. Cold caches explain a smaller gap.
        first = later = float("inf")
        for _ in range(3):
            first = min(first, self.turn(1, batch=0)["typical"])
            later = min(later, self.turn(1, batch=1)["typical"])
            if first < 3 * later + _SHORT and later < 1.5 * first + _SHORT:
                return True
        return False

    def profile(self, calls: int, batch: int) -> dict[str, float]:
        """Seconds per call spent in each function itself."""
        profiler = cProfile.Profile()
        for _ in range(calls):
            self._refresh(batch)
            profiler.runcall(self.call)
        totals: dict[str, float] = {}
        for (file, _, name), row in vars(pstats.Stats(profiler))["stats"].items():
            where = file.rpartition("site-packages/")[2] if sys.prefix in file else os.path.basename(file)
            key = name if file == "~" else f"{name} ({where})"
            totals[key] = totals.get(key, 0) + row[2] / calls
        return totals

    def _state(self) -> int | None:
        instance, module = runner_api.owners(self.benchmark)
        shared = [purity.data_in(owner) for owner in (module, *type(instance).__mro__)]
        return purity.fingerprint(getattr(instance, "__dict__", None), self.call.args, shared)

    def _refresh(self, batch: int) -> None:
        if self.used and self.needs_setup and not batch:
            start = time.perf_counter()
            self.benchmark.do_teardown()
            self.benchmark.do_setup()
            self.setup_seconds = time.perf_counter() - start
        self.used = True

    def _time(self, calls: int, less_waits: bool) -> None:
        """Set `latest` to the seconds per call."""
        if self.raw:
            number = self.benchmark.number or 1
            self.latest = runner_api.raw_timer(self.benchmark)(number) / number
            return
        call, clock, turns = self.call, self.clock, itertools.repeat(None, calls)
        collecting = gc.isenabled()
        gc.disable()
        try:
            before = self.meter.read() if less_waits and self.latest * calls > _SHORT else None
            start = clock()
            for _ in turns:
                call()
            elapsed = clock() - start
            spent = before and self.meter.read().since(before)
        finally:
            if collecting:
                gc.enable()
        # If the call started threads after all, it may have waited for those.
        if spent and spent.others < 0.05 * spent.cpu + 10e-6 and spent.lost < elapsed:
            elapsed -= spent.lost
        self.latest = max(elapsed / calls, 1e-10)
