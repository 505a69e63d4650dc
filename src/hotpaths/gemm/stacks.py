"""Which stacks get a compiled kernel, and when."""

import functools
import math
import struct
from typing import Any

Shape = tuple[int, ...]

LONGEST_SIDE = 32
SLIGHT_ELEMENTS = 4096
MOST_KERNELS = 256
MOST_WAITING = 4096

# A layout is compiled once its earlier calls add up to so many matrices. The first kernels come at the low
# price. The high one repays a compilation, and so bounds what a program of endless layouts can lose.
LOW_PRICE, HIGH_PRICE, LOW_PRICED_KERNELS = 2000, 200_000, 128
# A first call is worth compiling for if the library would take about a tenth of a second over it.
REPAYING_MATRICES, REPAYING_PRODUCTS = 2e6, 1e9

_kernels: dict[tuple[Any, ...], Any] = {}
_waiting: dict[tuple[Any, ...], int] = {}


def is_slight(shape: Shape, matrices: int) -> bool:
    """Whether a product is over so soon that looking for a better way would cost more than it saves."""
    size = math.prod(shape)
    return size <= SLIGHT_ELEMENTS and size < matrices * shape[-1] * shape[-2]


def is_due(layout: tuple[Any, ...], count: int) -> bool:
    """Whether `count` matrices should go to a kernel. If not, they count towards compiling it.

    `layout` has the fields of `codegen.Layout`.
    """
    if layout in _kernels:
        return True
    _, _, _, m, k, n, _, _, _, _ = layout
    if not (0 < m <= LONGEST_SIDE and 0 < k <= LONGEST_SIDE and 0 < n <= LONGEST_SIDE):
        return False
    earlier = _waiting.get(layout, 0)
    if earlier >= (LOW_PRICE if len(_kernels) < LOW_PRICED_KERNELS else HIGH_PRICE):
        return True
    if len(_waiting) >= MOST_WAITING:
        _waiting.clear()
    _waiting[layout] = earlier + count
    return count >= REPAYING_MATRICES or count * m * k * n >= REPAYING_PRODUCTS


def kernel_for(layout: tuple[Any, ...]) -> Any:
    """Threads that race here at worst compile twice. A caller's reference keeps an evicted kernel alive."""
    kernel = _kernels.get(layout)
    if kernel is None:
        from hotpaths.gemm.codegen import Kernel, Layout

        kernel = _kernels[layout] = Kernel(Layout(*layout))
        _waiting.pop(layout, None)
        for oldest in list(_kernels)[:-MOST_KERNELS]:
            _kernels.pop(oldest, None)
    return kernel


def microseconds(layout: tuple[Any, ...], count: int) -> float:
    """Roughly what a kernel takes on one core."""
    itemsize, _, _, m, k, n, _, _, _, _ = layout
    return count * (1e-3 + itemsize * ((m * k + k * n + m * n) * 1e-5 + m * k * n * 1.5e-6))


def strides_in(stack: Shape, shape: Shape, strides: Shape) -> Shape:
    """An array's strides along the axes of `stack`, to which it broadcasts."""
    if shape[:-2] == stack:
        return strides[:-2]
    own = [stride if size > 1 else 0 for size, stride in zip(shape[:-2], strides, strict=False)]
    return (0,) * (len(stack) - len(own)) + tuple(own)


def job(threads: int, alpha: float, beta: float, addresses: Shape, stack: Shape, strides: Shape) -> bytes:
    """A kernel's argument. The kernel counts tickets in it, so it serves one call."""
    return _packer(len(stack))(0, threads, math.prod(stack), alpha, beta, *addresses, *stack, *strides)


@functools.cache
def _packer(depth: int) -> Any:
    return struct.Struct(f"3q2d3Q{4 * depth}q").pack
