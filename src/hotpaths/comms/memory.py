"""Refuse a job that would not fit in memory, before the system kills something for it."""

import contextlib
import os
import re
from pathlib import Path

RANK_BYTES = 128 * 2**20  # an interpreter with numba and MPI loaded


def check(ranks: int, bytes_each: int) -> None:
    needed, free = ranks * bytes_each, free_bytes()
    if needed > free:
        raise ValueError(
            f"{ranks} ranks on one node need {needed / 2**30:.1f} GiB, and {free / 2**30:.1f} GiB is free: "
            "use fewer ranks, or smaller messages with --side"
        )


def free_bytes(root: Path = Path("/")) -> int:
    """The least of what the system and each enclosing cgroup (a container, a batch job) have left."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with contextlib.suppress(OSError, LookupError):
        limits.append(1024 * int(_field(root / "proc/meminfo", "MemAvailable:")))
    with contextlib.suppress(OSError, LookupError):
        group = Path(_field(root / "proc/self/cgroup", "0::/"))
        for name in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / name
            with contextlib.suppress(OSError, LookupError, ValueError):  # "max" is no limit
                used = int(_field(folder / "memory.stat", "anon "))
                limits.append(int((folder / "memory.max").read_text()) - used)
    return min(limits)


def _field(path: Path, key: str) -> str:
    return re.findall(rf"^{key} *(\S*)", path.read_text(), re.MULTILINE)[0]
