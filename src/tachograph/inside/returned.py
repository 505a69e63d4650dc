"""Turn a returned value into JSON that any Python can compare.

A sequence becomes a list. A mapping, a set or an object becomes {"parts": ...}, with keys such as `['a']` and
`.size`. An array of numbers goes into a file.
"""

from __future__ import annotations

import hashlib
import inspect
import itertools
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from .labels import without_addresses

_MOST_ITEMS = 2_000_000


def converted(value: Any, folder: str) -> Any:
    return _Converter(folder).convert(value, frozenset())


class _Converter:
    def __init__(self, folder: str) -> None:
        self._folder, self._items = folder, itertools.count()

    def convert(self, value: Any, around: frozenset[int]) -> Any:
        if next(self._items) > _MOST_ITEMS:
            raise ValueError(f"it has more than {_MOST_ITEMS:,} items outside arrays")
        if inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value):
            return f"<{getattr(value, '__name__', '')}>"
        if hasattr(type(value), "__array__"):
            return self._array(value, around)
        if isinstance(value, int) and value.bit_length() > 1000:  # JSON refuses very long integers
            return hex(value)
        if value is None or isinstance(value, (int, float, str)):
            return value
        if isinstance(value, (bytes, bytearray, memoryview)):
            return f"<{len(value)} bytes, {hashlib.sha256(bytes(value)).hexdigest()[:16]}>"
        if id(value) in around:
            return "<cycle>"
        return self._container(value, around | {id(value)})

    def _container(self, value: Any, around: frozenset[int]) -> Any:
        if isinstance(value, complex):
            return [value.real, value.imag]
        if isinstance(value, (Mapping, Set)):
            pairs = value.items() if isinstance(value, Mapping) else ((item, True) for item in value)
            return {"parts": {f"[{self._key(k, around)}]": self.convert(v, around) for k, v in pairs}}
        if not isinstance(value, (Sequence, Iterator)) and (attributes := _attributes(value)):
            return {"parts": {f".{name}": self.convert(item, around) for name, item in attributes.items()}}
        if isinstance(value, Iterable):
            return [self.convert(item, around) for item in value]
        if type(value).__repr__ is object.__repr__:
            raise TypeError(f"a {type(value).__name__} shows nothing to compare")
        return without_addresses(repr(value))

    def _key(self, key: Any, around: frozenset[int]) -> str:
        plain = self.convert(key, around)
        return repr(sorted(plain["parts"]) if isinstance(key, frozenset) else plain)

    def _array(self, value: Any, around: frozenset[int]) -> Any:
        numpy = sys.modules["numpy"]
        array = numpy.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        if hasattr(value, "filled"):  # a masked array
            array = numpy.where(value.mask, numpy.nan, array)
        if array.dtype.kind not in "biufc":
            found = self.convert((array.astype(str) if array.dtype.kind in "mM" else array).tolist(), around)
        elif array.ndim or array.dtype.kind == "c":
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                numpy.save(file, array)
            found = {"file": file.name}
        elif array.dtype.kind == "f" and array.itemsize != 8:
            found = {"number": float(array), "dtype": array.dtype.name}
        else:
            found = array.item()
        if isinstance(getattr(value, "axes", None), list):  # the labels of a pandas table
            return {"parts": {".axes": self.convert(value.axes, around), ".values": found}}
        return found


def _attributes(value: Any) -> dict[str, Any]:
    members = (member for kind in type(value).__mro__ for member in vars(kind).values())
    slots = [
        m.__name__ for m in members if inspect.ismemberdescriptor(m) and hasattr(m.__objclass__, "__slots__")
    ]
    return {**getattr(value, "__dict__", {}), **{n: getattr(value, n) for n in slots if hasattr(value, n)}}
