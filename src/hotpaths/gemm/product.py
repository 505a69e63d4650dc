"""alpha * a @ b + beta * out, computed by the library that owns the arrays."""

import sys
from typing import Any, TypeVar

import numpy as np

Array = TypeVar("Array")

_ARRAY_TYPES = {"numpy": "ndarray", "torch": "Tensor", "cupy": "ndarray"}


def gemm(a: Array, b: Array, out: Array | None = None, alpha: complex = 1, beta: complex = 0) -> Array:
    """Return `alpha * a @ b + beta * out`, written into `out` when it is given.

    `a` is (..., m, k) and `b` is (..., k, n); the leading axes broadcast. All arrays come from one of numpy,
    torch and cupy, and so does the result. With `beta == 0` the old contents of `out` are ignored, NaN
    included. `out` may overlap `a` or `b`.
    """
    return _gemm(a, b, out, alpha, beta)


def _gemm(a: Any, b: Any, out: Any, alpha: complex, beta: complex) -> Any:
    _check(a, b, out, beta)
    product = a @ b
    if alpha != 1:
        product = product * alpha
    if out is None:
        return product
    if beta != 0:
        product = product + beta * out
    library = _library(out, "out")
    if not library.can_cast(
        product.dtype, out.dtype, *(() if library.__name__ == "torch" else ("same_kind",))
    ):
        raise TypeError(f"out has type {out.dtype}, which cannot hold a result of type {product.dtype}")
    out[...] = product
    return out


def _library(array: object, name: str) -> Any:
    """The module that owns `array`. A library that was never imported cannot own it, so none is imported."""
    for module, kind in _ARRAY_TYPES.items():
        if isinstance(array, getattr(sys.modules.get(module), kind, ())):
            return sys.modules[module]
    raise TypeError(f"{name} must be a numpy, torch or cupy array, not {type(array).__name__}")


def _check(a: Any, b: Any, out: Any, beta: complex) -> None:
    library = _library(a, "a")
    for name, array in (("b", b), ("out", a if out is None else out)):
        if (other := _library(array, name)) is not library:
            raise TypeError(f"a is a {library.__name__} array but {name} is a {other.__name__} array")
    shapes = f"a has shape {tuple(a.shape)} and b has shape {tuple(b.shape)}"
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError(f"gemm needs matrices or stacks of matrices, but {shapes}")
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"the inner sizes differ: {shapes}")
    try:
        shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    except ValueError:
        raise ValueError(f"the stacks do not broadcast: {shapes}") from None
    if out is None:
        if beta != 0:
            raise ValueError("beta scales out, so a non-zero beta needs out")
    elif tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the product has shape {shape}")
