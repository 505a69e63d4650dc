"""numba compilation with a disk cache that is safe across versions of this package.

numba's own cache checks only the file that holds the cached function, so it would keep running old code
after a change to a callee in another file. Ours is stamped with all of the package's source.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.ccallback import CFunc


@functools.cache
def _source_digest() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def _cache(compiled: Any) -> None:
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        compiled.enable_caching()
        compiled._cache._cache_file._source_stamp = _source_digest()


def jit(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. It runs without the GIL, and divides as numpy does."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        _cache(compiled)
    return compiled


def callback(function: Callable[..., None], *arguments: Any) -> Any:
    """Compile `function` now, as a C function of the numba types `arguments`. Its pointer is `.address`."""
    compiled = CFunc(function, (arguments, numba.void), locals={}, options={"error_model": "numpy"})
    _cache(compiled)
    compiled.compile()
    return compiled
