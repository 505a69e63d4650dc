"""Which lines hold the memory at a call's peak, as tracemalloc sees it."""

from __future__ import annotations

import gc
import sys
import tracemalloc
from types import FrameType
from typing import Any, Callable

from .frames import callers

_DEPTH = 40
_NEARLY, _SLACK = 0.998, 16_384  # a share of the peak, and bytes: no two calls have quite the same


def at_peak(call: Callable[[], object], peak: float) -> dict[str, Any]:
    """The call's peak, and the bytes of each stack once it came near the given one. None if it never did."""
    stacks: list[Any] | None = None
    running, line = sys._getframe(), 0

    def watch(frame: FrameType, event: str, _: object) -> Any:
        nonlocal stacks, running, line
        held, most = tracemalloc.get_traced_memory()
        if stacks is None and most >= _NEARLY * peak - _SLACK:
            sys.settrace(None)
            found = tracemalloc.take_snapshot()
            tracemalloc.stop()
            stacks = [
                ([(f.filename, f.lineno) for f in s.traceback], s.size) for s in found.statistics("traceback")
            ]
            # What the line that just ran has freed again is in no snapshot.
            frames = [(f.f_code.co_filename, line if f is running else f.f_lineno) for f in callers(running)]
            stacks.append((frames[:_DEPTH][::-1], most - held))
        running = frame.f_back if event == "return" and frame.f_back else frame
        line = running.f_lineno
        return watch

    gc.collect()
    tracemalloc.start(_DEPTH)
    sys.settrace(watch)
    try:
        call()
    finally:
        sys.settrace(None)
        reached = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return {"peak": reached, "stacks": stacks}
