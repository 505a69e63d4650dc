"""Helpers for writing numba intrinsics on LLVM's portable vectors, which become SSE, AVX or NEON."""

from typing import Any

from llvmlite import ir

I32 = ir.IntType(32)


def vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    """A pointer to a `kind` that starts at element `index` of a contiguous array."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())
