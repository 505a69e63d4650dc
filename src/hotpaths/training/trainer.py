"""Adam and cross-entropy around any torch module."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from hotpaths.training.batches import Batches, Data, as_batches


class Epoch(NamedTuple):
    """Means over one epoch's samples. The last two are None without validation data."""

    train_loss: float
    validation_loss: float | None
    accuracy: float | None


class Trainer:
    """Trains `model` in place, on `device` or else where its parameters already are."""

    def __init__(
        self, model: nn.Module, lr: float = 1e-3, eps: float = 1e-7, device: str | torch.device | None = None
    ) -> None:
        if device is not None:
            if torch.device(device).type == "cuda" and not torch.cuda.is_available():
                raise RuntimeError("torch finds no CUDA device: use device='cpu'")
            model.to(device)
        trainable = [p for p in model.parameters() if p.requires_grad]
        if not trainable:
            raise ValueError("the model has no trainable parameters")
        self.model = model
        self.device = trainable[0].device
        self._dtype = trainable[0].dtype
        self._optimizer = torch.optim.Adam(model.parameters(), lr=lr, eps=eps)

    def step(self, x: Any, y: Any) -> float:
        """Make one update on a batch, and return the loss before it."""
        x, y = self._place(x, y)
        if not self.model.training:
            self.model.train()
        self._optimizer.zero_grad()
        loss = functional.cross_entropy(self.model(x), y)
        loss.backward()
        self._optimizer.step()
        return loss.item()

    def fit(
        self,
        train: Data,
        validation: Data | None = None,
        epochs: int = 10,
        batch_size: int = 32,
        on_epoch: Callable[[Epoch], object] | None = None,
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
            loss = _mean([(self.step(x, y), len(y)) for x, y in train], "training")
            history.append(Epoch(loss, *((None, None) if held_out is None else self._validate(held_out))))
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
                scores = self.model(x)
                labels = y.argmax(1) if y.is_floating_point() else y
                losses.append((functional.cross_entropy(scores, y).item(), len(y)))
                hits.append(((scores.argmax(1) == labels).double().mean().item(), len(y)))
        finally:
            for module, training in modes.items():  # a layer that the caller froze in eval mode stays so
                module.training = training
        return _mean(losses, "validation"), _mean(hits, "validation")

    def _place(self, x: Any, y: Any) -> tuple[torch.Tensor, torch.Tensor]:
        x, y = torch.as_tensor(x, device=self.device), torch.as_tensor(y, device=self.device)
        x = x.to(self._dtype) if x.is_floating_point() else x
        return x, y.to(self._dtype if y.is_floating_point() else torch.int64)


def _mean(batches: list[tuple[float, int]], name: str) -> float:
    """The mean over samples, from each batch's mean and size."""
    samples = sum(size for _, size in batches)
    if not samples:
        raise ValueError(f"the {name} data is empty")
    return sum(value * size for value, size in batches) / samples
