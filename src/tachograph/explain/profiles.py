"""Find where each side of a case spends its time, or holds its memory."""

import contextlib
import itertools
import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tachograph import inside
from tachograph.engine.engine import Engine
from tachograph.engine.processes import WorkerFailed
from tachograph.engine.rounds import Group, Round, Side
from tachograph.engine.visits import Visitor
from tachograph.explain import gains
from tachograph.explain.gains import Profile
from tachograph.explain.places import Frame, Places, Stack
from tachograph.explain.sampler import NotExplained, sampling
from tachograph.model import SIDES, Case, CaseId, Explanation

_INSIDE = f"{Path(inside.__file__).parent}{os.sep}"
_TIMED = {"_first_call", "_calls", "_awaited_calls"}  # the stopwatch's methods that make the timed calls
_VISIT_SECONDS, _MOST_SECONDS = 0.25, 10.0  # of sampling, for one side and for a case
_PRECISION = 1 / 16  # of the change: the standard error to reach
_TRACING_SLOWS = 10


def can_explain(case: Case) -> bool:
    return case.is_timed or case.benchmark.kind == "peakmem"


def explain(
    engine: Engine, base: Side, head: Side, changes: Sequence[tuple[Case, float, float]], effort: float = 1
) -> dict[CaseId, Explanation]:
    """`changes` has each case with its measured values at base and head."""
    if not changes:
        return {}
    values = {case.id: own for case, *own in changes}
    old, new = base.tree(), head.tree()
    places = Places(old, new), Places(new, old)

    def explain_one(visitor: Visitor, round_: Round) -> Explanation:
        case, (before, after) = visitor.case, values[visitor.case.id]
        sides = [Profile(own) for own in places]
        try:
            if case.is_timed:
                sides[0].seconds, sides[1].seconds = before, after
                _sample(visitor, round_, sides, _PRECISION * abs(after - before), _MOST_SECONDS * effort)
            else:
                _trace_allocations(visitor, round_, sides)
        except (NotExplained, WorkerFailed) as error:
            cause = error.failure.cause if isinstance(error, WorkerFailed) else error
            return Explanation(note=f"No profile: {cause}.")
        found = gains.gains(sides[0], sides[1], after - before)
        why = (
            "no function stands out from the noise"
            if case.is_timed
            else "tracemalloc does not see the memory"
        )
        return Explanation(found, gains.boxes(*sides), "" if found else f"No line is named: {why}.")

    return engine.inspect(base, head, [case for case, *_ in changes], "Profiling", explain_one)


def _sample(visitor: Visitor, round_: Round, sides: Sequence[Profile], error: float, seconds: float) -> None:
    """In fresh processes each time, until the largest gain is known to that error."""
    end = time.monotonic() + seconds
    for visit in itertools.count():
        with _opened(visitor, round_, visit) as (group, demands):
            is_cold = any(demand["first_calls"] for demand in demands)
            for side, profile in enumerate(sides):
                worker = group.workers[side]
                worker.resume()
                if not visit:  # profiling leaves the code slower, so these processes do nothing else
                    rows = worker.ask("count_calls", _TRACING_SLOWS * visitor.timeout, warm=not is_cold)
                    profile.calls = {(Frame(*caller), Frame(*callee)): n for caller, callee, n in rows}
                else:
                    worker.ask("let_sample", visitor.timeout, pid=os.getpid(), warm=not is_cold)
                    with sampling(worker.pid) as stacks:
                        worker.ask("keep_calling", visitor.timeout, seconds=0 if is_cold else _VISIT_SECONDS)
                    profile.weights.update(_in_call(stack) for stack in stacks if _is_timed(stack))
                worker.pause()
        if visit > 1 and (gains.largest_error(*sides) < error or time.monotonic() > end):
            return


def _trace_allocations(visitor: Visitor, round_: Round, sides: Sequence[Profile]) -> None:
    """One call finds the peak, and another in a fresh process stops there to look."""
    replies: dict[int, Any] = {side: {"peak": math.inf} for side in SIDES}
    for _ in range(2):
        with _opened(visitor, round_, 0) as (group, _):
            for side in SIDES:
                timeout, peak = _TRACING_SLOWS * visitor.timeout, replies[side]["peak"]
                replies[side] = group.ask_alone(side, "allocations", timeout, peak=peak)
    for side, profile in enumerate(sides):
        if replies[side]["stacks"] is None:
            raise NotExplained("its peak differs from call to call")
        for frames, size in replies[side]["stacks"]:
            profile.weights[_in_call(tuple(Frame(*frame) for frame in frames))] += size


@contextlib.contextmanager
def _opened(visitor: Visitor, round_: Round, seed: int) -> Iterator[tuple[Group, list[Any]]]:
    """Both sides, paused."""
    with visitor.opened(round_, SIDES, seed) as (group, demands):
        if not group.failures:
            group.pause()
            yield group, demands
    if group.failures:
        raise WorkerFailed(next(iter(group.failures.values())))


def _is_timed(stack: Stack) -> bool:
    return any(frame.path.startswith(_INSIDE) and frame.name.rpartition(".")[2] in _TIMED for frame in stack)


def _in_call(stack: Stack) -> Stack:
    """What lies under our own frames."""
    return stack[max((i + 1 for i, f in enumerate(stack) if f.path.startswith(_INSIDE)), default=0) :]
