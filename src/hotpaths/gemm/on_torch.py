"""Products of torch tensors."""

import ctypes
import functools
import math
import mmap
from typing import Any

import torch

from hotpaths._threads import torch_parallel_for
from hotpaths._transforms import is_transformed
from hotpaths.gemm import stacks
from hotpaths.gemm.stacks import Shape

TYPES = {torch.Tensor, torch.nn.Parameter}
FEWEST_MATRICES = 256  # torch is through fewer before a kernel has started
MICROSECONDS_A_THREAD = 5
HUGE_OUTPUT = 2**22  # bytes; from this size on, numpy too asks for huge pages

_COMPILED = {torch.float32: 4, torch.float64: 8}
_REAL = (int, float)
_is_compiling, _has_storage = torch.compiler.is_compiling, torch._C._has_storage


def multiply(a: Any, b: Any, out: Any, alpha: Any, beta: Any, shapes: tuple[Shape, Shape, Shape]) -> Any:
    """The result of `gemm`, or None if the arguments call for a conversion or for torch's bookkeeping."""
    if out is None and type(alpha) is int and alpha == 1 and stacks.is_slight(shapes[2], 4 * FEWEST_MATRICES):
        return torch.matmul(a, b)
    if not (isinstance(alpha, _REAL) and isinstance(beta, _REAL)) or _is_compiling():
        return None
    if out is not None:
        dtype = out.dtype
        # With alpha = 0 BLAS would not read a and b, and so lose their NaN.
        if not (alpha and a.dtype is dtype is b.dtype and dtype.is_floating_point and _are_plain(a, b, out)):
            return None
        a, b = _apart_from(out, a, b)
    if len(shapes[2]) > 2 and (result := _by_kernel(a, b, out, alpha, beta, shapes)) is not None:
        return result
    if out is not None:
        return _by_blas(a, b, out, alpha, beta, shapes[2])
    product = torch.matmul(a, b)
    if alpha == 1:
        return product
    return product.mul_(alpha) if product.is_floating_point() else product * alpha


def _are_plain(a: Any, b: Any, out: Any) -> bool:
    """Dense tensors on one device, whose product needs neither a gradient nor a cast."""
    return (
        _has_storage(a) and _has_storage(b) and _has_storage(out)  # not sparse, nor wrapped by vmap or grad
        and not ((a.requires_grad or b.requires_grad or out.requires_grad) and torch.is_grad_enabled())
        and ((a.is_cpu and b.is_cpu and out.is_cpu) or a.device == b.device == out.device)
        and not torch._C._is_any_autocast_enabled()
        and not is_transformed()
    )  # fmt: skip


def _apart_from(out: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """a and b, each copied if it may share memory with `out`."""
    start, stop = _extent(out)
    a_start, a_stop = _extent(a)
    b_start, b_stop = _extent(b)
    return (
        a.clone() if a_start < stop and start < a_stop else a,
        b.clone() if b_start < stop and start < b_stop else b,
    )


def _extent(tensor: Any) -> tuple[int, int]:
    start = tensor.data_ptr()
    if tensor.is_contiguous():
        return start, start + tensor.nbytes
    last = sum([(size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)])
    return start, start + (last + 1) * tensor.itemsize


def _by_blas(a: Any, b: Any, out: Any, alpha: float, beta: float, shape: Shape) -> Any:
    """Write straight into `out`. None if its stack cannot be seen as one axis."""
    if len(shape) == 2:
        if alpha == 1 and beta == 0:  # a microsecond less
            return torch.mm(a, b, out=out)
        return out.addmm_(a, b, beta=beta, alpha=alpha)
    *stack, m, n = shape
    count, k = math.prod(stack), a.shape[-1]
    if b.ndim == 2 and a.is_contiguous() and out.is_contiguous():
        out.view(count * m, n).addmm_(a.view(count * m, k), b, beta=beta, alpha=alpha)
    elif len(stack) == 1 and a.shape[:-2] == b.shape[:-2]:
        out.baddbmm_(a, b, beta=beta, alpha=alpha)
    elif len(stack) == 1 or out.is_contiguous():
        a, b = a.expand(*stack, m, k).reshape(count, m, k), b.expand(*stack, k, n).reshape(count, k, n)
        out.view(count, m, n).baddbmm_(a, b, beta=beta, alpha=alpha)
    else:
        return None
    return out


def _by_kernel(a: Any, b: Any, out: Any, alpha: Any, beta: Any, shapes: tuple[Shape, Shape, Shape]) -> Any:
    itemsize = _COMPILED.get(a.dtype)
    if not (itemsize and a.is_cpu and _has_storage(a) and _has_storage(b)):
        return None
    strides = a.stride(), b.stride(), None if out is None else out.stride()
    plan = stacks.plan(itemsize, itemsize, shapes, strides, alpha != 1, beta != 0)
    if plan is None or plan.counted < FEWEST_MATRICES:
        return None
    if not (stacks.is_due(plan) and _may_bypass_torch(a, b, out)):
        return None
    kernel = stacks.kernel_for(plan.layout)
    if out is None:
        out = _empty(a, shapes[2])
    else:
        torch.autograd.graph.increment_version(out)
    threads = max(1, min(int(plan.microseconds / MICROSECONDS_A_THREAD), torch.get_num_threads()))
    job = stacks.job(plan, threads, alpha, beta, a.data_ptr(), b.data_ptr(), out.data_ptr())
    torch_parallel_for(threads, kernel.address, job)
    return out


def _may_bypass_torch(a: Any, b: Any, out: Any) -> bool:
    """Whether the tensors' memory holds their values, and torch would neither watch nor refuse the call."""
    if out is None:
        if not (_are_plain(a, b, a) and a.dtype is b.dtype):
            return False
    elif (
        out.is_neg()
        or not out.data_ptr()
        or 0 in out.stride()
        or (out.is_inference() and not torch.is_inference_mode_enabled())
    ):
        return False
    return bool(a.data_ptr() and b.data_ptr()) and not (
        a.is_neg()
        or b.is_neg()
        or torch.overrides.has_torch_function_variadic(a, b)
        or torch.are_deterministic_algorithms_enabled()
    )


def _empty(like: Any, shape: Shape) -> Any:
    """A new tensor. Faulting a large one in by 4 KiB pages takes several times as long as the product."""
    tensor = like.new_empty(shape)
    if tensor.nbytes >= HUGE_OUTPUT and hasattr(mmap, "MADV_HUGEPAGE"):
        skip = -tensor.data_ptr() % mmap.PAGESIZE
        start, length = ctypes.c_void_p(tensor.data_ptr() + skip), ctypes.c_size_t(tensor.nbytes - skip)
        _libc().madvise(start, length, mmap.MADV_HUGEPAGE)
    return tensor


@functools.cache
def _libc() -> Any:
    return ctypes.CDLL(None)
