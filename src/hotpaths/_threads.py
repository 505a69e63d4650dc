"""Split a loop over threads.

Plain Python threads around kernels that release the GIL: unlike numba's own pools, they are safe to use
from several threads at once, and after a fork.
"""

import contextlib
import ctypes
import functools
import operator
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any


def thread_count(threads: int | None) -> int:
    """Check a `threads` argument. None means every core that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for all cores; got {threads}")
    return threads


def blas_thread_count() -> int:
    """Every core that this process may use, or fewer if a variable holds numpy's BLAS to fewer."""
    return min(thread_count(None), _blas_limit())


@functools.cache
def _blas_limit() -> int:
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        value = os.environ.get(name, "").partition(",")[0].strip()
        if value.isdecimal() and int(value):
            return int(value)
    return os.cpu_count() or 1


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


def together(work: Callable[[], object], threads: int) -> None:
    """Call `work` on up to `threads` threads. It must take pieces of a shared job until none is left.

    This is for jobs too short for `split`: its threads sleep between jobs; a late one is not waited for.
    """
    helpers: list[Future[object]] = []
    try:
        with contextlib.suppress(RuntimeError):  # no more threads, as at exit: this one does it all
            helpers.extend(_pool(os.getpid()).submit(work) for _ in range(threads - 1))
        work()
    finally:
        _dismiss(helpers)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count(), "hotpaths")


def _dismiss(helpers: list[Future[object]]) -> None:
    """Hold back Ctrl-C until the other threads are out of arrays that the caller may then free."""
    try:
        for helper in helpers:
            if not helper.cancel():
                helper.exception()
    except KeyboardInterrupt:
        _dismiss(helpers)
        raise


def torch_parallel_for(tasks: int, function: int, argument: bytes) -> None:
    """Call the C function at `function` as (begin, end, argument), on ranges that cover range(tasks).

    It runs on torch's own threads, which spin between operations and would starve any others.
    """
    if _torch_parallel_for()(0, tasks, 1, function, argument):
        raise RuntimeError("torch could not run a parallel loop")


@functools.cache
def _torch_parallel_for() -> Any:
    import torch

    folder = Path(torch.__file__).parent / "lib"
    library = next(path for path in folder.glob("*torch_cpu.*") if path.suffix in (".so", ".dylib", ".dll"))
    function = ctypes.CDLL(str(library)).torch_parallel_for  # from torch's stable C interface
    function.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_void_p, ctypes.c_char_p]
    return function
