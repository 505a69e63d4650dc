"""Products of cupy arrays."""

from typing import Any

import cupy
from cupy import cublas

from hotpaths.gemm.stacks import Shape

TYPES = {cupy.ndarray}


def multiply(a: Any, b: Any, out: Any, alpha: Any, beta: Any, shapes: tuple[Shape, Shape, Shape]) -> Any:
    """The result of `gemm` if one call of cuBLAS can write it into `out`, or else None."""
    if out is None or out.ndim > 2 or alpha == 0:
        return None
    if not (isinstance(alpha, int | float) and isinstance(beta, int | float)):
        return None
    for array in (a, b, out):
        if array.dtype != out.dtype or min(array.shape) < 2 or not array.flags.forc:
            return None
    if out.dtype.char not in "fd" or cupy.may_share_memory(a, out) or cupy.may_share_memory(b, out):
        return None
    cublas.gemm("N", "N", a, b, out, alpha, beta)
    return out
