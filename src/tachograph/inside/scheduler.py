"""Tell time spent waiting for a core from time that the code itself spent, on Linux.

Sleeping, I/O and lost parallelism belong to the code, and stay in a sample. Only a wait for a core is noise.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

AVAILABLE = sys.platform == "linux" and os.path.exists("/proc/self/schedstat")
if sys.platform != "win32":  # there this module is imported, but nothing is measured
    import resource


class Counters(NamedTuple):
    sleeps: float  # how often this thread gave up its core
    others: float  # CPU seconds of other threads and of finished child processes
    cpu: float
    wall: float

    def since(self, start: Counters) -> Counters:
        return Counters(*(b - a for a, b in zip(start, self)))

    @property
    def lost(self) -> float:
        """Seconds for which the thread was kept from running, by the hypervisor too.

        Known only if it worked alone and never slept: else what ran meanwhile may have been its own work.
        """
        alone = not self.sleeps and self.others < 0.05 * self.cpu + 10e-6
        return max(0.0, self.wall - self.cpu) if alone else 0.0


def read() -> Counters:
    if not AVAILABLE:
        return Counters(0, 0, 0, 0)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    process, thread = time.process_time(), time.thread_time()
    others = process - thread + children.ru_utime + children.ru_stime
    return Counters(sleeps, others, thread, time.perf_counter())


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def has_threads() -> bool:
    """Whether other threads exist, native ones too, or may. A library starts its pool anew after a fork."""
    return sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1


def open_files() -> dict[int, int]:
    """The mode of each open descriptor, less standard input and output."""
    modes = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own
            if descriptor > 2:
                modes[descriptor] = os.fstat(descriptor).st_mode
    return modes


def has_connections() -> bool:
    """Whether a socket or pipe is open, besides the worker's own."""
    return sum(stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode) for mode in open_files().values()) > 1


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
