"""What a case's import, set-up and call ran and read."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

# Raise it when the tracer records more, or a field changes its meaning. Stored footprints are then dropped.
VERSION = 3

Name = tuple[str, str]  # a file, and a name in it


@dataclass(frozen=True)
class Footprint:
    """A file is `LABEL/path`, as in `trees`. A function is the outermost one, such as `Graph.add_edge`."""

    modules: frozenset[str] = frozenset()  # Python files that were imported
    functions: frozenset[Name] = frozenset()  # that ran at any time
    measured: frozenset[Name] = frozenset()  # that ran during the benchmark's call
    compiled: frozenset[Name] = frozenset()  # whose code was read
    compilers: frozenset[str] = frozenset()  # the packages that read it
    reads: frozenset[Name] = frozenset()  # a module's names that were read from outside; `__dict__` is all
    imports: frozenset[tuple[str, str]] = frozenset()  # a module, and one that it imports names from
    versions: frozenset[Name] = frozenset()  # names that were set from the package's metadata
    plain_classes: frozenset[Name] = frozenset()  # whose creation did nothing else
    files: frozenset[str] = frozenset()  # of which every byte counts
    folders: frozenset[str] = frozenset()  # that were listed
    native: frozenset[str] = frozenset()  # loaded extensions and libraries
    sought: frozenset[str] = frozenset()  # the last parts of the module names that were looked for
    traits: frozenset[str] = frozenset()  # "concurrent", "draws" new random numbers, "reads docstrings"
    opaque: frozenset[str] = frozenset()  # what it did that could not be followed

    @classmethod
    def from_json(cls, data: Mapping[str, Iterable[Any]]) -> Footprint:
        """From the tracer's report, or from `to_json`."""
        sets: dict[str, Any] = {
            name: _shared(frozenset(item if isinstance(item, str) else tuple(item) for item in items))
            for name, items in data.items()
        }
        return cls(**sets)

    def to_json(self) -> dict[str, list[Any]]:
        return {name: sorted(items) for name, items in self._sets().items() if items}

    def __or__(self, other: Footprint) -> Footprint:
        return Footprint(
            **{name: _shared(items | getattr(other, name)) for name, items in self._sets().items()}
        )

    def __and__(self, other: Footprint) -> Footprint:
        return Footprint(**{name: items & getattr(other, name) for name, items in self._sets().items()})

    def __sub__(self, other: Footprint) -> Footprint:
        return Footprint(**{name: items - getattr(other, name) for name, items in self._sets().items()})

    def _sets(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@functools.lru_cache(maxsize=256)
def _shared(items: frozenset[Any]) -> frozenset[Any]:
    """One copy for the many cases that import the same things."""
    return items
