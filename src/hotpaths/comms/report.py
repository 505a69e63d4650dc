"""The report: gathered from rows, printed as they come, and saved as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hotpaths.comms import grid as grids

Row = dict[str, Any]

_TIMES = {"mean_us": "mean µs", "std_us": "std dev", "sem_us": "std err", "min_us": "min", "max_us": "max"}
_COLUMNS = {  # key: heading, width and format
    "side": ("L", 3, ""),
    "dir": ("dir", 3, ""),
    "bytes": ("bytes", 13, ","),
    "shm": ("shm", 7, ""),
    **{key: (heading, 10, ".3f") for key, heading in _TIMES.items()},
    "gib_per_s": ("GiB/s", 7, ".3f"),
    "samples": ("samples", 7, ""),
    "slowest_rank": ("rank", 4, ""),
}
_TITLES = {
    "latency": "Latency of an exchange, on the slowest rank",
    "bandwidth": "Bandwidth of a node, both ways, on the slowest rank",
    "pingpong": "Ping-pong between the first and last ranks, one way",
}


def empty() -> Row:
    return {"version": 1, "latency": [], "bandwidth": [], "pingpong": None, "pingpong_large": None}


def add(report: Row, key: str, row: Row) -> None:
    if key == "job":
        report.update(row)
    elif isinstance(report[key], list):
        report[key].append(row)
    else:
        report[key] = row


def lines(report: Row, key: str, row: Row) -> Iterator[str]:
    """What to print for a row that is about to be added to `report`."""
    if key == "job":
        nodes = f"{row['nodes']} node{'s' * (row['nodes'] > 1)}"
        yield f"{row['ranks']} ranks on {nodes}, grid {grids.spell(row['grid'])}, {row['mpi']}"
        return
    columns = {name: column for name, column in _COLUMNS.items() if name in row}
    if key in _TITLES and not report[key]:
        yield f"\n{_TITLES[key]}"
        yield " ".join(f"{heading:>{width}}" for heading, width, _ in columns.values())
    yield " ".join(f"{row[name]:>{width}{style}}" for name, (_, width, style) in columns.items())


def write(path: Path, report: Row) -> None:
    path.write_text(json.dumps(report, indent=1, allow_nan=False) + "\n")
