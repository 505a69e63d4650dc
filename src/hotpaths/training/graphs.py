"""Replay whole training steps as CUDA graphs, which saves launching each kernel from Python."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hotpaths.training.hooks import has_gradient_hooks, has_hooks
from hotpaths.training.resnet import Block

EAGER_STEPS = 3  # these create Adam's state and let cuDNN choose its kernels, which a capture must not do
MOST_GRAPHS = 4  # each keeps its own activations

# Layers whose steps depend on nothing but their settings and their inputs' shapes.
STATIC_LAYERS = {
    *(nn.Sequential, nn.Identity, nn.Flatten, nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Dropout, Block),
    *(nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.LayerNorm, nn.GroupNorm),
    *(nn.ReLU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.Tanh, nn.Sigmoid),
    *(nn.MaxPool2d, nn.AvgPool2d, nn.AdaptiveAvgPool2d),
}
_SETTINGS = (int, float, str, tuple, FunctionType, BuiltinFunctionType)


def is_static(model: nn.Module, layers: set[Any] = STATIC_LAYERS) -> bool:
    """Whether a replay surely does what the model would: it runs no Python of the user's."""
    return not any(map(has_gradient_hooks, model.parameters())) and all(
        type(module) in layers
        and not (has_hooks(module) or "forward" in vars(module))
        and vars(module).get("momentum", 0) is not None  # a cumulative average counts on the host
        and vars(module).get("activation") in (None, nn.functional.relu, nn.functional.gelu)
        for module in model.modules()
    )


def settings(model: nn.Module) -> Hashable:
    """What a captured step takes as fixed: modes, layer settings, and where each tensor lies."""
    found: list[Hashable] = [torch.backends.cuda.matmul.fp32_precision]
    for module in model.modules():
        values = (value for value in vars(module).values() if isinstance(value, _SETTINGS))
        found += (
            repr(value) if isinstance(value, tuple) else value for value in values
        )  # it may hold a list
        tensors = (*module._parameters.values(), *module._buffers.values())
        found += [
            id(module),
            *((t.data_ptr(), t.shape, t.stride(), t.requires_grad) for t in tensors if t is not None),
        ]
    return tuple(found)


class _Captured(NamedTuple):
    graph: torch.cuda.CUDAGraph
    x: Tensor
    y: Tensor
    loss: Tensor


class Graphs:
    """Captures `step` once it has run a few times with one key. Every call makes exactly one update."""

    def __init__(self) -> None:
        self._runs: Counter[Hashable] = Counter()
        self._captured: dict[Hashable, _Captured] = {}
        self._failed = False
        self._stream = torch.cuda.Stream()

    def run(self, step: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor, key: Hashable) -> Tensor:
        key = x.shape, x.stride(), x.dtype, y.shape, y.dtype, key
        if key not in self._captured:
            if len(self._runs) > 64:  # the shapes or the rate keep changing
                self._runs.clear()
            self._runs[key] += 1
            if self._failed or self._runs[key] <= EAGER_STEPS or len(self._captured) == MOST_GRAPHS:
                return self._eagerly(step, x, y)
            try:
                self._captured[key] = self._capture(step, x.clone(), y.clone())
            except RuntimeError as error:  # a capture runs no kernel, so the model is as it was
                self._failed = True
                cause = str(error.__context__ or error).partition("\n")[0]
                warnings.warn(f"training goes on without a CUDA graph: {cause}", stacklevel=3)
        if key not in self._captured:
            return self._eagerly(step, x, y)
        captured = self._captured[key]
        captured.x.copy_(x)
        captured.y.copy_(y)
        captured.graph.replay()
        return captured.loss

    def _capture(self, step: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> _Captured:
        graph, pool = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle()
        try:
            with self._capturing(graph, pool):
                return _Captured(graph, x, y, step(x, y))
        except RuntimeError:
            # Before torch 2.13, a failure leaves the allocator and the random generator inside the capture.
            with contextlib.suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), pool)
            with self._capturing(torch.cuda.CUDAGraph(), None):  # one that succeeds frees the generator
                x.zero_()
            raise

    @contextlib.contextmanager
    def _capturing(self, graph: torch.cuda.CUDAGraph, pool: Any) -> Iterator[None]:
        # torch.cuda.graph does not return to the caller's stream if the capture fails.
        returning = torch.cuda.stream(torch.cuda.current_stream())
        # A DataLoader's pinning thread may call CUDA meanwhile.
        with returning, torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            yield

    def _eagerly(self, step: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
        """Run on the stream that will capture, as torch requires of a warm-up."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = step(x, y)
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss
