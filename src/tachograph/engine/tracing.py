"""Record the footprints of many cases. Nothing is timed, so two cases can run at once."""

import collections
import contextlib
import dataclasses
import os
import random
import threading
from collections.abc import Callable, Sequence

from tachograph.engine.interpreters import Interpreters
from tachograph.engine.rounds import Stage
from tachograph.engine.visits import Cache, Settings, Visitor
from tachograph.footprints.footprint import Footprint
from tachograph.model import BASE, HEAD, Case, CaseId

_ALONE_SECONDS = 1.0  # a shorter job would not repay a second set of imports


def trace(
    stage: Stage, cases: Sequence[Case], settings: Settings, progress: Callable[[int], None]
) -> dict[CaseId, Footprint]:
    """The footprint of each case that works at the stage's head.

    Two cases at once need no more memory than a comparison does. The second thread starts from the last
    module, so that most modules are imported once.
    """
    footprints: dict[CaseId, Footprint] = {}
    queue = collections.deque(sorted(cases, key=lambda case: case.benchmark.module))
    # One thread runs every `setup_cache`, since several may fill one download cache.
    cached = collections.deque(case for case in queue if case.benchmark.cache_key)
    queue = collections.deque(case for case in queue if not case.benchmark.cache_key)

    def work(slot: int, take: Callable[[], Case]) -> None:
        own, rng = dataclasses.replace(stage, sides={slot: stage.sides[HEAD]}), random.Random()
        caches: dict[object, Cache] = {}
        interpreters = Interpreters(rng, settings.preload)
        with contextlib.closing(interpreters), interpreters.new_round(own) as round_:
            while case := _next(take):
                if footprint := Visitor(case, settings, caches, rng).trace(round_):
                    footprints[case.id] = footprint
                progress(len(cases) - len(queue) - len(cached))
        own.clear()

    second = threading.Timer(_ALONE_SECONDS, lambda: work(BASE, queue.pop) if queue else None)
    second.daemon = True  # after an interrupt, the engine kills its processes
    if (os.cpu_count() or 1) > 1:
        second.start()
    try:
        work(HEAD, lambda: (cached or queue).popleft())
    finally:
        second.cancel()
        queue.clear()
    if second.is_alive():
        second.join()
    return footprints


def _next(take: Callable[[], Case]) -> Case | None:
    with contextlib.suppress(IndexError):
        return take()
    return None
