"""Machine code for a stack of small products whose sides and layout are known.

A row of the product is a sum of b's rows, each weighted by one element of a. A kernel keeps a tile of such
rows in vector registers while it runs along k, so it reads b once a tile and writes each element once. That
wants b's rows contiguous: other layouts are first packed into a buffer on the stack. The vectors are LLVM's,
of any length, and become AVX-512, AVX2, SSE or NEON.

A kernel is a C function `(int64, int64, job)` that any number of threads may enter at once. Each takes
tickets for pieces of the stack until none is left. The job is 8-byte words:

    next ticket, threads, count, alpha, beta, the addresses of a, b and out,
    the stack's shape, then its strides in a, in b and in out

The two integers are ignored: they let torch's thread pool call the kernel.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import binding, ir

from hotpaths._vectors import I32, multiply_add, shuffle, splat, transpose_square

I64 = ir.IntType(64)
BYTES = ir.IntType(8).as_pointer()
PIECES_A_THREAD = 16
CACHE_LINE = 64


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
    out_strides: tuple[int, int] | None  # None is C order
    accumulates: bool  # beta is not 0


class Registers(NamedTuple):
    size: int  # bytes
    number: int


class Kernel:
    def __init__(self, layout: Layout, registers: Registers | None = None) -> None:
        cpu, features, own_registers = _host()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu, features, jit=True
        )
        module = binding.parse_assembly(str(generate(layout, registers or own_registers)))
        self._engine = binding.create_mcjit_compiler(module, machine)  # owns the code
        self._engine.finalize_object()
        self.address = self._engine.get_function_address("kernel")
        self.enter = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_char_p)(self.address)


@functools.cache
def _host() -> tuple[str, str, Registers]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features()
    size = 64 if features.get("avx512f") else 32 if features.get("avx") else 16
    number = 16 if "sse2" in features and size < 64 else 32
    return binding.get_host_cpu_name(), features.flatten(), Registers(size, number)


def generate(layout: Layout, registers: Registers) -> Any:
    """An LLVM module with the one function `kernel`."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64, I64, I64.as_pointer()]), "kernel")
    builder = ir.IRBuilder(function.append_basic_block())
    job, depth = function.args[2], layout.depth
    words = [builder.load(builder.gep(job, [I64(i)])) for i in range(1, 8 + 4 * depth)]
    threads, count, alpha, beta = words[:4]
    bases = [builder.inttoptr(word, BYTES) for word in words[4:7]]
    shape, *strides = (words[7 + i * depth :][:depth] for i in range(4))
    strides = [[builder.mul(stride, I64(layout.unit)) for stride in array] for array in strides]
    product = _Product(builder, layout, registers, alpha, beta)

    def run(start: Any, stop: Any) -> list[Any]:
        """The matrices from `start` up to `stop`, or up to the end of the stack's last axis."""
        rest, index = start, list[Any]()
        for size in reversed(shape[1:]):
            index.insert(0, builder.urem(rest, size))
            rest = builder.udiv(rest, size)
        index.insert(0, rest)
        firsts = [
            builder.gep(base, [functools.reduce(builder.add, map(builder.mul, index, array))])
            for base, array in zip(bases, strides, strict=True)
        ]
        left, wanted = builder.sub(shape[-1], index[-1]), builder.sub(stop, start)
        length = builder.select(builder.icmp_signed("<", left, wanted), left, wanted)

        def one(_: Any, *matrices: Any) -> list[Any]:
            product.emit(matrices)
            return [builder.gep(matrix, own[-1:]) for matrix, own in zip(matrices, strides, strict=True)]

        _repeat(builder, length, one, firsts)
        return [builder.add(start, length), stop]

    def take_ticket() -> Any:
        return builder.atomic_rmw("add", job, I64(1), "monotonic")

    def piece(ticket: Any, pieces: Any) -> list[Any]:
        """Successive tickets lie far apart, so that threads do not fault on the same page of a new output."""
        region = builder.mul(builder.urem(ticket, threads), share)
        number = builder.add(region, builder.udiv(ticket, threads))
        ends = [builder.udiv(builder.mul(count, i), pieces) for i in (number, builder.add(number, I64(1)))]
        _while_less(builder, run, ends)
        return [take_ticket(), pieces]

    share = builder.select(builder.icmp_signed(">", threads, I64(1)), I64(PIECES_A_THREAD), I64(1))
    pieces = builder.mul(threads, share)
    _while_less(builder, piece, [take_ticket(), pieces])
    builder.ret_void()
    return module


def _while_less(builder: Any, body: Callable[..., Sequence[Any]], state: Sequence[Any]) -> list[Any]:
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


def _repeat(builder: Any, count: Any, body: Callable[..., Sequence[Any]], state: Sequence[Any]) -> list[Any]:
    """`for i in range(count): state = body(i, *state)`, for a count of at least 1."""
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


class _Matrix(NamedTuple):
    """A pointer, and strides in bytes."""

    pointer: Any
    down: int
    across: int

    @property
    def transposed(self) -> "_Matrix":
        return _Matrix(self.pointer, self.across, self.down)


class _Product:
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

    def emit(self, pointers: Sequence[Any]) -> None:
        size, unit, _, m, k, n, a_strides, b_strides, out_strides, _ = self.layout
        strides = a_strides, b_strides, out_strides or (n * size // unit, size // unit)
        a, b, out = (_Matrix(p, s[0] * unit, s[1] * unit) for p, s in zip(pointers, strides, strict=True))
        if m > 1 and (n == 1 or out.down == size != out.across):  # vectors do better down the columns
            a, b, out, m, n = b.transposed, a.transposed, out.transposed, n, m
        if n > 1 and b.across != size:
            b = self.pack(b, k, n)
        for strips in _panels(n, self.lanes, self.registers.number):
            # A row of b and one element of a take the other registers.
            for row, height in _parts(m, min(16, (self.registers.number - 1) // len(strips) - 1), even=True):
                for i, sums in enumerate(self.tile(self.at(a, row, 0), b, height, strips)):
                    self.finish(sums, [self.at(out, row + i, column) for column, _ in strips])

    def tile(self, a: _Matrix, b: _Matrix, height: int, strips: list[tuple[int, int]]) -> list[list[Any]]:
        """The first `height` rows of a @ b, each as a vector for each strip of columns."""
        builder = self.builder

        def add_term(p: Any, *sums: Any) -> list[Any]:
            row = [self.load(self.at(b, p, column), width) for column, width in strips]
            totals, results = iter(sums), []
            for i in range(height):
                weight = builder.load(self.typed(self.at(self.at(a, 0, p), i, 0), self.item), align=1)
                for part in row:
                    results.append(
                        multiply_add(builder, splat(builder, weight, part.type.count), part, next(totals))
                    )
            return results

        sums = [ir.VectorType(self.item, width)(None) for _, width in strips] * height
        if self.layout.k > 4:
            sums = _repeat(builder, I64(self.layout.k), add_term, sums)
        else:
            for p in range(self.layout.k):
                sums = add_term(p, *sums)
        return [sums[i : i + len(strips)] for i in range(0, len(sums), len(strips))]

    def finish(self, sums: list[Any], places: list[_Matrix]) -> None:
        """Strips may overlap, so all are read before any is written."""
        builder, totals = self.builder, []
        for total, out in zip(sums, places, strict=True):
            width = total.type.count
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

            _repeat(self.builder, I64(k), copy_row, [])
            return packed
        for row, height in _parts(k, self.lanes):
            for column, width in _parts(n, self.lanes):
                columns = [self.load(self.at(b, row, column + j).transposed, height) for j in range(width)]
                for i, vector in enumerate(self.transpose(columns)):
                    self.store(vector, self.at(packed, row + i, column))
        return packed

    def transpose(self, vectors: list[Any]) -> list[Any]:
        """By way of a square of side 2^j."""
        builder, width, height = self.builder, len(vectors), vectors[0].type.count
        side = 2 ** (max(width, height) - 1).bit_length()
        nothing = vectors[0].type(ir.Undefined)
        vectors = vectors + [nothing] * (side - width)
        vectors = [shuffle(builder, v, nothing, [min(i, height) for i in range(side)]) for v in vectors]
        vectors = transpose_square(builder, vectors)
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
            return builder.load(self.typed(matrix, kind), align=1)
        vector = kind(ir.Undefined)
        for j in range(width):
            element = builder.load(self.typed(self.at(matrix, 0, j), self.item), align=1)
            vector = builder.insert_element(vector, element, I32(j))
        return vector

    def store(self, vector: Any, matrix: _Matrix) -> None:
        builder = self.builder
        if matrix.across == self.layout.itemsize:
            builder.store(vector, self.typed(matrix, vector.type), align=1)
            return
        for j in range(vector.type.count):
            element = builder.extract_element(vector, I32(j))
            builder.store(element, self.typed(self.at(matrix, 0, j), self.item), align=1)


def _parts(total: int, most: int, even: bool = False) -> list[tuple[int, int]]:
    """The start and length of each part of range(total). With `even`, the last is not left short."""
    if even:
        most = -(-total // -(-total // most))
    return [(start, min(most, total - start)) for start in range(0, total, most)]


def _panels(n: int, lanes: int, registers: int) -> list[list[tuple[int, int]]]:
    """The start and width of each strip of n columns, grouped into tiles.

    LLVM makes slow code of a vector that ends inside its second register. So the last strip is a whole
    register too, and overlaps the one before, which is in the same tile.
    """
    strips = [(min(start, max(0, n - lanes)), min(n, lanes)) for start in range(0, n, lanes)]
    tiles = -(-len(strips) // (3 if registers < 32 else 4))
    return [strips[len(strips) * i // tiles : len(strips) * (i + 1) // tiles] for i in range(tiles)]
