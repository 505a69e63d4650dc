"""MPI latency and bandwidth between neighbours on a periodic 4-D grid of ranks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hotpaths.comms.local import available, measure

__all__ = ["available", "measure"]


def __getattr__(name: str) -> Any:
    """Import on first use, since `hotpaths --help` imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("hotpaths.comms.local"), name)
