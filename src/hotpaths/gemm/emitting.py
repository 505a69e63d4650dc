"""Loops and calls in LLVM's intermediate code."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from hotpaths._vectors import shuffle

I64 = ir.IntType(64)
BYTES = ir.IntType(8).as_pointer()


def while_less(builder: Any, body: Callable[..., Sequence[Any]], state: Sequence[Any]) -> list[Any]:
    """`while state[0] < state[1]: state = body(*state)`. Returns the last state."""
    before = builder.block
    test, inside, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    current = [builder.phi(value.type) for value in state]
    builder.cbranch(builder.icmp_signed("<", *current[:2]), inside, after)
    builder.position_at_end(inside)
    for phi, first, following in zip(current, state, body(*current), strict=True):
        phi.add_incoming(first, before)
        phi.add_incoming(following, builder.block)
    builder.branch(test)
    builder.position_at_end(after)
    return current


def repeat(builder: Any, count: Any, body: Callable[..., Sequence[Any]], state: Sequence[Any]) -> list[Any]:
    """`for i in range(count): state = body(i, *state)`, for an int, or a value of at least 1."""
    if isinstance(count, int):
        if count < 2:
            return [*(body(I64(0), *state) if count else state)]
        count = I64(count)
    before, inside = builder.block, builder.append_basic_block()
    builder.branch(inside)
    builder.position_at_end(inside)
    current = [builder.phi(value.type) for value in (I64(0), *state)]
    results = [*body(*current)]
    index = builder.add(current[0], I64(1))
    for phi, first, following in zip(current, (I64(0), *state), (index, *results), strict=True):
        phi.add_incoming(first, before)
        phi.add_incoming(following, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", index, count), inside, after)
    builder.position_at_end(after)
    return results


def in_parts(builder: Any, total: int, most: int, body: Callable[[Any, int], None]) -> None:
    """Call `body(start, length)` on each part of range(total), which has `most` unless it is the last."""

    def whole(i: Any) -> list[Any]:
        body(builder.mul(i, I64(most)), most)
        return []

    repeat(builder, total // most, whole, [])
    if rest := total % most:
        body(total - rest, rest)


def intrinsic(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def widened(builder: Any, vector: Any, lanes: int) -> Any:
    """The same vector, followed by undefined lanes."""
    return shuffle(
        builder, vector, vector.type(ir.Undefined), [min(i, vector.type.count) for i in range(lanes)]
    )
