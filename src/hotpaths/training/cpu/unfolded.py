"""Convolution on small maps, as a product of the weights, where they lie, and the unfolded input.

With few pixels the weights are most of the traffic, and each pass reads them once. The unfolded input has a
row for each channel and tap, and a column for each output pixel of a group of images, padded to whole lines.
"""

from typing import Any

import torch
from numba import uint64
from torch import Tensor
from torch.nn import functional

from hotpaths.training.cpu import products
from hotpaths.training.cpu.launching import kernel
from hotpaths.training.cpu.lines import advance
from hotpaths.training.cpu.memory import GRADIENTS, INPUTS, OUTPUTS, empty, scratch

PADDING = 16  # a line of float32, or two of float64


@kernel("RRIqqqq")
def _unfold(begin: int, end: int, job: Any) -> None:
    """Copy each channel's elements to the matrix. `moves` has those that exist first, then the zeros."""
    x, matrix, moves, plane, step, existing, count = job[0]
    for channel in range(begin, end):
        source, target = advance(x, channel * plane), advance(matrix, channel * step)
        for i in range(uint64(existing)):
            target[moves[2 * i]] = source[moves[2 * i + 1]]
        for i in range(existing, count):
            target[moves[2 * i]] = 0


@kernel("RRIqqq")
def _fold(begin: int, end: int, job: Any) -> None:
    x, matrix, moves, plane, step, existing = job[0]
    for channel in range(begin, end):
        source, target = advance(matrix, channel * step), advance(x, channel * plane)
        for i in range(existing):
            target[moves[2 * i + 1]] += source[moves[2 * i]]


class Unfolded:
    """The three passes of one convolution, for inputs of one shape that are unfolded all at once."""

    def __init__(self, shape: tuple[int, ...], size: tuple[int, int], *window: Any) -> None:
        """`size` is the output's; `window` is the kernel size, dilation, padding and stride."""
        batch, self._channels, height, width = self._shape = shape
        self.size, self._plane, self._pixels = size, height * width, batch * size[0] * size[1]
        self._taps, self._padded = window[0][0] * window[0][1], self._pixels + -self._pixels % PADDING
        self._depth = self._channels * self._taps
        # Unfolding the pixels' own offsets tells where each element of channel 0's rows comes from.
        offsets = torch.arange(self._plane) + torch.arange(batch)[:, None] * self._channels * self._plane
        unfolded = functional.unfold((offsets + 1).double().view(batch, 1, height, width), *window)
        sources = self._as_matrix(unfolded).long() - 1  # (tap, pixel)
        self._existing = int((sources >= 0).sum())
        self._by_tap, self._by_pixel = _moves(sources, self._padded), _moves(sources.T, self._depth)

    def _as_matrix(self, maps: Tensor) -> Tensor:
        """(batch, rows, ...) as a contiguous (rows, padded pixels)."""
        if maps.shape[0] == 1 and self._pixels == self._padded:
            return maps.view(-1, self._pixels)
        matrix = scratch(GRADIENTS, maps, maps.shape[1], self._padded)
        matrix[:, : self._pixels].view(len(matrix), len(maps), -1).copy_(maps.flatten(2).transpose(0, 1))
        matrix[:, self._pixels :] = 0
        return matrix

    def _unfold(self, x: Tensor, matrix: Tensor, moves: Tensor, step: int) -> Tensor:
        _unfold(
            self._channels, x, matrix, moves, self._plane, step, self._existing, self._taps * self._padded
        )
        return matrix

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None, y: Tensor | None = None) -> Tensor:
        filters, matrix = weight.shape[0], scratch(INPUTS, x, self._depth, self._padded)
        self._unfold(x, matrix, self._by_tap, self._taps * self._padded)
        product = products.multiply(weight.flatten(1), matrix, scratch(OUTPUTS, x, filters, self._padded))
        shape = self._shape[0], filters, *self.size
        maps = product.as_strided(shape, (self.size[0] * self.size[1], self._padded, self.size[1], 1))
        y = empty(x, *shape) if y is None else y
        return y.copy_(maps) if bias is None else torch.add(maps, bias.view(-1, 1, 1), out=y)

    def input_gradient(self, dy: Tensor, weight: Tensor, dx: Tensor | None = None) -> Tensor:
        matrix = scratch(INPUTS, dy, self._depth, self._padded)
        products.multiply(weight.flatten(1).T, self._as_matrix(dy), matrix)
        dx = (empty(dy, *self._shape) if dx is None else dx).zero_()
        _fold(
            self._channels, dx, matrix, self._by_tap, self._plane, self._taps * self._padded, self._existing
        )
        return dx

    def factors(self, x: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
        """Two matrices whose product is the weight gradient."""
        matrix = scratch(INPUTS, x, self._padded, self._depth)
        return self._as_matrix(dy), self._unfold(x, matrix, self._by_pixel, self._taps)

    def weight_gradient(self, x: Tensor, dy: Tensor) -> Tensor:
        return products.multiply(*self.factors(x, dy), empty(x, dy.shape[1], self._depth))


def _moves(sources: Tensor, step: int) -> Tensor:
    """Pairs of a target in a matrix whose rows are `step` apart, and its source. Those with a source lead."""
    targets = torch.arange(len(sources))[:, None] * step + torch.arange(sources.shape[1])
    pairs = torch.stack([targets.flatten(), sources.flatten()], dim=1)
    return torch.cat([pairs[pairs[:, 1] >= 0], pairs[pairs[:, 1] < 0]])


class Grouped:
    """The same for a larger batch, `group` images at a time."""

    def __init__(self, group: int, shape: tuple[int, ...], *geometry: Any) -> None:
        self._shape = batch, *image = shape
        methods = {size: Unfolded((size, *image), *geometry) for size in {group, batch % group or group}}
        self._parts = [(slice(i, i + group), methods[min(group, batch - i)]) for i in range(0, batch, group)]

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        y = empty(x, len(x), len(weight), *self._parts[0][1].size)
        for images, method in self._parts:
            method.forward(x[images], weight, bias, y[images])
        return y

    def input_gradient(self, dy: Tensor, weight: Tensor) -> Tensor:
        dx = empty(dy, *self._shape)
        for images, method in self._parts:
            method.input_gradient(dy[images], weight, dx[images])
        return dx

    def weight_gradient(self, x: Tensor, dy: Tensor) -> Tensor:
        gradient = None
        for images, method in self._parts:
            left, right = method.factors(x[images], dy[images])
            out = empty(x, len(left), right.shape[1]) if gradient is None else gradient
            gradient = products.multiply(left, right, out, add=gradient is not None)
        return out
