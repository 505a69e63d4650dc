"""alpha * a @ b + beta * out: the checks, and the choice of who computes it."""

import sys
from itertools import zip_longest
from typing import Any

from hotpaths.gemm.stacks import Shape

_ARRAY_TYPES = {"numpy": "ndarray", "torch": "Tensor", "cupy": "ndarray"}
_backends: dict[type, Any] = {}


def gemm[Array](a: Array, b: Array, out: Array | None = None, alpha: complex = 1, beta: complex = 0) -> Array:
    """Return `alpha * a @ b + beta * out`, written into `out` when it is given.

    `a` is (..., m, k) and `b` is (..., k, n); the leading axes broadcast. All arrays come from one of numpy,
    torch and cupy, and so does the result. With `beta == 0` the old contents of `out` are ignored, NaN
    included. `out` may overlap `a` or `b`.
    """
    kind = type(a)
    backend = _backends.get(kind)
    if backend is None or type(b) is not kind or not (out is None or type(out) is kind):
        backend = _backend(a, b, out)
    a_shape, b_shape = tuple(a.shape), tuple(b.shape)  # type: ignore[attr-defined]
    shape = _product_shape(a_shape, b_shape)
    if out is None:
        if beta != 0:
            raise ValueError("beta scales out, so a non-zero beta needs out")
    elif (out_shape := out.shape) != shape:  # type: ignore[attr-defined]
        raise ValueError(f"out has shape {tuple(out_shape)}, but the product has shape {shape}")
    result = backend and backend.multiply(a, b, out, alpha, beta, (a_shape, b_shape, shape))
    return _by_operators(a, b, out, alpha, beta) if result is None else result


def _by_operators(a: Any, b: Any, out: Any, alpha: Any, beta: Any) -> Any:
    """The definition, which leaves conversions, gradients and subclasses to the arrays' own library."""
    library = _library(a, "a")
    is_torch = library.__name__ == "torch"
    if is_torch and out is not None and library.is_grad_enabled():
        # Backward reads these after `out`, with which they may share memory, has been overwritten.
        a, b, alpha, beta = (x.clone() if library.is_tensor(x) else x for x in (a, b, alpha, beta))
    product = a @ b
    if not isinstance(alpha, int | float) or alpha != 1:  # a tensor may need its gradient
        product = product * alpha
    if out is None:
        return product
    if is_torch and library.is_tensor(beta):  # it has a gradient at 0 too, which needs a copy of `out`
        product = product + beta * out.where(out.isfinite() | (beta != 0), 0)
    elif beta != 0:
        product = product + beta * out
    casting = () if is_torch else ("same_kind",)
    if not library.can_cast(product.dtype, out.dtype, *casting):
        raise TypeError(f"out has type {out.dtype}, which cannot hold a result of type {product.dtype}")
    out[...] = product
    return out


def _backend(a: object, b: object, out: object) -> Any:
    """The module with shortcuts for these arrays. None for subclasses, which may redefine the operators."""
    if out is None:
        out = a
    backend = _backends.get(type(a))
    if backend is None or type(b) not in backend.TYPES or type(out) not in backend.TYPES:
        library = _library(a, "a")
        for name, array in (("b", b), ("out", out)):
            if (other := _library(array, name)) is not library:
                raise TypeError(f"a is a {library.__name__} array but {name} is a {other.__name__} array")
        if library.__name__ == "numpy":
            from hotpaths.gemm import on_numpy as backend
        elif library.__name__ == "torch":
            from hotpaths.gemm import on_torch as backend
        else:
            from hotpaths.gemm import on_cupy as backend
        assert backend
        if not {type(a), type(b), type(out)} <= backend.TYPES:
            return None
        _backends[type(a)] = backend
    return backend


def _library(array: object, name: str) -> Any:
    """The module that owns `array`. A library that was never imported cannot own it, so none is imported."""
    for module, kind in _ARRAY_TYPES.items():
        if isinstance(array, getattr(sys.modules.get(module), kind, ())):
            return sys.modules[module]
    raise TypeError(f"{name} must be a numpy, torch or cupy array, not {type(array).__name__}")


def _product_shape(a: Shape, b: Shape) -> Shape:
    if len(a) < 2 or len(b) < 2:
        problem = "gemm needs matrices or stacks of matrices, but"
    elif a[-1] != b[-2]:
        problem = "the inner sizes differ:"
    elif len(b) == 2 or a[:-2] == b[:-2]:
        return a[:-1] + b[-1:]
    else:
        shape = [b[-1], a[-2]]
        for left, right in zip_longest(a[-3::-1], b[-3::-1], fillvalue=1):
            if left != right and left != 1 and right != 1:
                break
            shape.append(right if left == 1 else left)
        else:
            return tuple(shape[::-1])
        problem = "the stacks do not broadcast:"
    raise ValueError(f"{problem} a has shape {a} and b has shape {b}")
