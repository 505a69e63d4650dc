"""What the machine is, and the state that it was in during a run."""

import contextlib
import os
import platform
from pathlib import Path
from typing import Any

import psutil
from asv.machine import Machine, MachineCollection
from asv.util import UserError, get_cpu_info


def register(name: str | None = None, file: str | None = None) -> dict[str, str]:
    """This machine's entry in asv's machine file, added without a question if it is missing.

    asv starts a new series when any field changes, so the kernel version is left to `context`.
    """
    name = name or Machine.get_unique_machine_name()
    with contextlib.suppress(UserError):
        return MachineCollection.load(name, file)
    entry = {
        **Machine.get_defaults(),
        "machine": name,
        "os": platform.system(),
        "ram": f"{psutil.virtual_memory().total / 2**30:.0f}GB",
    }
    MachineCollection.save(name, entry, file)
    return entry


def context() -> dict[str, Any]:
    """Facts that help to explain a result. What cannot be read is None or empty."""
    frequency = None
    with contextlib.suppress(AttributeError, NotImplementedError, OSError):  # not on every platform
        frequency = getattr(psutil.cpu_freq(), "current", None) or None
    return {
        "cpu": get_cpu_info(),
        "cores": os.cpu_count(),
        "caches": _caches(),
        "frequency_mhz": frequency,
        "load": list(psutil.getloadavg()),
        "kernel": platform.release(),
    }


def _caches() -> dict[str, str]:
    caches = {}
    for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")):
        with contextlib.suppress(OSError):
            level, kind, size = ((folder / name).read_text().strip() for name in ("level", "type", "size"))
            caches[f"L{level} {kind.lower()}"] = size
    return caches
