"""Tell whether a case's calls draw new random numbers, or the same ones each time."""

from __future__ import annotations

import gc
import pickle
import random
import sys
from typing import Any

_WITH_THEIR_OWN = ("cupy", "jax", "numba", "tensorflow", "torch")  # whose generators cannot all be listed


class Generators:
    """The process's random generators, of Python and of numpy."""

    def __init__(self) -> None:
        self._found: list[Any] = []

    def collect(self) -> None:
        """Add those made since the last call. Freezing spares later calls, and forks, the older objects."""
        module = sys.modules.get("numpy.random.bit_generator")
        kinds = (random.Random, module.BitGenerator) if module else (random.Random,)
        self._found += [found for found in gc.get_objects() if issubclass(type(found), kinds)]
        gc.freeze()

    def states(self) -> list[object] | None:
        """None if some cannot be read."""
        if any(name in sys.modules for name in _WITH_THEIR_OWN):
            return None
        try:
            return [
                g.getstate() if isinstance(g, random.Random) else pickle.dumps(g.state) for g in self._used
            ]
        except Exception:  # a subclass of the project's
            return None

    @property
    def _used(self) -> list[Any]:
        """Importing `secrets` makes a SystemRandom, which has no state."""
        return [g for g in self._found if g is not getattr(sys.modules.get("secrets"), "_sysrand", None)]
