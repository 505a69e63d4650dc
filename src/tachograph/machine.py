"""What the machine is, and the state that it was in during a run."""

import contextlib
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import psutil
from asv.machine import Machine, MachineCollection
from asv.util import UserError, get_cpu_info


def register(name: str | None = None, file: str | None = None) -> dict[str, str]:
    """This machine's entry in asv's machine file, added without a question if it is missing."""
    entry = describe(name or Machine.get_unique_machine_name(), file)
    MachineCollection.save(entry["machine"], entry, file)
    return entry


def describe(name: str, file: str | None = None) -> dict[str, str]:
    """The entry under `name` in asv's machine file, or else what this machine reports."""
    with contextlib.suppress(UserError):
        return MachineCollection.load(name, file)
    return {**_reported(), "machine": name}


def _reported() -> dict[str, str]:
    """asv starts a new series when any field changes, so the kernel version is left to `context`."""
    ram = f"{psutil.virtual_memory().total / 2**30:.0f}GB"
    return {**Machine.get_defaults(), "os": platform.system(), "ram": ram}


def named_by_hardware(prefix: str, cores: int) -> dict[str, str]:
    """An entry that like machines share. `cores` is how many this process may use."""
    entry = {**_reported(), "machine": "", "num_cpu": str(cores)}
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
        if (gpus := subprocess.run(query, capture_output=True, text=True)).returncode == 0:
            entry["gpu"] = "; ".join(gpus.stdout.splitlines())
    # Arm reports no model name, and clouds give several generations the same one.
    models = re.findall(r"(?m)^(?:cpu family|model|CPU implementer|CPU part)\s*:.*", _read("/proc/cpuinfo"))
    digest = hashlib.sha256(json.dumps([entry, sorted(set(models)), _caches()], sort_keys=True).encode())
    words = re.findall(r"[a-z0-9]+", re.sub(r"\(\w+\)|@.*|processor|cpu", "", entry["cpu"].lower()))
    name = [prefix, *(words[:4] or [entry["arch"]]), f"{cores}c", digest.hexdigest()[:6]]
    return {**entry, "machine": "-".join(name)}


def host() -> str:
    """The same for all processes that share this machine, even in containers with their own host names."""
    return _read("/proc/sys/kernel/random/boot_id") or platform.node()


def _read(path: str) -> str:
    return Path(path).read_text() if Path(path).exists() else ""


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
