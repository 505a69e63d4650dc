"""Give both commits the same "random" inputs, and the same random shift of the heap."""

from __future__ import annotations

import importlib.util
import random
import sys
from typing import Any

_entropy = random.Random(0)
_padding: list[object] = []


def _seed_numpy(module: Any) -> None:
    module.seed(0)
    sys.modules["numpy.random.bit_generator"].randbits = _entropy.getrandbits  # type: ignore[attr-defined]


_LIBRARIES = {"numpy.random": _seed_numpy, "torch": lambda torch: torch.manual_seed(0)}


def install() -> None:
    """Seed libraries as they are imported, and generators that are made without a seed."""
    seed = random.Random.seed

    def seed_from_entropy(self: Any, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed_from_entropy  # type: ignore[method-assign]
    sys.meta_path.insert(0, _SeedOnImport())
    for name, seed_library in _LIBRARIES.items():
        if name in sys.modules:
            seed_library(sys.modules[name])


def reseed() -> None:
    """Call after a fork, which reseeds the `random` module from the system."""
    random.seed(0)


def shift_heap(seed: int) -> None:
    """Leave blocks of random sizes allocated.

    Address randomisation moves whole pages, so without this an array would have the same alignment in every
    process of one commit, and perhaps another in every process of the other.
    """
    rng = random.Random(seed)
    _padding.extend(bytearray(rng.randrange(1 << rng.randint(6, 14))) for _ in range(200))


class _SeedOnImport:
    def __init__(self) -> None:
        self.finding = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _LIBRARIES or self.finding:
            return None
        self.finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.finding = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                _LIBRARIES[name](module)

            spec.loader.exec_module = execute_and_seed
        return spec
