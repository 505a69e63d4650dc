"""The job that `hotpaths train` runs: the reference ResNet, on random images or a file's."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from hotpaths._files import check_writable
from hotpaths.training.images import Batches, Images, read_images
from hotpaths.training.resnet import resnet18
from hotpaths.training.trainer import Epoch, Precision, Trainer


class Job:
    """Goes on from `checkpoint` if it exists, and saves there after each epoch."""

    def __init__(
        self,
        data: Path | int,
        batch_size: int,
        lr: float,
        device: str,
        precision: Precision,
        checkpoint: Path | None,
        seed: int,
    ) -> None:
        """`data` is a `.npz` file, or a number of random samples."""
        if checkpoint:
            check_writable(checkpoint)
        torch.manual_seed(seed)
        if isinstance(data, Path):
            train, validation, classes = read_images(data)
        else:
            train, validation, classes = _random(data), _random(data), 100
        self.train = Batches(train, batch_size, shuffle=isinstance(data, Path))
        self.validation = validation and Batches(validation, batch_size, shuffle=False)
        self.trainer = Trainer(_model(train.x.shape[1:], classes), lr, device=device, precision=precision)
        self._checkpoint = checkpoint
        if checkpoint and checkpoint.exists():
            self.trainer.load(checkpoint)

    def epoch(self, on_step: Callable[[float], object]) -> Epoch:
        (figures,) = self.trainer.fit(self.train, self.validation, epochs=1, on_step=on_step)
        if self._checkpoint:
            self.trainer.save(self._checkpoint)
        return figures


def _random(samples: int) -> Images:
    return Images(torch.randn(samples, 3, 32, 32).numpy(), torch.randint(100, (samples,)).numpy())


def _model(shape: tuple[int, ...], classes: int) -> nn.Module:
    model = resnet18(classes, channels=shape[0])
    if shape[1:] != (32, 32):
        model[-3] = nn.AdaptiveAvgPool2d(1)
    return model
