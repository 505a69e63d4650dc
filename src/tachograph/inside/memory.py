"""The peak memory that one call adds, without what imports and set-up took."""

from __future__ import annotations

import ctypes
import gc
import tracemalloc
from pathlib import Path
from typing import Callable

from . import device
from .runner_api import get_maxrss


def added_peak(call: Callable[[], object]) -> int:
    """Bytes of device memory if the call allocates any through torch or cupy, else of host memory."""
    gc.collect()
    with device.counting_memory() as on_device:
        on_host = _exact(call) if _reset_high_water_mark() else _lower_bound(call)
        return on_device() or on_host


def _reset_high_water_mark() -> bool:
    try:
        with open("/proc/self/clear_refs", "w") as file:
            # Freed memory that is still resident would be reused unseen, so return it to the system first.
            getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
            file.write("5")
    except OSError:
        return False
    return True


def _exact(call: Callable[[], object]) -> int:
    start = _status("VmRSS")
    call()
    return max(0, _status("VmHWM") - start)


def _status(field: str) -> int:
    text = Path("/proc/self/status").read_bytes()
    return int(text.partition(b"\n" + field.encode() + b":")[2].split()[0]) * 1024


def _lower_bound(call: Callable[[], object]) -> int:
    """Where the mark cannot be reset: how far it rose, or the peak that Python and numpy report if higher."""
    start = get_maxrss()
    tracemalloc.start()
    try:
        call()
        risen = get_maxrss() - start - tracemalloc.get_tracemalloc_memory()
        return max(risen, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
