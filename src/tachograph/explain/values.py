"""Whether the two sides of a timed case return the same value."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from tachograph.engine.engine import Engine
from tachograph.engine.rounds import Round, Side
from tachograph.engine.visits import Visitor
from tachograph.model import BASE, HEAD, SIDES, Case, CaseId
from tachograph.text import one_line

_ROUNDING = 16  # times the precision of an array's largest number, which any of its numbers may be off by
_CONVERTING_SLOWS = 4


class Check(NamedTuple):
    outcome: Literal["none", "equal", "differs", "unknown"]  # none: both return None
    text: str = ""  # where it differs, or why that is unknown


def check(
    engine: Engine, base: Side, head: Side, cases: Sequence[Case], tolerance: float | None
) -> dict[CaseId, Check]:
    def check_one(visitor: Visitor, round_: Round) -> Check:
        with tempfile.TemporaryDirectory(prefix="tachograph-") as folder:
            first = _returned(visitor, round_, SIDES, folder)
            if isinstance(first, Check):
                return first
            if not (found := difference(first[BASE], first[HEAD], tolerance)):
                return Check("none" if first[HEAD] is None else "equal")
            again = _returned(visitor, round_, [BASE], folder)
            if isinstance(again, Check):
                return again
            if difference(first[BASE], again[BASE], tolerance):
                return Check("unknown", "it differs between two runs of base")
            return Check("differs", found)

    return engine.inspect(base, head, cases, "Comparing returned values", check_one) if cases else {}


def _returned(visitor: Visitor, round_: Round, sides: Sequence[int], folder: str) -> dict[int, Any] | Check:
    """One side after the other, as they may need the same port or file."""
    values: dict[int, Any] = {}
    for side in sides:
        with visitor.opened(round_, [side], 0) as (group, _):
            values |= group.ask("returned", _CONVERTING_SLOWS * visitor.timeout, folder=folder)
        if group.failures:
            return Check("unknown", group.failures[side].cause)
    return values


def difference(base: Any, head: Any, tolerance: float | None = None) -> str | None:
    """The first place at which two values from `inside/returned.py` differ, in words.

    Floats may differ by a relative `tolerance`. Without one, the second half of their digits may.
    """
    return next(_differences(base, head, "value", tolerance), None)


def _differences(base: Any, head: Any, path: str, tolerance: float | None) -> Iterator[str]:
    old, new = _numbers(base), _numbers(head)
    if old is not None and new is not None:
        yield from _array_differences(old, new, path, tolerance)
    elif isinstance(base, list) and isinstance(head, list):
        if len(base) != len(head):
            yield f"{path} has {len(base)} items at base and {len(head)} at head"
        for i, pair in enumerate(zip(base, head, strict=False)):
            yield from _differences(*pair, f"{path}[{i}]", tolerance)
    elif all(isinstance(side, dict) and "parts" in side for side in (base, head)):
        parts, others = base["parts"], head["parts"]
        for key in {**parts, **others}:
            if key in parts and key in others:
                yield from _differences(parts[key], others[key], path + key, tolerance)
            else:
                yield f"{path}{one_line(key, 60)} is only at {'base' if key in parts else 'head'}"
    elif base != head:
        yield f"{path} is {_shown(base)} at base and {_shown(head)} at head"


def _numbers(value: Any) -> np.ndarray | None:
    """For a number, an array, or a list of numbers of one type."""
    if isinstance(value, dict):
        if "file" in value:
            return np.load(value["file"], mmap_mode="r")
        return np.array(value["number"], value["dtype"]) if "number" in value else None
    if set(map(type, value if isinstance(value, list) else [value])) in ({float}, {int}, {bool}):
        with contextlib.suppress(OverflowError):
            numbers = np.array(value)
            is_exact = numbers.dtype.kind in "biu" or isinstance(value[0] if numbers.ndim else value, float)
            return numbers if is_exact else None
    return None


def _array_differences(old: np.ndarray, new: np.ndarray, path: str, tolerance: float | None) -> Iterator[str]:
    if old.shape != new.shape:
        yield f"{path} has the shape {old.shape} at base and {new.shape} at head"
        return
    if precisions := [float(np.finfo(side.dtype).eps) for side in (old, new) if side.dtype.kind in "fc"]:
        relative = max(precisions) ** 0.5 if tolerance is None else tolerance
        largest = float(np.abs(old[np.isfinite(old)]).max(initial=0))
        absolute = min(relative, _ROUNDING * max(precisions)) * largest
        differs = ~np.isclose(new, old, relative, absolute, equal_nan=True)
    else:
        differs = old != new
    if count := int(np.count_nonzero(differs)):
        index = np.unravel_index(np.argmax(differs), old.shape)
        place = f"[{', '.join(map(str, index))}]" * bool(index)
        others = f"; {count} of {old.size} numbers differ" * (old.size > 1)
        yield f"{path}{place} is {old[index]} at base and {new[index]} at head{others}"


def _shown(value: Any) -> str:
    if (numbers := _numbers(value)) is not None:
        return "an array" if numbers.ndim else str(numbers)
    if isinstance(value, list | dict):
        return "a sequence" if isinstance(value, list) else "a collection or object"
    return one_line(repr(value), 60)
