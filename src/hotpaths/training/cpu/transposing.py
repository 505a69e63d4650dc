"""Transpose a matrix inside a kernel, in square blocks that are shuffled in registers."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, register_jitable

from hotpaths._vectors import transpose_square
from hotpaths.training.cpu.lines import Line, advance, lanes_at, lanes_of


def _in_blocks(side_for: Callable[[Any], int]) -> Any:
    @intrinsic
    def block(_: Any, source: Any, source_step: Any, target: Any, target_step: Any) -> Any:
        side = side_for(source.dtype)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def rows(pointer: Any, step: Any) -> list[Any]:
                return [
                    lanes_at(builder, pointer, builder.mul(step, step.type(i)), side) for i in range(side)
                ]

            held = transpose_square(builder, [builder.load(row, align=1) for row in rows(*values[:2])])
            for value, row in zip(held, rows(*values[2:]), strict=True):
                builder.store(value, row, align=1)

        return types.void(source, types.int64, target, types.int64), generate

    @register_jitable
    def run(source: Any, source_step: int, target: Any, target_step: int, size: Any, side: int) -> None:
        for top in range(0, size[0], side):
            for left in range(0, size[1], side):
                i, j = min(top, size[0] - side), min(left, size[1] - side)  # the last blocks overlap
                corner = advance(source, i * source_step + j)
                block(corner, source_step, advance(target, j * target_step + i), target_step)

    return run


_by_lines, _by_fours = _in_blocks(lambda real: Line(real).lanes), _in_blocks(lambda _: 4)


@register_jitable
def transpose(source: Any, source_step: int, target: Any, target_step: int, size: Any) -> None:
    """Copy `source`, of `size` rows and columns, to the transpose of `target`. Steps are between rows."""
    if min(size) >= lanes_of(source):
        _by_lines(source, source_step, target, target_step, size, lanes_of(source))
    elif min(size) >= 4:
        _by_fours(source, source_step, target, target_step, size, 4)
    else:
        for i in range(size[0]):
            for j in range(size[1]):
                target[j * target_step + i] = source[i * source_step + j]
