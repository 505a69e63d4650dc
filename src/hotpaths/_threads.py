"""Split a loop over threads.

Plain Python threads around kernels that release the GIL: unlike numba's own pools, they are safe to use
from several threads at once and leave nothing behind that a fork could break.
"""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument. None means every core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for all cores; got {threads}")
    return threads


def split(work: Callable[[slice], object], count: int, threads: int, grain: int) -> None:
    """Call `work` on slices that cover range(count), giving no thread fewer than `grain` items."""
    parts = min(threads, count // grain)
    if parts <= 1:
        work(slice(0, count))
        return
    first, *rest = (slice(count * i // parts, count * (i + 1) // parts) for i in range(parts))
    with ThreadPoolExecutor(len(rest)) as pool:
        others = pool.map(work, rest)
        work(first)
        list(others)
