"""The job that `hotpaths train` runs: the reference ResNet, on random images or a file's."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from hotpaths._files import check_writable
from hotpaths.training import checkpoints
from hotpaths.training.images import Batches, Images, read_images
from hotpaths.training.resnet import resnet18
from hotpaths.training.trainer import Epoch, Trainer

Classes = int | list[str]  # their count, or their names in the order of the model's outputs


class Job:
    """Goes on from `checkpoint` if it exists, and saves there after each epoch that has not diverged."""

    def __init__(
        self,
        data: Path | int,
        batch_size: int,
        checkpoint: Path | None,
        seed: int,
        label_smoothing: float = 0,
        **settings: Any,
    ) -> None:
        """`data` is a `.npz` file, or a number of random samples. `settings` go to the `Trainer`."""
        if checkpoint:
            check_writable(checkpoint)
        torch.manual_seed(seed)
        if isinstance(data, Path):
            train, validation, count = read_images(data)
        else:
            train, validation, count = _random(data), _random(data), 100
        classes: Classes = list(train.names) or count
        if checkpoint and checkpoint.exists():
            classes = _resumed_classes(checkpoint, classes)
        self.train = Batches(_renumbered(train, classes), batch_size, shuffle=isinstance(data, Path))
        self.validation = validation and Batches(_renumbered(validation, classes), batch_size, shuffle=False)
        if label_smoothing:
            settings["loss"] = nn.CrossEntropyLoss(label_smoothing=label_smoothing)
        model = _model(train.x.shape[1:], classes if isinstance(classes, int) else len(classes))
        self.trainer, self._checkpoint = Trainer(model, **settings), checkpoint
        if checkpoint and checkpoint.exists():
            self.trainer.load(checkpoint)
        self.trainer.metadata["classes"] = classes

    def epoch(self, on_step: Callable[[float], object]) -> Epoch:
        number = self.trainer.epochs_done + 1

        def after_step(loss: float) -> None:
            if not math.isfinite(loss):
                raise self._diverged(number, f"the loss is {loss}")
            on_step(loss)

        (figures,) = self.trainer.fit(self.train, self.validation, epochs=1, on_step=after_step)
        if not self.trainer.is_finite():
            raise self._diverged(number, "the model or Adam's state holds NaN or infinity")
        if not math.isfinite(figures.validation_loss or 0):
            raise self._diverged(number, f"the validation loss is {figures.validation_loss}")
        if self._checkpoint:
            self.trainer.save(self._checkpoint)
        return figures

    def _diverged(self, epoch: int, sign: str) -> RuntimeError:
        kept = f" {self._checkpoint} is unchanged." if self._checkpoint and self._checkpoint.exists() else ""
        advice = "Look for extreme values in the images, lower --lr, or set --clip-norm."
        return RuntimeError(f"training diverged in epoch {epoch}: {sign}.{kept} {advice}")


def _resumed_classes(checkpoint: Path, ours: Classes) -> Classes:
    """The checkpoint's classes, which must include ours."""
    theirs = checkpoints.read(checkpoint)["metadata"].get("classes")
    if theirs is None:
        if isinstance(ours, list):
            warnings.warn(f"{checkpoint} names no classes, so they are taken to be the data's", stacklevel=1)
        return ours
    if isinstance(ours, int) != isinstance(theirs, int):
        kinds = ("names", "numbers") if isinstance(ours, int) else ("numbers", "names")
        raise ValueError(f"the classes have {kinds[0]} in {checkpoint}, but {kinds[1]} in the data")
    unknown = range(theirs, ours)[::-1] if isinstance(ours, int) else sorted(set(ours) - set(theirs))
    if unknown:
        raise ValueError(f"{checkpoint} was trained without class {unknown[0]!r}: start a new checkpoint")
    return theirs


def _renumbered(images: Images, classes: Classes) -> Images:
    if isinstance(classes, int):
        return images
    numbers = {name: number for number, name in enumerate(classes)}
    return Images(images.x, np.array([numbers[name] for name in images.names])[images.y], tuple(classes))


def _random(samples: int) -> Images:
    return Images(torch.randn(samples, 3, 32, 32).numpy(), torch.randint(100, (samples,)).numpy())


def _model(shape: tuple[int, ...], classes: int) -> nn.Module:
    model = resnet18(classes, channels=shape[0])
    if shape[1:] != (32, 32):
        model[-3] = nn.AdaptiveAvgPool2d(1)
    return model
