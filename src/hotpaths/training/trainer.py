"""AdamW and a loss around any torch module."""

import contextlib
import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import torch
from torch import Tensor, nn

from hotpaths.training import checkpoints, losses
from hotpaths.training.adam import Adam
from hotpaths.training.batches import Batches, Data, as_batches
from hotpaths.training.cpu.replay import Replayer
from hotpaths.training.cuda import float32_precision
from hotpaths.training.graphs import Graphs, is_static, settings
from hotpaths.training.interrupts import Deferral
from hotpaths.training.modes import Modes
from hotpaths.training.schedules import Schedule

if TYPE_CHECKING:
    from hotpaths.training.cpu.routing import Router

Precision = Literal["full", "tf32", "bfloat16"]
FEWEST_LINEAR_WEIGHTS = 1 << 19  # with fewer, the Python around the fused update costs more than it saves


class Epoch(NamedTuple):
    """Means over the labels of one epoch. The last two need validation data, and accuracy needs classes."""

    train_loss: float
    validation_loss: float | None
    accuracy: float | None


class Trainer:
    """Trains `model` in place, on `device` or else where its parameters already are.

    `loss` is a name, one of torch's loss modules, or a function of the outputs and the labels. A step's rate
    is `lr * schedule(steps_done)`. `weight_decay` is AdamW's, and `clip_norm` is the `max_norm` of
    `torch.nn.utils.clip_grad_norm_`.

    `precision` "tf32" lets CUDA multiply in TensorFloat-32, and "bfloat16" runs the model under autocast.
    Steps are recorded and replayed if the loss is given by name and the model is made only of torch's common
    layers. On CUDA, `graphs=True` does so for any, which must then run the same operations at every step.
    """

    def __init__(
        self,
        model: nn.Module,
        lr: float = 1e-3,
        eps: float = 1e-7,
        device: str | torch.device | None = None,
        precision: Precision = "full",
        graphs: bool | None = None,
        *,
        loss: losses.Name | losses.Function = "cross_entropy",
        schedule: Schedule | None = None,
        weight_decay: float = 0.0,
        clip_norm: float | None = None,
    ) -> None:
        if precision not in get_args(Precision):
            raise ValueError(f"precision must be one of {', '.join(get_args(Precision))}; got {precision!r}")
        if not (schedule is None or callable(schedule)):
            raise ValueError(f"schedule must be a function of the steps done; got {schedule!r}")
        if not (clip_norm is None or 0 < clip_norm < math.inf):
            raise ValueError(f"clip_norm must be finite and above 0, or None; got {clip_norm}")
        self._loss = losses.loss_for(loss)
        if isinstance(loss, nn.Module) and _trainable(loss) - _trainable(model):
            raise ValueError("the loss has parameters that would not be trained: make it a part of the model")
        if device is not None:
            if torch.device(device).type == "cuda" and not torch.cuda.is_available():
                raise RuntimeError("torch finds no CUDA device: use device='cpu'")
            model.to(device)
            if isinstance(loss, nn.Module):
                loss.to(device)
        if not _trainable(model):
            raise ValueError("the model has no trainable parameters")
        self.model, self.lr, self.schedule = model, lr, schedule
        self.epochs_done = self.steps_done = 0
        self.metadata: dict[str, Any] = {}  # the caller's own, which checkpoints keep
        self._first = next(parameter for parameter in model.parameters() if parameter.requires_grad)
        self._precision, self._clip_norm = precision, clip_norm
        self._always_graphs, self._may_replay = bool(graphs), graphs is not False and isinstance(loss, str)
        self._modes, self._has_stepped = Modes(model), False
        self._adam = Adam(model.named_parameters(), lr, eps, weight_decay)
        self._router = _router_for(model, self._adam, needs_gradients=clip_norm is not None)
        self._graphs: Graphs | None = None
        self._replayer, self._deferral = Replayer(), Deferral()

    @property
    def device(self) -> torch.device:
        return self._first.device

    def step(self, x: Any, y: Any) -> float:
        """Make one update on a batch, and return the loss before it. No gradient is left in `.grad`."""
        x, y = self._place(x, y)
        self._adam.set_lr(self.lr * self.schedule(self.steps_done) if self.schedule else self.lr, self.device)
        with Deferral() as self._deferral:
            if not (self.model.training and self._has_stepped):
                self._modes.train(self._modes.frozen())
            self._adam.clear_gradients()
            loss = self._step_or_replay(x, y)
            self.steps_done, self._has_stepped = self.steps_done + 1, True
        return loss.item()

    def _step_or_replay(self, x: Tensor, y: Tensor) -> Tensor:
        if self._first.is_cpu and self._may_replay and self._precision != "bfloat16":
            return self._replayer.run(self._step, self.model, x, y)
        if not (
            self._first.is_cuda and (self._always_graphs or (self._may_replay and is_static(self.model)))
        ):
            return self._step(x, y)
        autocast = torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda")
        key = settings(self.model), autocast, self._adam.device_lr is None
        with torch.cuda.device(self.device):
            self._graphs = self._graphs or Graphs()
            return self._graphs.run(self._step, x, y, key)

    def _step(self, x: Tensor, y: Tensor) -> Tensor:
        """A graph may capture this, so it reads no value on the host."""
        try:
            with self._computing():
                loss = self._forward(x, y)[1]
                with self._without_autocast():
                    self._deferral.breakable(loss.backward)
                    self._update()
        finally:
            self._adam.clear_gradients()
        return loss.detach()

    def _forward(self, x: Tensor, y: Tensor) -> tuple[Any, Tensor]:
        """The outputs and the loss. Within the caller's autocast, weights would stay cached as they were."""
        torch.clear_autocast_cache()
        try:
            with self._autocast():
                outputs = self._deferral.breakable(self.model, x)
                return outputs, self._deferral.breakable(self._loss, outputs, y)
        finally:
            torch.clear_autocast_cache()

    def _update(self) -> None:
        if self._clip_norm is not None:
            nn.utils.clip_grad_norm_(list(self._adam.names), self._clip_norm)
        if self._router:
            self._router.layers.update()
        else:
            self._adam.step()

    def _computing(self) -> AbstractContextManager[object]:
        if self._first.is_cuda:
            return float32_precision(tf32=self._precision != "full")
        return self._router.installed() if self._router else contextlib.nullcontext()

    def _autocast(self) -> AbstractContextManager[object]:
        if self._precision != "bfloat16":
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)  # a graph cannot cache

    def _without_autocast(self) -> AbstractContextManager[object]:
        kind = self.device.type
        return (
            torch.autocast(kind, enabled=False)
            if torch.is_autocast_enabled(kind)
            else contextlib.nullcontext()
        )

    def is_finite(self) -> bool:
        """Whether the model's state and Adam's hold neither NaN nor infinity."""
        states = self.model.state_dict(), *self._adam.state_dict().values()
        tensors = (value for state in states for value in state.values() if isinstance(value, Tensor))
        return all(tensor.isfinite().all() for tensor in tensors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint: the model, Adam's state, the counts, `metadata` and torch's random state."""
        progress = checkpoints.Progress(self.epochs_done, self.steps_done, self.metadata)
        checkpoints.save(Path(path), self.model, self._adam, progress, self.device)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Go on from a checkpoint of the same architecture. The settings stay as this trainer's."""
        with Deferral():
            self._graphs, self._replayer = None, Replayer()  # they point at the old state
            progress = checkpoints.load(Path(path), self.model, self._adam, self.device)
            self.epochs_done, self.steps_done, self.metadata = progress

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
        train = as_batches(train, batch_size, epochs)
        held_out = None if validation is None else as_batches(validation, batch_size, epochs)
        history = []
        for _ in range(epochs):
            with Deferral():
                self._modes.train(self._modes.frozen())
            shares = []
            for batch in train:
                x, y = self._place(*batch)
                loss = self.step(x, y)
                shares.append(self._loss.share(loss, y))
                if on_step is not None:
                    on_step(loss)
            loss = _mean(shares, "training")
            history.append(Epoch(loss, *((None, None) if held_out is None else self._validate(held_out))))
            self.epochs_done += 1
            if on_epoch is not None:
                on_epoch(history[-1])
        return history

    def _validate(self, batches: Batches) -> tuple[float, float | None]:
        frozen, shares = self._modes.frozen(), []
        hits: list[tuple[float, float]] = []
        try:
            with Deferral():
                self.model.eval()
            for batch in batches:
                x, y = self._place(*batch)
                with Deferral() as self._deferral, torch.no_grad(), self._computing():
                    outputs, loss = self._forward(x, y)
                    shares.append(self._loss.share(loss.item(), y))
                if (right := self._loss.hits(outputs, y)) is not None:
                    hits.append((right.sum().item(), right.numel()))
        finally:
            with Deferral():
                self._modes.train(frozen)
        return _mean(shares, "validation"), _mean(hits, "validation") if hits else None

    def _place(self, x: Any, y: Any) -> tuple[Tensor, Tensor]:
        device, dtype = self.device, self._first.dtype.to_real()
        x, y = torch.as_tensor(x, device=device), torch.as_tensor(y, device=device)
        return x.to(dtype) if x.is_floating_point() else x, self._loss.labels(y, dtype)


def _trainable(module: nn.Module) -> set[Tensor]:
    return {parameter for parameter in module.parameters() if parameter.requires_grad}


def _router_for(model: nn.Module, adam: Adam, needs_gradients: bool) -> "Router | None":
    """A model without layers that our kernels can speed up does not wait for numba."""
    layers: list[nn.Module] = [
        layer
        for layer in model.modules()
        if type(layer) is nn.Conv2d
        or (type(layer) is nn.Linear and layer.weight.numel() >= FEWEST_LINEAR_WEIGHTS)
        if layer.weight.is_cpu and layer.weight.dtype in (torch.float32, torch.float64)
    ]
    layers += [m for m in model.modules() if type(m) is nn.MultiheadAttention and m.out_proj.weight.is_cpu]
    if not layers:
        return None
    from hotpaths.training.cpu.routing import Router

    return Router(model, layers, adam, needs_gradients)


def _mean(shares: list[tuple[float, float]], name: str) -> float:
    """The mean over an epoch, from each batch's sum and count."""
    count = sum(count for _, count in shares)
    if not count:
        raise ValueError(f"the {name} data is empty, or all its labels are ignored")
    return sum(total for total, _ in shares) / count
