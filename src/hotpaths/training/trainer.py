"""Adam and cross-entropy around any torch module."""

import contextlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import torch
from torch import nn
from torch.nn import functional

from hotpaths.training import checkpoints
from hotpaths.training.adam import Adam
from hotpaths.training.batches import Batches, Data, as_batches
from hotpaths.training.cuda import float32_precision
from hotpaths.training.graphs import Graphs, is_static, settings

if TYPE_CHECKING:
    from hotpaths.training.cpu.routing import Router

Precision = Literal["full", "tf32", "bfloat16"]
FEWEST_LINEAR_WEIGHTS = 1 << 19  # with fewer, the Python around the fused update costs more than it saves


class Epoch(NamedTuple):
    """Means over one epoch's samples. The last two are None without validation data."""

    train_loss: float
    validation_loss: float | None
    accuracy: float | None


class Trainer:
    """Trains `model` in place, on `device` or else where its parameters already are.

    `precision` "tf32" lets CUDA multiply in TensorFloat-32, and "bfloat16" runs the model under autocast.
    On CUDA, steps of a model made only of torch's common layers are replayed as graphs. `graphs=True` does so
    for any model, which must then run the same operations at every step.
    """

    def __init__(
        self,
        model: nn.Module,
        lr: float = 1e-3,
        eps: float = 1e-7,
        device: str | torch.device | None = None,
        precision: Precision = "full",
        graphs: bool | None = None,
    ) -> None:
        if precision not in get_args(Precision):
            raise ValueError(f"precision must be one of {', '.join(get_args(Precision))}; got {precision!r}")
        if device is not None:
            if torch.device(device).type == "cuda" and not torch.cuda.is_available():
                raise RuntimeError("torch finds no CUDA device: use device='cpu'")
            model.to(device)
        trainable = [p for p in model.parameters() if p.requires_grad]
        if not trainable:
            raise ValueError("the model has no trainable parameters")
        self.model = model
        self.device = trainable[0].device
        self.epochs_done = 0
        self._dtype = trainable[0].dtype.to_real()
        self._precision, self._use_graphs = precision, graphs
        self._adam = Adam(model.named_parameters(), lr, eps)
        self._router = _router_for(model, self._adam)
        self._graphs: Graphs | None = None

    def step(self, x: Any, y: Any) -> float:
        """Make one update on a batch, and return the loss before it. No gradient is left in `.grad`."""
        x, y = self._place(x, y)
        if not self.model.training:
            self.model.train()
        if self.device.type != "cuda" or not (
            is_static(self.model) if self._use_graphs is None else self._use_graphs
        ):
            return self._step(x, y).item()
        with torch.cuda.device(self.device):
            self._graphs = self._graphs or Graphs()
            return self._graphs.run(self._step, x, y, settings(self.model)).item()

    def _step(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        self._adam.clear_gradients()
        with self._computing():
            with self._autocast():
                loss = functional.cross_entropy(self.model(x), y)
            loss.backward()
            if self._router:
                self._router.layers.update()
        self._adam.step()
        self._adam.clear_gradients()
        return loss.detach()

    def _computing(self) -> AbstractContextManager[object]:
        if self.device.type == "cuda":
            return float32_precision(tf32=self._precision != "full")
        return self._router.installed() if self._router else contextlib.nullcontext()

    def _autocast(self) -> AbstractContextManager[object]:
        if self._precision != "bfloat16":
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)  # a graph cannot cache

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint: the model, Adam's state, `epochs_done` and torch's random state."""
        checkpoints.save(Path(path), self.model, self._adam, self.epochs_done, self.device)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Go on from a checkpoint of the same architecture. `lr` and `eps` stay as this trainer's."""
        self.epochs_done = checkpoints.load(Path(path), self.model, self._adam, self.device)
        self._graphs = None  # they point at the old state

    def fit(
        self,
        train: Data,
        validation: Data | None = None,
        epochs: int = 10,
        batch_size: int = 32,
        on_epoch: Callable[[Epoch], object] | None = None,
        on_step: Callable[[float], object] | None = None,
    ) -> list[Epoch]:
        """Train for `epochs` passes, validating after each. Samples are taken in the order given.

        Data is an (x, y) pair of arrays or a Dataset, cut into batches of `batch_size`, or an iterable of
        (x, y) batches such as a DataLoader.
        """
        if epochs < 0:
            raise ValueError(f"epochs must not be negative; got {epochs}")
        train = as_batches(train, batch_size)
        held_out = None if validation is None else as_batches(validation, batch_size)
        history = []
        for _ in range(epochs):
            losses = []
            for x, y in train:
                losses.append((self.step(x, y), len(y)))
                if on_step is not None:
                    on_step(losses[-1][0])
            loss = _mean(losses, "training")
            history.append(Epoch(loss, *((None, None) if held_out is None else self._validate(held_out))))
            self.epochs_done += 1
            if on_epoch is not None:
                on_epoch(history[-1])
        return history

    @torch.no_grad()
    def _validate(self, batches: Batches) -> tuple[float, float]:
        modes = {module: module.training for module in self.model.modules()}
        self.model.eval()
        losses, hits = [], []
        try:
            for batch in batches:
                x, y = self._place(*batch)
                with self._computing(), self._autocast():
                    scores = self.model(x)
                    losses.append((functional.cross_entropy(scores, y).item(), len(y)))
                labels = y.argmax(1) if y.is_floating_point() else y
                hits.append(((scores.argmax(1) == labels).double().mean().item(), len(y)))
        finally:
            for module, training in modes.items():  # a layer that the caller froze in eval mode stays so
                module.training = training
        return _mean(losses, "validation"), _mean(hits, "validation")

    def _place(self, x: Any, y: Any) -> tuple[torch.Tensor, torch.Tensor]:
        x, y = torch.as_tensor(x, device=self.device), torch.as_tensor(y, device=self.device)
        x = x.to(self._dtype) if x.is_floating_point() else x
        return x, y.to(self._dtype if y.is_floating_point() else torch.int64)


def _router_for(model: nn.Module, adam: Adam) -> "Router | None":
    """A model without layers that our kernels can speed up does not wait for numba."""
    layers: list[nn.Module] = [
        layer
        for layer in model.modules()
        if type(layer) is nn.Conv2d
        or (type(layer) is nn.Linear and layer.weight.numel() >= FEWEST_LINEAR_WEIGHTS)
        if layer.weight.is_cpu and layer.weight.dtype in (torch.float32, torch.float64)
    ]
    if not layers:
        return None
    from hotpaths.training.cpu.routing import Router

    return Router(model, layers, adam)


def _mean(batches: list[tuple[float, int]], name: str) -> float:
    """The mean over samples, from each batch's mean and size."""
    samples = sum(size for _, size in batches)
    if not samples:
        raise ValueError(f"the {name} data is empty")
    return sum(value * size for value, size in batches) / samples
