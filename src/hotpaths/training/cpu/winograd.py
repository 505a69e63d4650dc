"""3×3 convolution by Winograd's method: 16 multiplications where the definition takes 36.

Summed over channels, each of a tile's 16 points is a matrix product. A task is one block of output channels
and one shard of the tile rows. It walks its shard in bands small enough that a band's transformed data is
made, multiplied and restored without leaving the core's cache. Tasks write nothing in common.
"""

import math
from typing import Any

import torch
from torch import Tensor

from hotpaths.training.cpu.launching import kernel
from hotpaths.training.cpu.lines import advance, inline
from hotpaths.training.cpu.memory import INPUTS, empty, scratch
from hotpaths.training.cpu.products import product
from hotpaths.training.cpu.winograd_transforms import (
    BLOCK,
    restore_filters,
    restore_maps,
    transform_filters,
    transform_maps,
)

BAND_TILES = 48
FEWEST_SHARD_TILES = 16
GAP = 16  # between points, which would otherwise all fall in one set of the cache


@inline
def _carve(memory: Any, inputs: int, tiles: int) -> Any:
    """A thread's transformed filters, inputs and outputs, and the rest of its memory."""
    filter_point, map_point = inputs * BLOCK + GAP, tiles * BLOCK + GAP
    v = advance(memory, 16 * filter_point)
    m = advance(v, 16 * map_point)
    return (memory, filter_point), (v, map_point), (m, map_point), advance(m, 16 * map_point)


@inline
def _block(maps: Any, channels: int, first: int, height: int, width: int) -> Any:
    plane = height * width
    return advance(maps, first * plane), channels * plane, min(BLOCK, channels - first), height, width


@inline
def _point(points: Any, index: int, row: int) -> Any:
    return advance(points[0], index * points[1] + row * BLOCK)


@kernel("RRRRRqqqqqqqqqq")
def _run(begin: int, end: int, job: Any) -> None:
    """Pass 0 makes `y` from `x`, and so does pass 1, for gradients. Pass 2 makes each shard's `weight`."""
    x, y, weight, bias, memory, slot, workers, shards = job[0][:8]
    rows, band_rows, inputs, outputs, height, width, which = job[0][8:]
    across = (width + 1) // 2
    u, v, m, local = _carve(advance(memory, begin * slot), inputs, band_rows * across)
    tasks = -(-outputs // BLOCK) * shards
    for task in range(tasks * begin // workers, tasks * end // workers):
        output, shard = task // shards * BLOCK, task % shards
        y_block = _block(y, outputs, output, height, width)
        size = inputs, y_block[2]
        if which < 2:
            start, step = (9 * output, 9 * outputs) if which else (9 * inputs * output, 9 * inputs)
            transform_filters(advance(weight, start), step, size, u, local, which == 1)
        first, last = rows * shard // shards, rows * (shard + 1) // shards
        for top in range(first, last, band_rows):
            band = top, min(top + band_rows, last)
            tiles = (band[1] - top) * across
            if which == 2:
                transform_maps(y_block, band, m, local, which == 2)
            for channel in range(0, inputs, BLOCK):
                x_block = _block(x, inputs, channel, height, width)
                transform_maps(x_block, band, v, local, which < 0)
                for point in range(16):
                    patches, sums = _point(v, point, 0), _point(m, point, 0)
                    filters, deep, wide = _point(u, point, channel), x_block[2], size[1]
                    if which == 2:
                        product((patches, 1, BLOCK), sums, filters, BLOCK, (deep, tiles, wide), top > first)
                    else:
                        product((patches, BLOCK, 1), filters, sums, BLOCK, (tiles, deep, wide), channel > 0)
            if which < 2:
                restore_maps(y_block, band, m, local, advance(bias, output))
        if which == 2:
            restore_filters(
                advance(weight, 9 * inputs * (shard * outputs + output)), 9 * inputs, size, u, local
            )


class Winograd:
    """The three passes of a convolution with stride 1 and padding 1. Channels come in multiples of 16."""

    def __init__(self, shape: torch.Size) -> None:
        self._batch, _, self._height, self._width = shape
        self._rows, self._across = self._batch * ((self._height + 1) // 2), (self._width + 1) // 2
        self._band_rows = max(BAND_TILES // self._across, 1)

    def _shards(self, outputs: int) -> int:
        """The fewest that give each thread the same number of tasks."""
        threads = torch.get_num_threads()
        most = min(self._rows, max(self._rows * self._across // FEWEST_SHARD_TILES, 1))
        return min(threads // math.gcd(threads, -(-outputs // BLOCK)), most)

    def _launch(self, x: Tensor, y: Tensor, weight: Tensor, bias: Tensor, shards: int, which: int) -> None:
        inputs, outputs = x.shape[1], y.shape[1]
        workers = min(torch.get_num_threads(), -(-outputs // BLOCK) * shards)
        local = 16 * max((2 * self._band_rows + 2) * self._width, 9 * 16)
        slot = 16 * (BLOCK * (inputs + 2 * self._band_rows * self._across) + 3 * GAP) + local
        sizes = self._rows, self._band_rows, inputs, outputs, self._height, self._width
        memory = scratch(INPUTS, x, workers, slot)
        _run(workers, x, y, weight, bias, memory, slot, workers, shards, *sizes, which)

    def _convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None, backward: bool) -> Tensor:
        outputs = weight.shape[backward]
        y = empty(x, self._batch, outputs, self._height, self._width)
        self._launch(
            x, y, weight, x.new_zeros(outputs) if bias is None else bias, self._shards(outputs), backward
        )
        return y

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self._convolve(x, weight, bias, backward=False)

    def input_gradient(self, dy: Tensor, weight: Tensor) -> Tensor:
        return self._convolve(dy, weight, None, backward=True)

    def weight_gradient(self, x: Tensor, dy: Tensor) -> Tensor:
        shards = self._shards(dy.shape[1])
        parts = empty(x, shards, dy.shape[1], x.shape[1], 3, 3)
        self._launch(x, dy, parts, parts, shards, 2)
        return parts.sum(0) if shards > 1 else parts[0]
