"""Hold threaded cases back while other processes occupy the cores.

A single thread's wait for a core can be subtracted from its time. With several threads that would also hide
lost parallelism, so they are measured at a quiet moment, or in the end despite the noise.
"""

import math
import os
import time
from pathlib import Path

from tachograph.inside import scheduler


class WaitBudget:
    """A budget of seconds for waiting, and for repeating disturbed visits."""

    def __init__(self, seconds: float) -> None:
        self.left = seconds if scheduler.AVAILABLE else 0

    def is_busy(self) -> bool:
        """Call while the workers are idle. False once the budget is spent."""
        if self.left <= 0:
            return False
        spare = (os.cpu_count() or 1) - math.ceil(0.75 * len(os.sched_getaffinity(0)))
        for pause in (0, 0.001, 0.002):  # a worker or a kernel thread may be about to stop
            time.sleep(pause)
            if _runnable() - 1 <= spare:
                return False
        return True

    def wait(self) -> None:
        while self.is_busy():
            time.sleep(0.02)
            self.left -= 0.025


def _runnable() -> int:
    return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
