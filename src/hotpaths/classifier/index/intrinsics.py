"""The few operations of the search that numba would not turn into vector instructions by itself.

Every array is contiguous, and every index counts that array's own elements.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hotpaths._vectors import I32, address, vector
from hotpaths.classifier.index.layout import HEADER_BYTES

_ROW = vector(64, 4)


@intrinsic
def mismatch(_: Any, headers: Any, header: Any, entries: Any, entry: Any) -> Any:
    """0 if the header at `headers[header]` lies within the bounds at `entries[entry]`, else all ones."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        bytes16 = vector(8, 16)
        x = b.load(address(context, b, signature.args[0], args[0], args[1], bytes16), align=4)
        start = address(context, b, signature.args[2], args[2], args[3], ir.IntType(8))
        low, high = (
            b.load(b.bitcast(b.gep(start, [I32(offset)]), bytes16.as_pointer()), align=1)
            for offset in (0, HEADER_BYTES)
        )

        def clamped(lanes: Any) -> Any:
            value, least, most = (b.bitcast(v, lanes) for v in (x, low, high))
            value = b.select(b.icmp_unsigned("<", value, least), least, value)
            return b.bitcast(b.select(b.icmp_unsigned(">", value, most), most, value), vector(16, 8))

        # Addresses are compared 32 bits at a time, ports and protocol 16. The eighth lane is padding.
        halves = ir.Constant(vector(32, 8), [0, 1, 2, 3, 12, 13, 14, 14])
        inside = b.shuffle_vector(clamped(vector(32, 4)), clamped(vector(16, 8)), halves)
        same = b.bitcast(b.icmp_unsigned("==", b.bitcast(inside, bytes16), x), ir.IntType(16))
        # Arithmetic, because LLVM would turn a comparison into a branch that the processor cannot predict.
        return b.ashr(b.sub(b.and_(b.zext(same, I32), I32(0x3FFF)), I32(0x3FFF)), I32(31))

    return types.uint32(headers, header, entries, entry), generate


@intrinsic
def intersect(_: Any, out: Any, at: Any, keep: Any, rows: Any, starts: Any) -> Any:
    """AND the rows at `starts` into `out[at]`, with its old value if `keep`. True if any bit is left."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        target = address(context, b, signature.args[0], args[0], args[1], _ROW)
        value = b.select(args[2], b.load(target, align=8), ir.Constant(_ROW, [-1] * 4))
        for i in range(len(signature.args[4])):
            row = address(context, b, signature.args[3], args[3], b.extract_value(args[4], i), _ROW)
            value = b.and_(value, b.load(row, align=8))
        b.store(value, target, align=8)
        return b.icmp_unsigned("!=", b.bitcast(value, ir.IntType(256)), ir.IntType(256)(0))

    return types.boolean(out, at, types.boolean, rows, starts), generate


@intrinsic
def keep_eight(
    _: Any, items: Any, flags: Any, at: Any, mask: Any, left: Any, orders: Any, kept: Any, size: Any
) -> Any:
    """Of `items[at:]`, at most 8 and at most `left`, write those with `flags & mask` to `kept[size:]`.

    Returns how many. Eight are always read and written, so the arrays need that much to spare.
    """

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        def pointer(array: int, index: Any, kind: Any) -> Any:
            return address(context, b, signature.args[array], args[array], index, kind)

        def splat(value: Any) -> Any:
            return b.shuffle_vector(b.insert_element(ir.Constant(eight, None), value, I32(0)), zeros, zeros)

        eight, i64 = vector(32, 8), ir.IntType(64)
        zeros = ir.Constant(eight, None)
        values, marks = (b.load(pointer(array, args[2], eight), align=4) for array in (0, 1))
        flagged = b.icmp_unsigned("!=", b.and_(marks, splat(args[3])), zeros)
        present = b.icmp_signed("<", ir.Constant(eight, list(range(8))), splat(b.trunc(args[4], I32)))
        chosen = b.zext(b.bitcast(b.and_(flagged, present), ir.IntType(8)), i64)
        order = b.zext(b.load(pointer(5, b.mul(chosen, i64(8)), vector(8, 8)), align=1), eight)
        moved = zeros
        for lane in map(I32, range(8)):  # LLVM recognises this as one permutation
            moved = b.insert_element(moved, b.extract_element(values, b.extract_element(order, lane)), lane)
        b.store(moved, pointer(6, args[7], eight), align=4)
        return b.ctpop(chosen)

    return types.uint64(
        items, flags, types.uint64, types.uint32, types.uint64, orders, kept, types.uint64
    ), generate


@intrinsic
def nonzero_words(_: Any, rows: Any, at: Any) -> Any:
    """A bit for each word of the row at `rows[at]` that is not zero."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        row = b.load(address(context, b, signature.args[0], args[0], args[1], _ROW), align=8)
        return b.zext(
            b.bitcast(b.icmp_unsigned("!=", row, ir.Constant(_ROW, None)), ir.IntType(4)), ir.IntType(64)
        )

    return types.uint64(rows, at), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading `array[at]`. Harmless past the array's end."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> None:
        pointer = address(context, b, signature.args[0], args[0], args[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        b.call(b.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [pointer, I32(0), I32(3), I32(1)])

    return types.void(array, at), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, b, __, args: b.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, b, __, args: b.ctpop(args[0])
