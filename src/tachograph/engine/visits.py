"""One visit to one case: a fresh process for each commit, and one figure for their difference."""

import itertools
import math
import os
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tachograph.engine.cases import Case, Settings
from tachograph.engine.processes import Failure
from tachograph.engine.rounds import BASE, HEAD, SIDES, Group, Round
from tachograph.inside import scheduler
from tachograph.stats.decision import middle, spread

_BATCH_SECONDS = 50e-6  # calls are timed in batches of about this length
_TURN_SECONDS = 250e-6
_THREADED_TURN_SECONDS = 4e-3  # threads take a while to spread over the cores after a pause
_OBSERVED_SECONDS = 12e-3  # the kernel counts other threads' time only every few ms
_SHORTEST, _LONGEST = 0.008, 0.05  # seconds of turns in a visit; after that, new processes tell more


@dataclass(frozen=True)
class Plan:
    """How to time a case. Both commits are treated alike."""

    batch: int  # calls timed together, or 0 to set up before each call
    timings: int  # in a turn; were it a length of time, the faster side would get warmer caches too
    call: float  # seconds
    threaded: bool


@dataclass
class Visit:
    failures: dict[int, Failure] = field(default_factory=dict)
    values: dict[int, float] = field(default_factory=dict)
    difference: float = math.nan  # head - base; for times, of their logarithms
    mean_difference: float = math.nan  # the same from the mean time of all calls, not the typical one
    output: str = ""


class Visitor:
    """Makes the visits to one case, and remembers what they have shown about how to measure it."""

    def __init__(self, case: Case, settings: Settings, caches: dict[Any, Path], rng: random.Random) -> None:
        self.case, self._attributes, self._caches, self._rng = case, settings.attributes, caches, rng
        self.plan: Plan | None = None
        self.share_imports = settings.share_imports
        self.together = True
        self._failures_together = 0
        self._origin_checked = False
        self._orders: list[Sequence[int]] = []

    @property
    def is_threaded(self) -> bool:
        return self.plan is not None and self.plan.threaded

    def visit(self, round_: Round) -> Visit:
        # The side that goes first gets other pages of memory, so each does once in every two visits.
        self._orders = self._orders or self._rng.sample([SIDES, SIDES[::-1]], 2)
        order, seed = self._orders.pop(), self._rng.getrandbits(32)
        visit = Visit()
        turns: list[tuple[int, dict[str, Any]]] = []
        for sides in [order] if self.together else [[side] for side in order]:
            with self._opened(round_, sides, seed) as group:
                if self.case.kind == "time":
                    turns += self._time(group)
                else:
                    group.pause()
                    visit.values |= {
                        side: group.ask_alone(side, "value", self.case.timeout) for side in sides
                    }
                visit.output = group.workers[HEAD].output() if HEAD in group.workers else visit.output
            visit.failures |= group.failures
        for side in SIDES:
            if own := [turn["typical"] for s, turn in turns if s == side]:
                visit.values[side] = statistics.median(own)
        for side in visit.failures:
            visit.values.pop(side, None)
        if not visit.failures:
            self._origin_checked = True
            if turns:
                base, head = (statistics.fmean(t["mean"] for s, t in turns if s == side) for side in SIDES)
                visit.mean_difference = math.log(head / base)
                apart = math.log(visit.values[HEAD] / visit.values[BASE])
                visit.difference = middle(_steps(turns)) if self.together else apart
            else:
                visit.difference = visit.values[HEAD] - visit.values[BASE]
        self._adapt(visit)
        return visit

    def _adapt(self, visit: Visit) -> None:
        """After a failure, rule out our own doing: the fork, or both commits holding one port or file."""
        if any(failure.kind in ("crash", "timeout") for failure in visit.failures.values()):
            self.share_imports = False
        if not self.together and self._failures_together < 2:
            self.plan = None  # made on one side alone
        self._failures_together += self.together and bool(visit.failures)
        self.together = not visit.failures and self._failures_together < 2

    def profile(self, round_: Round, seconds: float = 0.5) -> dict[str, float]:
        """The functions that take longer at head, with the seconds per call that each gained."""
        assert self.plan is not None
        calls = max(1, min(10_000, int(seconds / 20 / self.plan.call)))
        gains: dict[str, list[float]] = {}
        with self._opened(round_, SIDES, 0) as group:
            group.ask("warm_up", self.case.timeout, batch=self.plan.batch)
            group.pause()
            for _ in _until(seconds, at_least=3):
                base, head = (
                    group.ask_alone(side, "profile", self.case.timeout, calls=calls, batch=self.plan.batch)
                    or {}
                    for side in SIDES
                )
                for name, spent in head.items():
                    gains.setdefault(name, []).append(spent - base.get(name, 0))
        typical = {name: statistics.median(gain) for name, gain in gains.items()}
        largest = sorted(typical.items(), key=lambda item: -item[1])[:5]
        return {
            name: gain for name, gain in largest if gain > 0.05 * largest[0][1] > 0 and not group.failures
        }

    @contextmanager
    def _opened(self, round_: Round, sides: Sequence[int], seed: int) -> Iterator[Group]:
        case = self.case
        folders, failures = self._folders(round_, sides)
        with round_.processes(
            case.module, [s for s in sides if s not in failures], self.share_imports
        ) as group:
            group.failures |= failures
            each = [{"folder": str(folders.get(side))} for side in SIDES]
            group.ask(
                "open",
                case.timeout,
                each,
                name=case.name,
                params=case.params,
                seed=seed,
                attributes=self._attributes,
            )
            yield group
            group.resume()
            group.ask("close", case.timeout, check_origin=not self._origin_checked)
        if case.cache_key is None:
            round_.stage.clear("work")

    def _folders(self, round_: Round, sides: Sequence[int]) -> tuple[dict[int, Path], dict[int, Failure]]:
        """Where each side runs: an empty folder, or the one in which its `setup_cache` ran."""
        case, stage = self.case, round_.stage
        if case.cache_key is None:
            return {side: stage.folder(side, "work") for side in sides}, {}
        failures: dict[int, Failure] = {}
        for side in sides:  # in turn, since they may fill one download cache
            if (case.cache_key, side) not in self._caches:
                folder = stage.folder(side, f"cache-{self._rng.getrandbits(32):08x}")
                with round_.processes(case.module, [side], self.share_imports) as group:
                    group.ask("setup_cache", case.cache_timeout, name=case.name, folder=str(folder))
                failures |= group.failures
                if not group.failures:
                    self._caches[case.cache_key, side] = folder
        return {side: self._caches[case.cache_key, side] for side in sides if side not in failures}, failures

    def _time(self, group: Group) -> list[tuple[int, dict[str, Any]]]:
        """Each turn's side and timings, in order."""
        timeout, sides = self.case.timeout, list(group.workers)
        batch = self.plan.batch if self.plan else 0
        if self.plan and not self.plan.threaded:
            group.ask("warm_up", timeout, batch=batch)
            group.pause()
        else:  # two thread pools would spin against each other
            group.pause()
            for side in sides:
                group.ask_alone(side, "warm_up", timeout, batch=batch)
        plan = self.plan or self._calibrate(group)
        if plan is None:
            return []
        core = None if plan.threaded else self._rng.choice(sorted(os.sched_getaffinity(0)))
        request = {"timings": plan.timings, "batch": plan.batch, "core": core}
        sides, turns, start = list(group.workers), [], time.perf_counter()
        # On the same core as the workers, this process never leaves it idle, nor competes with them.
        with scheduler.on_core(core):
            for count in itertools.count(1):
                turns += [(side, group.ask_alone(side, "turn", timeout, **request)) for side in sides]
                if len(group.workers) < len(sides):
                    return []
                spent = time.perf_counter() - start
                if spent > _LONGEST or (spent > _SHORTEST and count % 4 == 0 and self._is_precise(turns)):
                    break
        return turns

    def _is_precise(self, turns: Sequence[tuple[int, dict[str, Any]]]) -> bool:
        steps = _steps(turns)  # each turn is in two of them
        return not steps or spread(steps) / (len(steps) / 2) ** 0.5 < self.case.threshold / 3

    def _calibrate(self, group: Group) -> Plan | None:
        def ask(action: str, **arguments: Any) -> list[Any]:
            replies = [
                group.ask_alone(side, action, self.case.timeout, **arguments) for side in [*group.workers]
            ]
            return [reply for reply in replies if reply is not None]

        can_batch = all(ask("can_batch")) and self.together  # a verdict on one side says nothing of the other
        turns = ask("observe", seconds=_OBSERVED_SECONDS, batch=int(can_batch))
        if not turns:
            return None
        call, cost, threaded = (max(turn[key] for turn in turns) for key in ("call", "cost", "threaded"))
        batch = max(1, round(_BATCH_SECONDS / call)) if can_batch else 0
        length = _THREADED_TURN_SECONDS if threaded else _TURN_SECONDS
        least = 2 if cost < 4 * length else 1  # the first call after a pause is slow
        plan = Plan(batch, max(least, round(length / cost / (batch or 1))), call, threaded)
        if len(turns) == 2 or not self.together:
            self.plan = plan
        return plan


def _steps(turns: Sequence[tuple[int, dict[str, Any]]]) -> list[float]:
    """log(head ÷ base) for each two neighbouring turns, which met the machine in much the same state."""
    return [
        math.log(second["typical"] / first["typical"]) * (1 if side == HEAD else -1)
        for (previous, first), (side, second) in itertools.pairwise(turns)
        if side != previous
    ]


def _until(seconds: float, at_least: int = 1) -> Iterator[None]:
    end = time.perf_counter() + seconds
    for count in itertools.count():
        if count >= at_least and time.perf_counter() >= end:
            return
        yield
