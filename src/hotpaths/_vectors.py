"""Helpers for generating code on LLVM's portable vectors, which become SSE, AVX or NEON."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

I32 = ir.IntType(32)


def vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    """A pointer to a `kind` that starts at element `index` of a contiguous array."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """The lanes numbered `picks`, counting through `first` and then `second`."""
    return builder.shuffle_vector(first, second, vector(32, len(picks))(list(picks)))


def transpose_square(builder: Any, rows: list[Any]) -> list[Any]:
    """Interleaving the two halves of a square of side 2^j, j times, transposes it."""
    side, half = len(rows), len(rows) // 2
    picks = [i + offset for i in range(side) for offset in (0, side)]
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [shuffle(builder, *pair, part) for pair in pairs for part in (picks[:side], picks[side:])]
    return rows


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, I32(0))
    return shuffle(builder, single, single, [0] * lanes)


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the processor has it."""
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])
