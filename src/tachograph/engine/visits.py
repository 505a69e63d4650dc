"""One visit to one case: a fresh process for each commit, and one figure for their difference."""

import itertools
import math
import os
import random
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from tachograph.engine.rounds import Group, Round
from tachograph.errors import TachographError
from tachograph.footprints.footprint import Footprint
from tachograph.inside import scheduler
from tachograph.model import BASE, HEAD, SIDES, Case, Failure
from tachograph.stats.decision import FEWEST_FOR_A_CHANGE, middle, spread

_BATCH_SECONDS = 50e-6  # calls are timed in batches of about this length
_TURN_SECONDS = 250e-6
_THREADED_TURN_SECONDS = 4e-3  # threads take a while to spread over the cores after a pause
_OBSERVED_SECONDS = 12e-3  # the kernel counts other threads' time only every few ms
_SHORTEST, _LONGEST = 0.008, 0.05  # seconds of turns in a visit; after that, new processes tell more
_BRIEF_TURN_SECONDS = 1e-3
_MOST_STRETCH = 3  # how much longer a visit may be if its time goes into set-up
_TRACED = 0.04  # seconds of calls in a trace, about as many as a visit makes
_TRACING_SLOWS = 4

Turn = tuple[int, dict[str, float]]  # a side, and its typical and mean seconds per call


@dataclass(frozen=True)
class Settings:
    """How the engine measures."""

    attributes: Mapping[str, Any] = field(default_factory=dict)  # in place of the benchmarks' own
    default_timeout: float = 60.0
    import_timeout: float = 600.0
    share_imports: bool = True
    effort: float = 1.0
    preload: Sequence[str] = ()  # libraries that are imported before the commits' processes part

    @classmethod
    def of(
        cls,
        conf: Any,
        attributes: Mapping[str, Any] | None = None,
        launch_method: str | None = None,
        effort: float = 1.0,
    ) -> Self:
        """Those of an asv configuration, less what is given here."""
        share = (launch_method or conf.launch_method) != "spawn"
        import_timeout = max(cls.import_timeout, conf.install_timeout)
        preload = getattr(conf, "preload", [])
        if not isinstance(preload, list) or not all(isinstance(name, str) and name for name in preload):
            raise TachographError('preload takes a list of modules, such as ["torch", "scipy.linalg"]')
        timeout = conf.default_benchmark_timeout
        return cls(attributes or {}, timeout, import_timeout, share, effort, preload if share else ())


@dataclass(frozen=True)
class TimingPlan:
    """How to time a case. Both commits are treated alike."""

    batch: int  # calls timed together
    timings: int  # in a turn; were it a length of time, the faster side would get warmer caches too
    call: float  # seconds
    stretch: float  # a call with its set-up ÷ the call
    threaded: bool
    less_waits: bool  # whether waits for a core can be told from the case's own time


class Cache(NamedTuple):
    """Where a `setup_cache` ran, and its footprint if it was traced."""

    folder: Path
    reply: Any


@dataclass
class Visit:
    failures: dict[int, Failure] = field(default_factory=dict)
    values: dict[int, float] = field(default_factory=dict)
    difference: float = math.nan  # head - base; for times, of their logarithms
    mean_difference: float = math.nan  # the same from the mean time of all calls, not the typical one
    output: str = ""


class Visitor:
    """Makes the visits to one case, and remembers what they have shown about how to measure it."""

    def __init__(self, case: Case, settings: Settings, caches: dict[Any, Cache], rng: random.Random) -> None:
        self.case, self._attributes, self._caches, self._rng = case, settings.attributes, caches, rng
        own = case.benchmark.fields
        self.timeout = self._attributes.get("timeout") or own.get("timeout") or settings.default_timeout
        self._plan: TimingPlan | None = None
        self._share_imports = settings.share_imports
        self._together = True
        self._failures_together = 0
        self._origin_checked = False
        self._orders: list[Sequence[int]] = []
        self._closed: dict[int, Any] = {}  # each side's reply to the latest `close`

    @property
    def is_threaded(self) -> bool:
        return self._plan is not None and self._plan.threaded

    def visit(self, round_: Round, is_brief: bool = False) -> Visit:
        """A brief visit can show only a large change."""
        # The side that goes first gets other pages of memory, so each does once in every two visits.
        self._orders = self._orders or self._rng.sample([SIDES, SIDES[::-1]], 2)
        order = [side for side in self._orders.pop() if side in round_.stage.sides]
        visit, seed = Visit(), self._rng.getrandbits(32)
        turns: list[Turn] = []
        for sides in [order] if self._together else [[side] for side in order]:
            with self.opened(round_, sides, seed) as (group, demands):
                if self.case.is_timed and is_brief:
                    turns += self._time_briefly(group, demands)
                elif self.case.is_timed:
                    turns += self._time(group, demands)
                else:
                    group.pause()
                    visit.values |= {side: group.ask_alone(side, "value", self.timeout) for side in sides}
                visit.output = group.workers[HEAD].output() if HEAD in group.workers else visit.output
            visit.failures |= group.failures
        for side in order:
            if own := [turn["typical"] for s, turn in turns if s == side]:
                visit.values[side] = statistics.median(own)
        for side in visit.failures:
            visit.values.pop(side, None)
        self._origin_checked |= not visit.failures
        if len(visit.values) == 2 and turns:
            base, head = (statistics.fmean(t["mean"] for s, t in turns if s == side) for side in SIDES)
            visit.mean_difference = math.log(head / base)
            apart = math.log(visit.values[HEAD] / visit.values[BASE])
            visit.difference = middle(_log_ratios(turns)) if self._together else apart
        elif len(visit.values) == 2:
            visit.difference = visit.mean_difference = visit.values[HEAD] - visit.values[BASE]
        self._adapt(visit)
        return visit

    def _adapt(self, visit: Visit) -> None:
        """After a failure, rule out our own doing: the fork, or both commits holding one port or file."""
        if any(failure.kind in ("crash", "timeout") for failure in visit.failures.values()):
            self._share_imports = False
        if not self._together and self._failures_together < 2:
            self._plan = None  # made on one side alone
        self._failures_together += self._together and bool(visit.failures)
        self._together = not visit.failures and self._failures_together < 2

    def trace(self, round_: Round) -> Footprint | None:
        """In a round of a traced stage. None if the case fails."""
        (side,) = round_.stage.sides
        with self.opened(round_, [side], self._rng.getrandbits(32)) as (group, demands):
            demand = next(iter(demands), None) or {"number": 0, "first_calls": False}
            calls = demand["number"] if demand["first_calls"] else demand["number"] // FEWEST_FOR_A_CHANGE
            request = {"seconds": _TRACED, "calls": max(1, calls), "is_first_timed": demand["first_calls"]}
            group.ask("trace", _TRACING_SLOWS * self.timeout, **request)
        if group.failures:
            return None
        cache = self._caches.get((self.case.benchmark.cache_key, side))
        return Footprint.from_json(self._closed[side]) | Footprint.from_json(cache.reply if cache else {})

    @contextmanager
    def opened(self, round_: Round, sides: Sequence[int], seed: int) -> Iterator[tuple[Group, list[Any]]]:
        """Processes in which the case is set up, and what each one's benchmark demands of a timing."""
        benchmark = self.case.benchmark
        folders, failures = self._folders(round_, sides)
        with round_.processes(benchmark.module, list(folders), self._share_imports) as group:
            group.failures |= failures
            demands = group.ask(
                "open",
                self.timeout,
                {side: {"folder": str(folder)} for side, folder in folders.items()},
                name=benchmark.name,
                params=self.case.params,
                seed=seed,
                attributes=self._attributes,
            )
            yield group, list(demands.values())
            group.resume()
            self._closed = group.ask("close", self.timeout, check_origin=not self._origin_checked)
        if benchmark.cache_key is None:
            round_.stage.clear("work")

    def _folders(self, round_: Round, sides: Sequence[int]) -> tuple[dict[int, Path], dict[int, Failure]]:
        """Where each side runs: an empty folder, or the one in which its `setup_cache` ran."""
        benchmark, stage = self.case.benchmark, round_.stage
        if (key := benchmark.cache_key) is None:
            return {side: stage.folder(side, "work") for side in sides}, {}
        failures: dict[int, Failure] = {}
        timeout = benchmark.fields.get("setup_cache_timeout") or self.timeout
        for side in sides:  # in turn, since they may fill one download cache
            if (key, side) not in self._caches:
                folder = stage.folder(side, f"cache-{self._rng.getrandbits(32):08x}")
                with round_.processes(benchmark.module, [side], self._share_imports) as group:
                    replies = group.ask("setup_cache", timeout, name=benchmark.name, folder=str(folder))
                failures |= group.failures
                if not group.failures:
                    self._caches[key, side] = Cache(folder, replies[side])
        return {side: self._caches[key, side].folder for side in sides if side not in failures}, failures

    def _time(self, group: Group, demands: Sequence[Any]) -> list[Turn]:
        """Each turn's side and timings, in order."""
        number = max((demand["number"] for demand in demands), default=0)
        if any(demand["first_calls"] for demand in demands):
            return self._time_first_calls(group, number or 1)
        self._warm_up(group, in_turn=not self._plan or self._plan.threaded)
        needs_setup = any(demand["needs_setup"] for demand in demands)
        plan = self._plan or self._calibrate(group, needs_setup)
        if plan is None:
            return []
        # No change is reported before as many calls have been timed as asv would time.
        fewest = number / FEWEST_FOR_A_CHANGE / plan.timings if needs_setup else 0
        longest = _LONGEST * min(plan.stretch, _MOST_STRETCH)
        core = None if plan.threaded else self._any_core()
        request = {"timings": plan.timings, "batch": plan.batch, "core": core, "less_waits": plan.less_waits}
        sides, turns, start = list(group.workers), [], time.perf_counter()
        # On the same core as the workers, this process never leaves it idle, nor competes with them.
        with scheduler.on_core(core):
            for count in itertools.count(1):
                turns += [(side, group.ask_alone(side, "turn", self.timeout, **request)) for side in sides]
                if len(group.workers) < len(sides):
                    return []
                spent = time.perf_counter() - start
                if count >= fewest and (
                    spent > longest or (spent > _SHORTEST and count % 4 == 0 and self._is_precise(turns))
                ):
                    break
        return turns

    def _time_briefly(self, group: Group, demands: Sequence[Any]) -> list[Turn]:
        """Without calibrating, and without repeating a costly set-up."""
        if any(demand["is_costly"] or demand["first_calls"] for demand in demands):
            return self._time_first_calls(group, 1)
        if self._warm_up(group, in_turn=any(demand["has_threads"] for demand in demands)):
            request = {"seconds": _THREADED_TURN_SECONDS, "core": None, "settle": _LONGEST}
        else:
            request = {"seconds": _BRIEF_TURN_SECONDS, "core": self._any_core()}
        sides, end = list(group.workers), time.perf_counter() + _SHORTEST
        turns: list[Turn] = []
        while sides and (not turns or time.perf_counter() < end):
            turns += [(side, group.ask_alone(side, "brief_turn", self.timeout, **request)) for side in sides]
            if len(group.workers) < len(sides):
                return []
        return turns

    def _any_core(self) -> int | None:
        return self._rng.choice(sorted(os.sched_getaffinity(0))) if scheduler.AVAILABLE else None

    def _time_first_calls(self, group: Group, calls: int) -> list[Turn]:
        """For a benchmark that asks for one sample and no warm-up, as one of a compiler or a cache does."""
        group.pause()
        replies = {
            side: group.ask_alone(side, "turn", self.timeout, timings=calls, batch=1)
            for side in list(group.workers)
        }
        return [(side, {**reply, "typical": reply["mean"]}) for side, reply in replies.items() if reply]

    def _warm_up(self, group: Group, in_turn: bool) -> bool:
        """Returns whether a side has threads. Two pools that warm up at once spin against each other."""
        replies = [] if in_turn else list(group.ask("warm_up", self.timeout).values())
        group.pause()
        replies += [group.ask_alone(side, "warm_up", self.timeout) for side in list(group.workers) if in_turn]
        return any(replies)

    def _is_precise(self, turns: Sequence[Turn]) -> bool:
        ratios = _log_ratios(turns)  # each turn is in two of them
        return not ratios or spread(ratios) / (len(ratios) / 2) ** 0.5 < self.case.threshold / 3

    def _calibrate(self, group: Group, needs_setup: bool) -> TimingPlan | None:
        replies = [
            group.ask_alone(side, "observe", self.timeout, seconds=_OBSERVED_SECONDS)
            for side in list(group.workers)
        ]
        if not (replies := [reply for reply in replies if reply]):
            return None
        call, cost, threaded, may_delegate = (
            max(reply[key] for reply in replies) for key in ("call", "cost", "threaded", "may_delegate")
        )
        batch = 1 if needs_setup else max(1, round(_BATCH_SECONDS / call))
        length = _THREADED_TURN_SECONDS if threaded else _TURN_SECONDS
        least = 2 if cost < 4 * length else 1  # the first call after a pause is slow
        timings = max(least, round(length / cost / batch))
        plan = TimingPlan(batch, timings, call, max(1, cost / call), threaded, not (threaded or may_delegate))
        if not group.failures:
            self._plan = plan
        return plan


def _log_ratios(turns: Sequence[Turn]) -> list[float]:
    """log(head ÷ base) for each two neighbouring turns, which met the machine in much the same state."""
    return [
        math.log(second["typical"] / first["typical"]) * (1 if side == HEAD else -1)
        for (previous, first), (side, second) in itertools.pairwise(turns)
        if side != previous
    ]
