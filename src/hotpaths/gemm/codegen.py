"""Machine code for a stack of small products whose sides and layout are known.

A kernel is a C function `(int64, int64, job)` that any number of threads may enter at once. Each takes
tickets for pieces of the stack until none is left. The job is 8-byte words:

    next ticket, threads, count, alpha, beta, the addresses of a, b and out,
    the stack's shape, then its strides in a, in b and in out

The two integers are ignored: they let torch's thread pool call the kernel.
"""

import ctypes
import functools
from typing import Any

from llvmlite import binding, ir

from hotpaths.gemm.emitting import BYTES, I64, repeat, while_less
from hotpaths.gemm.tiles import Layout, Product, Registers

PIECES_A_THREAD = 16


class StackKernel:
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
    product = Product(builder, layout, registers, alpha, beta)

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
            product.emit(matrices, [own[-1] for own in strides])
            return [builder.gep(matrix, own[-1:]) for matrix, own in zip(matrices, strides, strict=True)]

        repeat(builder, length, one, firsts)
        return [builder.add(start, length), stop]

    def take_ticket() -> Any:
        return builder.atomic_rmw("add", job, I64(1), "monotonic")

    def piece(ticket: Any, pieces: Any) -> list[Any]:
        """Successive tickets lie far apart, so that threads do not fault on the same page of a new output."""
        region = builder.mul(builder.urem(ticket, threads), share)
        number = builder.add(region, builder.udiv(ticket, threads))
        ends = [builder.udiv(builder.mul(count, i), pieces) for i in (number, builder.add(number, I64(1)))]
        while_less(builder, run, ends)
        return [take_ticket(), pieces]

    share = builder.select(builder.icmp_signed(">", threads, I64(1)), I64(PIECES_A_THREAD), I64(1))
    pieces = builder.mul(threads, share)
    while_less(builder, piece, [take_ticket(), pieces])
    builder.ret_void()
    return module
