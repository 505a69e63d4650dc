"""Which stacks get a compiled kernel, and when."""

import functools
import math
import struct
from typing import Any, NamedTuple

Shape = tuple[int, ...]

LONGEST_SIDE = 64
SLIGHT_ELEMENTS = 4096
PRODUCTS_A_MATRIX = 2**14  # a matrix that takes more multiplications counts as several
MOST_KERNELS = 256
MOST_WAITING = 4096

# A layout is compiled once its earlier calls add up to so many matrices. The first kernels come at the low
# price. The high one repays a compilation, and so bounds what a program of endless layouts can lose.
LOW_PRICE, HIGH_PRICE, LOW_PRICED_KERNELS = 2000, 200_000, 128
# A first call is worth compiling for if the library would take about a tenth of a second over it.
REPAYING_MATRICES, REPAYING_PRODUCTS = 2e6, 1e9

_pack = struct.Struct("3q2d3Q").pack
_kernels: dict[tuple[Any, ...], Any] = {}
_waiting: dict[tuple[Any, ...], int] = {}


def is_slight(shape: Shape, matrices: int) -> bool:
    """Whether a product is over so soon that looking for a better way would cost more than it saves."""
    size = math.prod(shape)
    return size <= SLIGHT_ELEMENTS and size < matrices * shape[-1] * shape[-2]


class StackCall(NamedTuple):
    """What follows from a call's shapes and strides. Working it out takes as long as a small stack."""

    layout: tuple[Any, ...]  # the fields of `tiles.Layout`
    counted: int  # the matrices, of which a large one counts as several
    repays: bool  # whether this call alone is worth compiling for
    microseconds: float  # roughly what a kernel takes on one core
    matrices: int
    walk: bytes  # the stack's shape and strides, as a job holds them


@functools.lru_cache(MOST_WAITING)
def plan(
    itemsize: int,
    unit: int,
    shapes: tuple[Shape, Shape, Shape],
    strides: tuple[Shape, Shape, Shape | None],
    scales: bool,
    accumulates: bool,
) -> StackCall | None:
    """None if no kernel takes such matrices. Strides are in `unit` bytes, and None for a new `out`."""
    (*stack, m, n), k, (a_strides, b_strides, out_strides) = shapes[2], shapes[0][-1], strides
    if not (min(m, k, n) > 0 and max(m, k, n) <= LONGEST_SIDE):
        return None
    if out_strides is None:
        out_strides = tuple(itemsize // unit * math.prod(shapes[2][i + 1 :]) for i in range(len(stack) + 2))
    every = a_strides, b_strides, out_strides
    layout = itemsize, unit, len(stack), m, k, n, *(own[-2:] for own in every), scales, accumulates
    count, products = math.prod(stack), m * k * n
    steps = [step for pair in zip(shapes, every, strict=True) for step in _steps(len(stack), *pair)]
    return StackCall(
        layout,
        count * (products // PRODUCTS_A_MATRIX or 1),
        count >= REPAYING_MATRICES or count * products >= REPAYING_PRODUCTS,
        count * (1e-3 + itemsize * ((m * k + k * n + m * n) * 1e-5 + products * 1.5e-6)),
        count,
        struct.pack(f"{4 * len(stack)}q", *stack, *steps),
    )


def _steps(depth: int, shape: Shape, strides: Shape) -> list[int]:
    """An array's strides along the `depth` axes of the stack, to which it broadcasts."""
    own = [stride if size > 1 else 0 for size, stride in zip(shape[:-2], strides, strict=False)]
    return [0] * (depth - len(own)) + own


def is_due(plan: StackCall) -> bool:
    """Whether a call should go to a kernel. If not, it counts towards compiling one."""
    if plan.layout in _kernels:
        return True
    earlier = _waiting.get(plan.layout, 0)
    if earlier >= (LOW_PRICE if len(_kernels) < LOW_PRICED_KERNELS else HIGH_PRICE):
        return True
    if len(_waiting) >= MOST_WAITING:
        _waiting.clear()
    _waiting[plan.layout] = earlier + plan.counted
    return plan.repays


def kernel_for(layout: tuple[Any, ...]) -> Any:
    """Threads that race here at worst compile twice. A caller's reference keeps an evicted kernel alive."""
    kernel = _kernels.get(layout)
    if kernel is None:
        from hotpaths.gemm.codegen import Layout, StackKernel

        kernel = _kernels[layout] = StackKernel(Layout(*layout))
        _waiting.pop(layout, None)
        for oldest in list(_kernels)[:-MOST_KERNELS]:
            _kernels.pop(oldest, None)
    return kernel


def job(plan: StackCall, threads: int, alpha: float, beta: float, a: int, b: int, out: int) -> bytes:
    """A kernel's argument, for arrays at three addresses. It counts tickets in it, so it serves one call."""
    return _pack(0, threads, plan.matrices, alpha, beta, a, b, out) + plan.walk
