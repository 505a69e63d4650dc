"""Optional dependencies, imported only when used."""

import importlib
from types import ModuleType

_EXTRAS = {"torch": "torch", "cupy": "cuda", "mpi4py": "mpi"}


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def require(name: str) -> ModuleType:
    """Import an optional dependency, or say which extra supplies it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        extra = _EXTRAS[name]
        raise MissingExtraError(
            f"{name} is not installed: add the '{extra}' extra (in a clone: pip install '.[{extra}]')"
        ) from None
