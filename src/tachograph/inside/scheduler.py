"""Tell time spent waiting for a core from time that the code itself spent, on Linux.

Sleeping, I/O and lost parallelism belong to the code, and stay in a sample. Only a wait for a core is noise.
"""

from __future__ import annotations

import contextlib
import os
import resource
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

AVAILABLE = sys.platform == "linux" and os.path.exists("/proc/self/schedstat")


class Reading(NamedTuple):
    queued: float  # seconds for which this thread was ready to run, but had no core
    sleeps: float
    others: float  # CPU seconds of other threads and of finished child processes
    cpu: float
    wall: float

    def since(self, start: Reading) -> Reading:
        return Reading(*(b - a for a, b in zip(start, self)))

    @property
    def lost(self) -> float:
        """A thread that never slept was kept from running whenever it did not run, by the hypervisor too."""
        return self.queued if self.sleeps else max(0.0, self.wall - self.cpu)


class Meter:
    def __init__(self) -> None:
        self._file = os.open("/proc/self/schedstat", os.O_RDONLY) if AVAILABLE else None

    def read(self) -> Reading:
        if self._file is None:
            return Reading(0, 0, 0, 0, 0)
        queued = int(os.pread(self._file, 100, 0).split()[1]) / 1e9
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        process, thread = time.process_time(), time.thread_time()
        others = process - thread + children.ru_utime + children.ru_stime
        return Reading(queued, sleeps, others, thread, time.perf_counter())


@contextlib.contextmanager
def on_core(core: int | None) -> Iterator[None]:
    """Keep this thread on one core."""
    if core is None or not AVAILABLE:
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
