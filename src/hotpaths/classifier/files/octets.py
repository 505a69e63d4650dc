"""Read and copy bytes at any offset of a uint8 array, in compiled code. Nothing here checks bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hotpaths._vectors import address, vector


def _loader(bits: int, big_endian: bool) -> Any:
    @intrinsic
    def load(_: Any, data: Any, at: Any) -> Any:
        def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
            value = b.load(address(context, b, data, args[0], args[1], ir.IntType(bits)), align=1)
            return b.zext(b.bswap(value) if big_endian else value, ir.IntType(64))

        return types.int64(data, types.intp), generate

    return load


byte, little32 = _loader(8, False), _loader(32, False)
big16, big32 = _loader(16, True), _loader(32, True)


@intrinsic
def copy16(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Copy 16 bytes from `source[start]` to `target[at]`. Both count as if the array were flat."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> None:
        value = b.load(address(context, b, source, args[0], args[1], vector(8, 16)), align=1)
        b.store(value, address(context, b, target, args[2], args[3], vector(8, 16)), align=1)

    return types.void(source, types.intp, target, types.intp), generate
