"""numba compilation with a disk cache that is safe across versions of this package.

numba's own cache checks only the file that holds the cached function, so it would keep running old code
after a change to a callee in another file. Ours is stamped with all the source that the function can
call: its own subpackage, and the modules at the top. No subpackage imports another.

With HOTPATHS_CACHE_DIR set, the cache lies there, in a folder named after that stamp. Installs of different
versions then share the kernels that they have in common.
"""

import contextlib
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.ccallback import CFunc


@functools.cache
def _source_digest(subpackage: str) -> bytes:
    top, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted({*top.glob("*.py"), *(top / subpackage).rglob("*.py")}):
        digest.update(path.read_bytes())
    return digest.digest()


def _subpackage(function: Callable[..., Any]) -> str:
    """Empty, which stands for the whole package, if the function comes from outside it."""
    package, _, rest = (function.__module__ or "").partition(".")
    return rest.partition(".")[0] if package == __package__ else ""


def _cache(compiled: Any, function: Callable[..., Any]) -> None:
    stamp = _source_digest(_subpackage(function))
    with contextlib.suppress(RuntimeError, OSError):  # not writable: use numba's folder, or else none
        compiled.enable_caching()
        files = compiled._cache._cache_file
        files._source_stamp = stamp
        if shared := os.environ.get("HOTPATHS_CACHE_DIR"):
            folder = Path(shared, stamp.hex()[:32], function.__module__)
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            files._cache_path, files._index_path = str(folder), str(folder / files._index_name)


def jit(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. It runs without the GIL, and divides as numpy does."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        _cache(compiled, function)
    return compiled


def callback(function: Callable[..., None], *arguments: Any) -> Any:
    """Compile `function` now, as a C function of the numba types `arguments`. Its pointer is `.address`."""
    compiled = CFunc(function, (arguments, numba.void), locals={}, options={"error_model": "numpy"})
    _cache(compiled, function)
    compiled.compile()
    return compiled
