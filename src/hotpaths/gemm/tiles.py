"""The code for one product of a stack.

A row of the product is a sum of b's rows, each weighted by one element of a. A kernel keeps a tile of such
rows in vector registers while it runs along k, so it reads b once a tile and writes each element once. That
wants b's rows contiguous: other layouts are first packed into a buffer on the stack. The vectors are LLVM's,
of any length, and become AVX-512, AVX2, SSE or NEON.

Each tile also prefetches its share of a later matrix, so that memory works while the tile is computed.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from hotpaths._vectors import I32, multiply_add, shuffle, splat, transpose_square
from hotpaths.gemm.emitting import BYTES, I64, in_parts, intrinsic, repeat, widened

CACHE_LINE = 64
MOST_MULTIPLY_ADDS = 400  # in a kernel's text, which sets the time that it takes to compile
PREFETCH_BYTES = 512  # how far ahead, at least
MASKING_REGISTER = 64  # bytes. Only AVX-512 loads and stores a part of a register as fast as the whole.


class Layout(NamedTuple):
    """What a kernel is specialised on. Strides lead to the next row and the next column."""

    itemsize: int
    unit: int  # the bytes in a stride of 1
    depth: int  # the stack's axes
    m: int
    k: int
    n: int
    a_strides: tuple[int, int]
    b_strides: tuple[int, int]
    out_strides: tuple[int, int]
    scales: bool  # alpha is not 1
    accumulates: bool  # beta is not 0


class Registers(NamedTuple):
    size: int  # bytes
    number: int


class _Matrix(NamedTuple):
    """A pointer, and strides in bytes."""

    pointer: Any
    down: int
    across: int

    @property
    def transposed(self) -> "_Matrix":
        return _Matrix(self.pointer, self.across, self.down)


class _Run(NamedTuple):
    """Tiles of one size, below each other."""

    strips: list[tuple[int, int]]  # the start and width of each vector of columns
    top: int
    height: int
    tiles: int


class Product:
    """Emits `out = alpha * a @ b + beta * out` for one matrix of each."""

    def __init__(self, builder: Any, layout: Layout, registers: Registers, alpha: Any, beta: Any) -> None:
        self.builder, self.layout, self.registers = builder, layout, registers
        self.item = ir.FloatType() if layout.itemsize == 4 else ir.DoubleType()
        self.lanes = registers.size // layout.itemsize
        doubles = (builder.bitcast(word, ir.DoubleType()) for word in (alpha, beta))
        self.alpha, self.beta = (builder.fptrunc(double, self.item) for double in doubles)
        buffer = builder.alloca(self.item, I32(layout.k * max(layout.m, layout.n)))
        buffer.align = CACHE_LINE
        self.buffer = builder.bitcast(buffer, BYTES)

    def emit(self, pointers: Sequence[Any], steps: Sequence[Any]) -> None:
        """`steps` lead from each matrix to the next in its stack."""
        builder, (size, unit, _, m, k, n) = self.builder, self.layout[:6]
        strides = self.layout.a_strides, self.layout.b_strides, self.layout.out_strides
        a, b, out = (_Matrix(p, s[0] * unit, s[1] * unit) for p, s in zip(pointers, strides, strict=True))
        coming = [*filter(None, map(self.coming, (a, b, out), ((m, k), (k, n), (m, n)), steps))]
        if m > 1 and (n == 1 or out.down == size != out.across):  # vectors do better down the columns
            a, b, out, m, n = b.transposed, a.transposed, out.transposed, n, m
        if n > 1 and b.across != size:
            b = self.pack(b, k, n)
        runs = _tiling(m, n, self.lanes, self.registers.number)
        tiles, done = sum(run.tiles for run in runs), 0
        written = sum(run.height * len(run.strips) for run in runs)
        terms = next((t for t in (8, 4, 2) if written * (t + k % t) <= MOST_MULTIPLY_ADDS), 1)

        def one_tile(run: _Run, before: int, i: Any) -> list[Any]:
            self.prefetch(coming, builder.add(i, I64(before)), tiles)
            row = builder.add(builder.mul(i, I64(run.height)), I64(run.top))
            rows = self.at(out, row, 0)
            for j, sums in enumerate(self.tile(self.at(a, row, 0), b, run, terms)):
                self.finish(sums, [self.at(rows, j, column) for column, _ in run.strips])
            return []

        for run in runs:
            repeat(builder, run.tiles, functools.partial(one_tile, run, done), [])
            done += run.tiles

    def coming(self, matrix: _Matrix, shape: tuple[int, int], step: Any) -> tuple[Any, int] | None:
        """The address and the bytes of a later matrix of the stack, if it fills whole cache lines."""
        (rows, columns), size = shape, self.layout.itemsize
        length = rows * columns * size
        extent = (rows - 1) * matrix.down + (columns - 1) * matrix.across + size
        if min(matrix.down, matrix.across) < 0 or not CACHE_LINE <= length == extent:
            return None
        distance = self.builder.mul(step, I64(-(-PREFETCH_BYTES // length)))
        return self.builder.gep(matrix.pointer, [distance]), length

    def prefetch(self, coming: list[tuple[Any, int]], tile: Any, tiles: int) -> None:
        """Ask for one tile's share of the coming matrices."""
        builder = self.builder
        for pointer, length in coming:
            share = -(-length // tiles)
            start = builder.gep(pointer, [builder.mul(tile, I64(share))])
            for offset in range(0, share, CACHE_LINE):
                to_read_from_second_level = [builder.gep(start, [I64(offset)]), I32(0), I32(2), I32(1)]
                intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), to_read_from_second_level)

    def tile(self, a: _Matrix, b: _Matrix, run: _Run, terms: int) -> list[list[Any]]:
        """The first rows of a @ b, as a vector for each strip. A pass of the loop along k adds `terms`."""
        builder, height, strips = self.builder, run.height, run.strips
        widths = {width for _, width in strips}

        def add_terms(first: Any, count: int, sums: Sequence[Any]) -> Sequence[Any]:
            left, right = self.at(a, 0, first), self.at(b, first, 0)
            for p in range(count):
                row = [self.load(self.at(right, p, column), width) for column, width in strips]
                totals, sums = iter(sums), []
                for i in range(height):
                    element = builder.load(self.typed(self.at(left, i, p), self.item), align=1)
                    weights = {width: splat(builder, element, width) for width in widths}
                    for part in row:
                        sums.append(multiply_add(builder, weights[part.type.count], part, next(totals)))
            return sums

        def one_pass(i: Any, *sums: Any) -> Sequence[Any]:
            return add_terms(builder.mul(i, I64(terms)), terms, sums)

        passes, rest = divmod(self.layout.k, terms)
        sums = [ir.VectorType(self.item, width)(None) for _, width in strips] * height
        sums = [*add_terms(self.layout.k - rest, rest, repeat(builder, passes, one_pass, sums))]
        return [sums[i : i + len(strips)] for i in range(0, len(sums), len(strips))]

    def finish(self, sums: list[Any], places: list[_Matrix]) -> None:
        """Strips may overlap, so all are read before any is written."""
        builder, totals = self.builder, []
        for total, out in zip(sums, places, strict=True):
            width = total.type.count
            if self.layout.scales:
                total = builder.fmul(total, splat(builder, self.alpha, width))
            if self.layout.accumulates:
                total = multiply_add(builder, splat(builder, self.beta, width), self.load(out, width), total)
            totals.append(total)
        for total, out in zip(totals, places, strict=True):
            self.store(total, out)

    def pack(self, b: _Matrix, k: int, n: int) -> _Matrix:
        """A copy of b in C order."""
        size = self.layout.itemsize
        packed = _Matrix(self.buffer, n * size, size)
        if b.down != size or k == 1:

            def copy_row(p: Any) -> list[Any]:
                self.store(self.load(self.at(b, p, 0), n), self.at(packed, p, 0))
                return []

            repeat(self.builder, k, copy_row, [])
            return packed

        def copy_block(rows: int, columns: int, row: Any, column: Any) -> None:
            source, target = self.at(b, row, column), self.at(packed, row, column)
            vectors = [self.load(self.at(source, 0, j).transposed, rows) for j in range(columns)]
            for i, vector in enumerate(self.transpose(vectors)):
                self.store(vector, self.at(target, i, 0))

        def copy_band(row: Any, rows: int) -> None:
            in_parts(
                self.builder, n, self.lanes, lambda column, columns: copy_block(rows, columns, row, column)
            )

        in_parts(self.builder, k, self.lanes, copy_band)
        return packed

    def transpose(self, vectors: list[Any]) -> list[Any]:
        """By way of a square of side 2^j."""
        builder, width, height = self.builder, len(vectors), vectors[0].type.count
        side = _power_of_two(max(width, height))
        vectors = vectors + [vectors[0].type(ir.Undefined)] * (side - width)
        vectors = transpose_square(builder, [widened(builder, vector, side) for vector in vectors])
        return [shuffle(builder, vector, vector, range(width)) for vector in vectors[:height]]

    def at(self, matrix: _Matrix, row: Any, column: Any) -> _Matrix:
        """The part of `matrix` that starts at an element. An index is an int or a value of the kernel's."""
        builder, pointer = self.builder, matrix.pointer
        for index, stride in ((row, matrix.down), (column, matrix.across)):
            if not isinstance(index, int):
                pointer = builder.gep(pointer, [builder.mul(index, I64(stride))])
            elif index:
                pointer = builder.gep(pointer, [I64(index * stride)])
        return matrix._replace(pointer=pointer)

    def typed(self, matrix: _Matrix, kind: Any) -> Any:
        return self.builder.bitcast(matrix.pointer, kind.as_pointer())

    def load(self, matrix: _Matrix, width: int) -> Any:
        """The first `width` elements of the first row."""
        builder, kind = self.builder, ir.VectorType(self.item, width)
        if matrix.across == self.layout.itemsize:
            if not (mask := self.mask(width)):
                return builder.load(self.typed(matrix, kind), align=1)
            whole = ir.VectorType(self.item, mask.type.count)
            vector = self.masked("load", whole, whole, [self.typed(matrix, whole), I32(1), mask, whole(None)])
            return shuffle(builder, vector, vector, range(width))
        vector = kind(ir.Undefined)
        for j in range(width):
            element = builder.load(self.typed(self.at(matrix, 0, j), self.item), align=1)
            vector = builder.insert_element(vector, element, I32(j))
        return vector

    def store(self, vector: Any, matrix: _Matrix) -> None:
        builder = self.builder
        if matrix.across == self.layout.itemsize:
            if mask := self.mask(vector.type.count):
                whole = widened(builder, vector, mask.type.count)
                self.masked(
                    "store", whole.type, ir.VoidType(), [whole, self.typed(matrix, whole.type), I32(1), mask]
                )
            else:
                builder.store(vector, self.typed(matrix, vector.type), align=1)
            return
        for j in range(vector.type.count):
            element = builder.extract_element(vector, I32(j))
            builder.store(element, self.typed(self.at(matrix, 0, j), self.item), align=1)

    def mask(self, width: int) -> Any:
        """The lanes that `width` elements take of a register, or None to move them without a mask."""
        lanes = _power_of_two(width)
        if self.registers.size != MASKING_REGISTER or width == lanes or not 4 < width < self.lanes:
            return None
        return ir.VectorType(ir.IntType(1), lanes)([int(lane < width) for lane in range(lanes)])

    def masked(self, action: str, moved: Any, result: Any, arguments: list[Any]) -> Any:
        name = f"llvm.masked.{action}.v{moved.count}f{8 * self.layout.itemsize}.p0"
        return intrinsic(self.builder, name, result, arguments)


def _power_of_two(least: int) -> int:
    return 2 ** (least - 1).bit_length()


def _tiling(m: int, n: int, lanes: int, registers: int) -> list[_Run]:
    """Tiles that cover an m × n matrix, as alike as can be: a small one would wait for its own sums.

    LLVM makes slow code of a vector that ends inside its second register. So the last strip has a power of
    two of columns, and overlaps the one before, which is in the same tile.
    """
    strips = [(start, min(lanes, n - start)) for start in range(0, n, lanes)]
    if n > lanes:
        width = max(_power_of_two(strips[-1][1]), min(lanes, 4))
        strips[-1] = n - width, width
    panels, runs = -(-len(strips) // (3 if registers < 32 else 4)), []
    for i in range(panels):
        panel = strips[len(strips) * i // panels : len(strips) * (i + 1) // panels]
        # A row of b and one element of a take the other registers.
        tiles = -(-m // min(16, (registers - 1) // len(panel) - 1))
        height, taller = divmod(m, tiles)
        runs += [
            _Run(panel, 0, height + 1, taller),
            _Run(panel, taller * (height + 1), height, tiles - taller),
        ]
    return [run for run in runs if run.tiles]
