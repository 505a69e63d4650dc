"""Which of our methods, if any, beats torch on a layer and an input."""

import functools
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from hotpaths.training.cpu import unfolded, winograd
from hotpaths.training.cpu.dense import Dense

MOST_UNFOLDED_ELEMENTS = 1 << 19
FEWEST_GROUPED_FILTERS = 128  # with fewer, unfolding costs too much beside the product
MOST_GROUPED_PIXELS = 16  # on larger maps at stride 1, oneDNN is faster
FEWEST_WINOGRAD_TILES = 48  # with fewer, transforming the filters costs more than it saves
FEWEST_WINOGRAD_CHANNELS = 32
MOST_DENSE_SAMPLES = 32


class Method(Protocol):
    """A layer's three passes. All tensors are contiguous. One with `factors` can also fuse Adam's update."""

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor: ...
    def input_gradient(self, dy: Tensor, weight: Tensor) -> Tensor: ...
    def weight_gradient(self, x: Tensor, dy: Tensor) -> Tensor: ...


def choose(layer: Any, x: Tensor, weight: Tensor) -> Method | None:
    if x.ndim != weight.ndim or x.shape[1] != weight.shape[1] or not (x.numel() and weight.numel()):
        return None  # torch handles it, or says what is wrong
    if isinstance(layer, nn.Linear):
        return Dense() if weight.shape[1] % 16 == 0 and len(x) <= MOST_DENSE_SAMPLES else None
    if layer.groups != 1 or layer.padding_mode != "zeros":
        return None
    settings = layer.dilation, layer.padding, layer.stride
    if not all(isinstance(setting, tuple | str) for setting in settings):
        return None
    return _for_convolution(x.shape, weight.shape, *settings)


@functools.lru_cache(maxsize=256)
def _for_convolution(
    shape: torch.Size, weights: torch.Size, dilation: Any, padding: Any, stride: Any
) -> Method | None:
    (batch, channels, height, width), (filters, _, *window) = shape, weights
    if isinstance(padding, str):
        reach = [d * (w - 1) if padding == "same" else 0 for d, w in zip(dilation, window, strict=True)]
        if any(total % 2 for total in reach):
            return None
        padding = tuple(total // 2 for total in reach)
    if (
        not len(dilation) == len(padding) == len(stride) == 2
        or min(*dilation, *stride) < 1
        or min(padding) < 0
    ):
        return None
    if (
        (*window, *dilation, *padding, *stride) == (3, 3, 1, 1, 1, 1, 1, 1)
        and channels % 16 == filters % 16 == 0
        and min(channels, filters) >= FEWEST_WINOGRAD_CHANNELS
        and batch * (height // 2) * (width // 2) >= FEWEST_WINOGRAD_TILES
    ):
        return winograd.Winograd(shape)
    axes = zip((height, width), window, dilation, padding, stride, strict=True)
    rows, columns = ((size + 2 * p - d * (w - 1) - 1) // s + 1 for size, w, d, p, s in axes)
    depth, geometry = weights[1:].numel(), ((rows, columns), window, dilation, padding, stride)
    if min(rows, columns, filters, depth) < 1 or depth % 16:
        return None
    group = MOST_UNFOLDED_ELEMENTS // (max(depth, filters) * rows * columns)
    strided = min(stride) > 1
    if batch <= group and batch * rows * columns <= filters * (2 if strided else 1):
        return unfolded.Unfolded(shape, *geometry)
    if group and filters >= FEWEST_GROUPED_FILTERS and (strided or rows * columns <= MOST_GROUPED_PIXELS):
        return unfolded.Grouped(min(group, batch), shape, *geometry)
    return None
