"""Matrix products that read their operands where they lie. On these shapes, BLAS spends its time repacking.

The result is made in tiles of six rows by one wide line. The left matrix is read an element at a time, so it
can have any strides. Rows of the right matrix and of the result are whole lines.
"""

from typing import Any

import torch
from numba.extending import register_jitable
from torch import Tensor

from hotpaths.training.adam import BETA1, BETA2, Adam, Moments
from hotpaths.training.cpu.launching import kernel
from hotpaths.training.cpu.lines import (
    advance,
    fma,
    inline,
    lanes_of,
    load,
    load_like,
    prefetch,
    sqrt,
    store,
    wide_zeros,
    zeros,
)

ROWS = 6  # 12 of AVX2's 16 registers, 24 of the 32 of AVX-512 or NEON
DEPTH = 64  # rows of a transposed left matrix to walk at once: each is on a page of its own
SHALLOW = 8  # up to this depth an update is all traffic, and goes faster a row at a time
PANEL = 64  # columns of the right matrix to keep in cache


@inline
def _tile(zero: Any, left: Any, rows: int, b: Any, b_step: int, depth: int, ahead: int) -> Any:
    """Six rows of `left` times the width of `zero` of `b`. Rows past `rows` repeat the last one."""
    a, down, across = left
    last = rows - 1
    a1, a2 = advance(a, min(1, last) * down), advance(a, min(2, last) * down)
    a3, a4 = advance(a, min(3, last) * down), advance(a, min(4, last) * down)
    a5, coming = advance(a, last * down), advance(a, ahead)
    c0 = c1 = c2 = c3 = c4 = c5 = zero
    for k in range(depth):
        line, i = load_like(zero, b, k * b_step), k * across
        prefetch(coming, k * max(across, ROWS))
        c0, c1, c2 = fma(a[i], line, c0), fma(a1[i], line, c1), fma(a2[i], line, c2)
        c3, c4, c5 = fma(a3[i], line, c3), fma(a4[i], line, c4), fma(a5[i], line, c5)
    return c0, c1, c2, c3, c4, c5


@inline
def _put(c: Any, step: int, rows: int, tile: Any, add: bool) -> None:
    for row in range(ROWS):
        if row < rows:
            store(c, row * step, tile[row] + load_like(tile[0], c, row * step) if add else tile[row])


@register_jitable
def product(left: Any, b: Any, c: Any, step: int, size: Any, add: bool) -> None:
    """Set `c` to left @ b, or add that to it.

    `left` is a pointer and its two strides, `step` is the distance between rows in `b` and `c`, and `size` is
    the height, depth and width.
    """
    (a, down, across), (height, depth, width) = left, size
    wide, ahead = lanes_of(wide_zeros(a)), ROWS * down if across == 1 else 4 * lanes_of(a)
    for top in range(0, height, ROWS):
        rows, out = min(ROWS, height - top), advance(c, top * step)
        part = advance(a, top * down), down, across
        for j in range(0, width - width % wide, wide):
            tile = _tile(wide_zeros(a), part, rows, advance(b, j), step, depth, ahead)
            _put(advance(out, j), step, rows, tile, add)
        for j in range(width - width % wide, width, lanes_of(a)):
            narrow = _tile(zeros(a), part, rows, advance(b, j), step, depth, ahead)
            _put(advance(out, j), step, rows, narrow, add)


@kernel("RRRqqqqqq")
def _multiply(begin: int, end: int, job: Any) -> None:
    a, b, c, down, across, height, depth, width, add = job[0]
    top, span = begin * ROWS, depth if across == 1 else DEPTH
    for j in range(0, width, PANEL):
        for k in range(0, depth, span):
            left = advance(a, top * down + k * across), down, across
            size = min(end * ROWS, height) - top, min(span, depth - k), min(PANEL, width - j)
            product(left, advance(b, k * width + j), advance(c, top * width + j), width, size, add + k > 0)


@inline
def _adam_line(state: Any, i: int, gradient: Any, rates: Any) -> None:
    (weights, means, squares), (rate, unbias, eps, decay) = state, rates
    mean = load_like(gradient, means, i)
    mean = fma(gradient - mean, 1 - BETA1, mean)
    square = fma(gradient * (1 - BETA2), gradient, load_like(gradient, squares, i) * BETA2)
    store(means, i, mean)
    store(squares, i, square)
    store(
        weights, i, fma(mean / (sqrt(square) * unbias + eps), -rate, load_like(gradient, weights, i) * decay)
    )


@inline
def _adam(state: Any, at: int, step: int, rows: int, tile: Any, rates: Any) -> None:
    for row in range(ROWS):
        if row < rows:
            for coming in range(PANEL, PANEL + lanes_of(tile[0]), lanes_of(state[0])):
                for array in state:
                    prefetch(array, at + row * step + coming)
            _adam_line(state, at + row * step, tile[row], rates)


@kernel("RRRRRqqqqqdddd")
def _update(begin: int, end: int, job: Any) -> None:
    a, b, weights, means, squares, down, across, height, depth, width = job[0][:10]
    state, rates, wide = (weights, means, squares), job[0][10:], lanes_of(wide_zeros(a))
    if depth <= SHALLOW:
        for row in range(begin * ROWS, min(end * ROWS, height)):
            for j in range(0, width, lanes_of(a)):
                gradient = zeros(a)
                for k in range(depth):
                    gradient = fma(a[row * down + k * across], load(b, k * width + j), gradient)
                _adam_line(state, row * width + j, gradient, rates)
        return
    for top in range(begin * ROWS, end * ROWS, ROWS):
        rows, left = min(ROWS, height - top), (advance(a, top * down), down, across)
        for j in range(0, width - width % wide, wide):
            tile = _tile(wide_zeros(a), left, rows, advance(b, j), width, depth, 0)
            _adam(state, top * width + j, width, rows, tile, rates)
        for j in range(width - width % wide, width, lanes_of(a)):
            narrow = _tile(zeros(a), left, rows, advance(b, j), width, depth, 0)
            _adam(state, top * width + j, width, rows, narrow, rates)


def multiply(a: Tensor, b: Tensor, c: Tensor, add: bool = False) -> Tensor:
    """Set `c` to a @ b, or add that to it. `b` and `c` are contiguous."""
    (height, depth), width = a.shape, b.shape[1]
    _multiply(-(-height // ROWS), a, b, c, *a.stride(), height, depth, width, add)
    return c


def update(weight: Tensor, a: Tensor, b: Tensor, state: Moments, adam: Adam) -> None:
    """Make Adam's update for the gradient a @ b, each tile of which is used as soon as it is made."""
    (height, depth), width = a.shape, b.shape[1]
    if (height, weight.numel(), weight.dtype) != (len(weight), height * width, a.dtype):
        raise RuntimeError("a weight changed its shape or type between backward and its update")
    step = state.step.add_(1).item()
    rates = adam.lr / (1 - BETA1**step), (1 - BETA2**step) ** -0.5, adam.eps, 1 - adam.lr * adam.weight_decay
    tensors = a, b, weight, state.exp_avg, state.exp_avg_sq
    _update(-(-height // ROWS), *tensors, *a.stride(), height, depth, width, *rates)
    torch.autograd.graph.increment_version(weight)
