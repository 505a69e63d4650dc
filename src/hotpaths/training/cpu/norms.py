"""Batch normalisation and ReLU as one operation, which keeps only its input for backward.

A task is one channel. Its planes are read once from memory, and then again from cache.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hotpaths.training.cpu.eligibility import are_plain, needs_torch, save, saved
from hotpaths.training.cpu.launching import kernel
from hotpaths.training.cpu.lines import (
    fma,
    inline,
    lanes_of,
    load,
    precise,
    store,
    total,
    where_positive,
    zeros,
)
from hotpaths.training.cpu.memory import empty

MEAN, SPREAD, SCALE, SHIFT, COLUMNS = range(5)  # of `fitted`. The spread is 1 / sqrt(variance + eps).


@inline
def _planes(channel: int, batch: int, channels: int, plane: int) -> Any:
    return range(channel * plane, batch * channels * plane, channels * plane)


@inline
def _moments(x: Any, planes: Any, plane: int, count: int) -> Any:
    """The mean and the variance. Sums are in float64: on a plain background, roundings all lean one way."""
    sums = squares = precise(zeros(x))
    for start in planes:
        for i in range(start, start + plane, lanes_of(x)):
            sums = sums + precise(load(x, i))
    mean = total(sums) / count
    for start in planes:
        for i in range(start, start + plane, lanes_of(x)):
            centred = precise(load(x, i)) - mean
            squares = fma(centred, centred, squares)
    return mean, total(squares) / count


@kernel("RRRRRRRqqqqqdd")
def _forward(begin: int, end: int, job: Any) -> None:
    x, z, fitted, weight, bias, means, variances, batch, channels, plane, fit, affine, momentum, eps = job[0]
    count = batch * plane
    for c in range(begin, end):
        planes, at = _planes(c, batch, channels, plane), c * COLUMNS
        if fit:
            mean, variance = _moments(x, planes, plane, count)
            means[c] += momentum * (mean - means[c])
            variances[c] += momentum * (variance * count / (count - 1) - variances[c])
            fitted[at + MEAN], fitted[at + SPREAD] = mean, 1 / math.sqrt(variance + eps)
            fitted[at + SCALE] = fitted[at + SPREAD] * (weight[c] if affine else 1)
            fitted[at + SHIFT] = bias[c] if affine else 0
        centre, scale, shift = fitted[at + MEAN], fitted[at + SCALE], zeros(x) + fitted[at + SHIFT]
        for start in planes:
            for i in range(start, start + plane, lanes_of(x)):
                y = fma(load(x, i) - centre, scale, shift)
                store(z, i, where_positive(y, y))


@kernel("RRRRRRqqq")
def _backward(begin: int, end: int, job: Any) -> None:
    x, dz, dx, fitted, dweight, dbias, batch, channels, plane = job[0]
    count = batch * plane
    for c in range(begin, end):
        planes, at = _planes(c, batch, channels, plane), c * COLUMNS
        centre, scale, shift = fitted[at + MEAN], fitted[at + SCALE], zeros(x) + fitted[at + SHIFT]
        sums = products = precise(zeros(x))
        for start in planes:
            for i in range(start, start + plane, lanes_of(x)):
                centred = load(x, i) - centre
                dy = where_positive(fma(centred, scale, shift), load(dz, i))
                sums, products = sums + precise(dy), products + precise(dy * centred)
        plain, weighted = total(sums), total(products)
        dweight[c], dbias[c] = weighted * fitted[at + SPREAD], plain
        slope = -weighted / count * fitted[at + SPREAD] ** 2
        for start in planes:
            for i in range(start, start + plane, lanes_of(x)):
                centred = load(x, i) - centre
                dy = where_positive(fma(centred, scale, shift), load(dz, i))
                store(dx, i, fma(centred, slope, dy - plain / count) * scale)


class Recipe(NamedTuple):
    """What makes an output again, so that the next layer need not keep it."""

    x: Tensor
    weight: Tensor | None
    bias: Tensor | None
    fitted: Tensor
    eps: float

    def make(self) -> Tensor:
        return _NormRelu.apply(*self, None)


def norm_relu(norm: nn.BatchNorm2d, x: Tensor) -> tuple[Tensor, Recipe] | None:
    """relu(norm(x)) and its recipe, or None where torch has to do it."""
    weight, bias, mean, variance = norm.weight, norm.bias, norm.running_mean, norm.running_var
    if (
        not (norm.training and norm.track_running_stats)
        or norm.momentum is None
        or mean is None
        or variance is None
    ):
        return None
    vectors = (mean, variance) if weight is None and bias is None else (mean, variance, weight, bias)
    if not are_plain(x, *vectors) or x.ndim != 4 or not x.numel() or x.shape[2] * x.shape[3] % 16:
        return None
    if any(vector.shape != x.shape[1:2] for vector in vectors):
        return None
    if norm.num_batches_tracked is not None:
        norm.num_batches_tracked.add_(1)
    recipe = Recipe(x, weight, bias, x.new_empty(x.shape[1], COLUMNS), norm.eps)
    return _NormRelu.apply(*recipe, (mean, variance, norm.momentum)), recipe


class _NormRelu(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Any, bias: Any, fitted: Tensor, eps: float, running: Any
    ) -> Tensor:
        """With `running` statistics to update, this fills `fitted`. Without, it reads it."""
        batch, channels, height, width = x.shape
        z, (means, variances, momentum) = empty(x, *x.shape), running or (x, x, 0)
        tensors = (
            x.contiguous(),
            z,
            fitted.contiguous(),
            *((x, x) if weight is None else (weight, bias)),
            means,
            variances,
        )
        flags = running is not None, weight is not None
        _forward(channels, *tensors, batch, channels, height * width, *flags, momentum, eps)
        save(ctx, z, x, weight, bias, fitted)
        ctx.eps = eps
        return z

    @staticmethod
    def backward(ctx: Any, dz: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias, fitted = saved(ctx, dz)
        if needs_torch(dz):

            def plain(x: Tensor, scale: Any = None, shift: Any = None) -> Tensor:
                return functional.batch_norm(x, None, None, scale, shift, training=True, eps=ctx.eps).relu()

            gradients = torch.func.vjp(plain, x, *(() if weight is None else (weight, bias)))[1](dz)
        else:
            batch, channels, height, width = x.shape
            gradients = dx, dweight, dbias = empty(x, *x.shape), x.new_empty(channels), x.new_empty(channels)
            tensors = x.contiguous(), dz.contiguous(), dx, fitted.contiguous(), dweight, dbias
            _backward(channels, *tensors, batch, channels, height * width)
        return gradients[0], *((None, None) if weight is None else gradients[1:]), None, None, None
