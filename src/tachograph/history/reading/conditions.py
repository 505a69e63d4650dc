"""What differs between two runs apart from the commit: the environment, the hardware and the method."""

import re
from typing import Any

import numpy as np
from packaging.utils import canonicalize_name

from tachograph.asv_compat.runs import Run
from tachograph.history.reading.tracks import Track

_RUNS_EACH_SIDE = 5
_SAMPLE_SECONDS = 0.01  # asv's default


def conditions(run: Run, project: str, benchmark: str | None = None) -> dict[str, Any]:
    """The environment's `name`, its `declared` pins and machine fields, and what the run `recorded`."""
    record = run.record(benchmark)
    packages = record["packages"] if isinstance(record.get("packages"), dict) else {}
    recorded = {
        str(canonicalize_name(name)): str(version)
        for name, version in packages.items()
        if canonicalize_name(name) != canonicalize_name(project)
        and not re.search(rf"\+.*{re.escape(run.commit[:7])}", str(version))  # the project's, by another name
    }
    if recorded and record.get("cpu"):
        recorded["cpu"] = str(record["cpu"])
    declared = {
        key.removeprefix("pip+"): str(value) for key, value in run.params.items() if value is not None
    }
    return {"name": run.environment, "declared": declared, "recorded": recorded}


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Between two results of `conditions`, in words."""
    found = {}
    # Packages say more than pins, but only if both sides recorded them.
    for part in ("declared", "recorded") if old["recorded"] and new["recorded"] else ("declared",):
        for key in {**old[part], **new[part]}:
            if old[part].get(key) != new[part].get(key):
                found[canonicalize_name(key)] = _difference(key, old[part].get(key), new[part].get(key))
    return list(found.values()) or [f"{old['name']} → {new['name']}"] * (old["name"] != new["name"])


def _difference(key: str, old: str | None, new: str | None) -> str:
    if old is None or new is None:
        return " ".join(filter(None, (key, old or new, "added" if old is None else "removed")))
    return f"{key} {old or 'unpinned'} → {new or 'unpinned'}"


def method_change(
    track: Track, column: int, before: list[int], after: list[int], benchmark: dict[str, Any]
) -> str:
    """Such as "number 10 → 1", given the runs on each side of a step.

    Unless it is set, asv chooses `number` to fill a sample, so it follows any real step. That is no change.
    """
    sides = [before[-_RUNS_EACH_SIDE:], after[:_RUNS_EACH_SIDE]]
    calls = [
        {float(track.runs[i].calls[np.argmax(track.columns(track.runs[i]) == column)]) for i in side}
        for side in sides
    ]
    if any(len(own) != 1 or np.isnan(min(own)) for own in calls) or calls[0] == calls[1]:
        return ""
    (old,), (new,) = calls
    wanted = benchmark.get("sample_time")
    wanted = wanted if isinstance(wanted, int | float) and wanted > 0 else _SAMPLE_SECONDS

    def is_chosen(number: float, side: list[int]) -> bool:
        filled = number * np.median(track.values[side, column]) / wanted
        return bool(filled > 1 / 3 and (number == 1 or filled < 3))

    chosen = not benchmark.get("number") and is_chosen(old, sides[0]) and is_chosen(new, sides[1])
    return "" if chosen else f"number {old:.0f} → {new:.0f}"
