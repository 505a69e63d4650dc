"""Find out whether a call leaves its set-up as it found it, so that one set-up can serve many calls."""

from __future__ import annotations

import pickle
import sys
import types
import zlib
from typing import Any, Callable

_CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)


def fingerprint(*roots: Any) -> int | None:
    """A checksum of all the state that pickle can reach, or None if some of it is opaque."""
    checksum = _Checksum()
    try:
        _Pickler(checksum, 5, buffer_callback=lambda buffer: checksum.write(buffer.raw())).dump(roots)
    except Exception:
        return None
    return checksum.value


def data_in(module: Any) -> dict[str, Any]:
    return {k: v for k, v in vars(module).items() if not k.startswith("__") and not isinstance(v, _CODE)}


def count_calls(call: Callable[[], object]) -> int:
    """How many functions `call` enters and leaves. It changes when a cache that pickle cannot see fills."""
    count = 0

    def note(*_: object) -> None:
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    return count


class _Checksum:
    value = 0

    def write(self, data: Any) -> None:
        self.value = zlib.crc32(data, self.value)


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """Nothing is unpickled, so what pickle cannot name, such as a lambda, can be given by its state."""
        if thing is tuple or getattr(thing, "__module__", None) == "copyreg":
            return NotImplemented
        if isinstance(thing, (type, types.ModuleType)):
            return tuple, (thing.__name__,)
        if isinstance(thing, types.FunctionType):
            return tuple, (thing.__name__,), [cell.cell_contents for cell in thing.__closure__ or ()]
        return NotImplemented
