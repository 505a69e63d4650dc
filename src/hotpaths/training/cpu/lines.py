"""A numba type for one cache line of reals, with arithmetic on all of its lanes at once.

LLVM turns a line into one AVX-512 register, two of AVX2 or four of NEON, so kernels name no instruction set.
A wide line is as many lines as a matrix product can keep six rows of in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from hotpaths._vectors import I32, multiply_add, shuffle, splat

LINE_BYTES = 64
WIDE_LINES = 4 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 1
inline = register_jitable(forceinline=True)


class Line(types.Type):
    def __init__(self, real: Any, lines: int = 1) -> None:
        self.real = real
        self.lanes = lines * 8 * LINE_BYTES // real.bitwidth
        super().__init__(f"Line({real}, {lines})")


@register_model(Line)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, line: Line) -> None:
        super().__init__(manager, line, ir.VectorType(manager[line.real].get_value_type(), line.lanes))


def lanes_at(builder: Any, pointer: Any, index: Any, lanes: int) -> Any:
    kind = ir.VectorType(pointer.type.pointee, lanes)
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


def _as_lines(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a function that returns a line, with each scalar copied to every lane."""
    line = signature.return_type
    return [
        value if kind == line else splat(builder, context.cast(builder, value, kind, line.real), line.lanes)
        for kind, value in zip(signature.args, values, strict=True)
    ]


@intrinsic
def lanes_of(_: Any, holder: Any) -> Any:
    """The lanes of a line, or of the lines that a pointer gives."""
    lanes = (holder if isinstance(holder, Line) else Line(holder.dtype)).lanes
    return types.int64(holder), lambda context, *_: context.get_constant(types.int64, lanes)


def _zeros(lines: int) -> Any:
    @intrinsic
    def make(_: Any, pointer: Any) -> Any:
        line = Line(pointer.dtype, lines)
        return line(pointer), lambda context, *_: context.get_value_type(line)(None)

    return make


zeros, wide_zeros = _zeros(1), _zeros(WIDE_LINES)


@intrinsic
def load_like(_: Any, line: Any, pointer: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(lanes_at(builder, values[1], values[2], line.lanes), align=1)

    return line(line, pointer, types.int64), generate


@inline
def load(pointer: Any, index: int) -> Any:
    return load_like(zeros(pointer), pointer, index)


@intrinsic
def store(_: Any, pointer: Any, index: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], lanes_at(builder, values[0], values[1], line.lanes), align=1)

    return types.void(pointer, types.int64, line), generate


@intrinsic
def advance(_: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.int64), lambda _, builder, __, values: builder.gep(values[0], values[1:])


@intrinsic
def prefetch(_: Any, pointer: Any, index: Any) -> Any:
    """Start to bring an element into the second-level cache. Any address will do: a prefetch never faults."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        address = builder.bitcast(builder.gep(values[0], values[1:]), cgutils.voidptr_t)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(2), I32(1)])

    return types.void(pointer, types.int64), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c. `c` is a line; the others are lines or scalars."""
    return c(a, b, c), lambda context, builder, *call: multiply_add(
        builder, *_as_lines(context, builder, *call)
    )


@intrinsic
def sqrt(_: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{line.lanes}f{line.real.bitwidth}"
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return line(line), generate


@intrinsic
def where_positive(_: Any, test: Any, line: Any) -> Any:
    """`line`, with 0 in the lanes where `test` <= 0. NaN passes, as in torch's ReLU."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = values[0].type(None)
        return builder.select(builder.fcmp_ordered("<=", values[0], zero), zero, values[1])

    return line(test, line), generate


@intrinsic
def precise(_: Any, line: Any) -> Any:
    """The same lanes in float64."""
    result = Line(types.float64, line.lanes * 8 // LINE_BYTES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(result))

    return result(line), generate


@intrinsic
def total(_: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, half = values[0], line.lanes // 2
        while half:
            parts = (shuffle(builder, value, value, range(start, start + half)) for start in (0, half))
            value, half = builder.fadd(*parts), half // 2
        return builder.extract_element(value, I32(0))

    return line.real(line), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, *call: Any) -> Any:
            return getattr(builder, instruction)(*_as_lines(context, builder, *call))

        return a(a, b), generate

    overload(operation, strict=False, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Line) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
