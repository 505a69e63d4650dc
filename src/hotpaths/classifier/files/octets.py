"""Read and copy bytes at any offset, in compiled code. Nothing here checks bounds.

The readers' helpers take a pointer and not an array, whose reference count numba would change at each call.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from hotpaths._vectors import address, vector

Bytes = NDArray[np.uint8]
Pointer = Any

helper = register_jitable(forceinline=True)  # for a function that only compiled code calls


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """To the first byte of a contiguous array, which the caller must keep alive."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        return address(context, b, array, args[0], ir.IntType(64)(0), ir.IntType(8))

    return types.CPointer(types.uint8)(array), generate


def _offset(b: Any, start: Any, at: Any, kind: Any) -> Any:
    return b.bitcast(b.gep(start, [at]), kind.as_pointer())


def _loader(bits: int, big_endian: bool) -> Any:
    @intrinsic
    def load(_: Any, data: Any, at: Any) -> Any:
        def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
            value = b.load(_offset(b, args[0], args[1], ir.IntType(bits)), align=1)
            return b.zext(b.bswap(value) if big_endian else value, ir.IntType(64))

        return types.int64(data, types.intp), generate

    return load


byte, little32 = _loader(8, False), _loader(32, False)
big16, big32 = _loader(16, True), _loader(32, True)


@intrinsic
def copy16(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Copy 16 bytes from `source[start]` to `target[at]`."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> None:
        value = b.load(_offset(b, args[0], args[1], vector(8, 16)), align=1)
        b.store(value, _offset(b, args[2], args[3], vector(8, 16)), align=1)

    return types.void(source, types.intp, target, types.intp), generate
