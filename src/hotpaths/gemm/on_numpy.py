"""Products of numpy arrays."""

import ctypes
import functools
from typing import Any

import numpy as np

from hotpaths._threads import blas_thread_count, together
from hotpaths.gemm import stacks
from hotpaths.gemm.stacks import Shape

TYPES = {np.ndarray}
FEWEST_MATRICES = 64  # numpy is through fewer before a kernel has started
MICROSECONDS_A_THREAD = 35
BLOCK = 2**21  # elements of a product that are held on their way into `out`; of a large matrix, half

_COMPILED = {np.dtype(np.float32), np.dtype(np.float64)}


def multiply(a: Any, b: Any, out: Any, alpha: Any, beta: Any, shapes: tuple[Shape, Shape, Shape]) -> Any:
    """The result of `gemm`, or None if the arguments call for a conversion."""
    dtype, shape = a.dtype, shapes[2]
    if type(alpha) is int and alpha == 1 and beta == 0 and stacks.is_slight(shape, FEWEST_MATRICES):
        if out is None:
            return a @ b
        if dtype is b.dtype is out.dtype:
            return np.matmul(a, b, out)  # it sees to an overlap itself
    if b.dtype != dtype or not (_fits(alpha, dtype) and _fits(beta, dtype)):
        return None
    if out is not None:
        if out.dtype != dtype or not out.flags.writeable:
            return None
        if np.may_share_memory(a, out):
            a = a.copy("K")
        if np.may_share_memory(b, out):
            b = b.copy("K")
    if len(shape) > 2 and (result := _by_kernel(a, b, out, alpha, beta, shapes)) is not None:
        return result
    if out is None:
        out = a @ b
    elif beta == 0 and (out.flags.c_contiguous or out.strides[-2] == out.itemsize):
        np.matmul(a, b, out)
    else:
        _by_blocks(a, b, out, alpha, beta, BLOCK if len(shape) > 2 else max(BLOCK, out.size * 0.51))
        return out
    if alpha != 1:
        out *= alpha
    return out


def _fits(scalar: Any, dtype: Any) -> bool:
    """Whether `scalar` is real, and leaves an array of `dtype` in that type."""
    if type(scalar) is int or type(scalar) is float:
        return dtype.kind in "fc"
    return isinstance(scalar, np.floating) and np.can_cast(scalar.dtype, dtype) and dtype.kind in "fc"


def _by_blocks(a: Any, b: Any, out: Any, alpha: Any, beta: Any, most: float) -> None:
    """numpy's product cannot add to `out`, so halve the job until its temporary has at most `most`."""
    if out.size <= most:
        product = a @ b
        if alpha != 1:
            product *= alpha
        if beta == 0:
            out[...] = product
            return
        if beta != 1:
            out *= beta
        out += product
        return
    *stack, m, n = out.shape
    a, b = (np.broadcast_to(array, (*stack, *array.shape[-2:])) for array in (a, b))
    if stack:
        parts = zip(
            *(np.array_split(array, 2) if stack[0] > 1 else array for array in (a, b, out)), strict=True
        )
    elif m >= n:
        parts = zip(np.array_split(a, 2), (b, b), np.array_split(out, 2), strict=True)
    else:
        parts = zip((a, a), np.array_split(b, 2, axis=1), np.array_split(out, 2, axis=1), strict=True)
    for left, right, block in parts:
        _by_blocks(left, right, block, alpha, beta, most)


def _by_kernel(a: Any, b: Any, out: Any, alpha: Any, beta: Any, shapes: tuple[Shape, Shape, Shape]) -> Any:
    if a.dtype not in _COMPILED:
        return None
    strides = a.strides, b.strides, None if out is None else out.strides
    plan = stacks.plan(a.itemsize, 1, shapes, strides, alpha != 1, beta != 0)
    if plan is None or plan.counted < FEWEST_MATRICES or not stacks.is_due(plan):
        return None
    kernel = stacks.kernel_for(plan.layout)
    if out is None:
        out = np.empty(shapes[2], a.dtype)
    threads = int(plan.microseconds / MICROSECONDS_A_THREAD)
    threads = min(threads, blas_thread_count()) if threads > 1 else 1
    job = stacks.job(plan, threads, alpha, beta, _address(a), _address(b), _address(out))
    if threads == 1:
        kernel.enter(0, 0, job)
    else:
        together(functools.partial(kernel.enter, 0, 0, job), threads)
    return out


def _address(array: Any) -> int:
    """`array.ctypes.data`, five times as fast. numpy's ABI keeps the pointer after the object header."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value
