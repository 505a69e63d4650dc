"""Waiting for a CUDA device and counting its memory, through whichever of torch and cupy is imported."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, Callable


def waiting(clock: Callable[[], float]) -> Callable[[], float]:
    """`clock`, made to wait for queued device work before each reading. Without a device, `clock` itself."""
    torch, cupy = _with_device("torch"), _with_device("cupy")
    if not torch and not cupy:
        return clock

    def read() -> float:
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        if cupy:
            cupy.cuda.runtime.deviceSynchronize()
        return clock()

    return read


@contextlib.contextmanager
def counting_memory() -> Iterator[Callable[[], int]]:
    """Yield a function that gives the peak device memory allocated since the block began."""
    torch, cupy = _with_device("torch"), _with_device("cupy")
    start = 0
    if torch and torch.cuda.is_initialized():
        torch.cuda.reset_peak_memory_stats()
        start = torch.cuda.memory_allocated()
    counter = _cupy_counter(cupy) if cupy else None

    def peak() -> int:
        torch = _with_device("torch")  # the call may have been the first to import it
        by_torch = torch.cuda.max_memory_allocated() - start if torch and torch.cuda.is_initialized() else 0
        return by_torch + (counter.peak if counter else 0)

    with counter or contextlib.nullcontext():
        yield peak


def _with_device(name: str) -> Any:
    module = sys.modules.get(name)
    with contextlib.suppress(RuntimeError):  # cupy raises when the driver is missing or too old
        if module and module.cuda.is_available():
            return module
    return None


def _cupy_counter(cupy: Any) -> Any:
    class Counter(cupy.cuda.MemoryHook):
        """cupy's pool keeps no high-water mark, so follow each allocation."""

        name = "tachograph"
        held = peak = 0

        def malloc_postprocess(self, mem_size: int, **_: Any) -> None:
            self.held += mem_size
            self.peak = max(self.peak, self.held)

        def free_postprocess(self, mem_size: int, **_: Any) -> None:
            self.held -= mem_size

    return Counter()
