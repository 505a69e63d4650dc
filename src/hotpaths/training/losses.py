"""Losses, each with the labels that it takes and its meaning of a right answer."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, nn

Name = Literal["cross_entropy", "binary_cross_entropy", "mse", "l1", "huber"]
Function = Callable[[Any, Tensor], Tensor]

PROBABILITY_TOLERANCE = 0.02  # rows that were rounded to two decimals, or to bfloat16, still pass
_OTHER_LOSSES = "for yes-or-no labels use loss='binary_cross_entropy', and for quantities loss='mse'"


class Loss:
    """Any function of the outputs and the labels. Only `__call__` runs in a step, so it reads no values."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def labels(self, y: Tensor, dtype: torch.dtype) -> Tensor:
        """`y` as the loss takes it, for a model of type `dtype`."""
        if y.is_floating_point():
            return y.to(dtype)
        return y if y.is_complex() or y.dtype == torch.bool else y.long()

    def __call__(self, outputs: Any, y: Tensor) -> Tensor:
        self._check(outputs, y)
        loss = self._function(outputs, y)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise ValueError(f"the loss must be a tensor of one number; got {_describe(loss)}")
        return loss

    def share(self, loss: float, y: Tensor) -> tuple[float, float]:
        """A batch's part in an epoch's mean: the sum of its terms, and their count or weight."""
        count = self._count(y)
        if not count:  # the mean of nothing is NaN
            return 0.0, 0.0
        return loss if getattr(self._function, "reduction", None) == "sum" else loss * count, count

    def hits(self, outputs: Any, y: Tensor) -> Tensor | None:
        """Whether each label that counts was predicted. None if accuracy has no meaning."""
        return None

    def _check(self, outputs: Any, y: Tensor) -> None:
        pass

    def _count(self, y: Tensor) -> float:
        return len(y)


class _Classes(Loss):
    """Classes lie along axis 1. Labels are class numbers, or a probability for each class."""

    def labels(self, y: Tensor, dtype: torch.dtype) -> Tensor:
        if not y.is_floating_point():
            return y.long()
        if y.ndim < 2:
            raise ValueError(f"class numbers must be integers, not {y.dtype}; {_OTHER_LOSSES}")
        sums = y.sum(1, dtype=torch.float32)
        if not ((y >= 0).all() & (((sums - 1).abs() <= PROBABILITY_TOLERANCE) | (sums == 0)).all()):
            raise ValueError(
                f"float labels must be probabilities that sum to 1 along axis 1; {_OTHER_LOSSES}"
            )
        return y.to(dtype)

    def _check(self, outputs: Any, y: Tensor) -> None:
        if not isinstance(outputs, Tensor) or outputs.ndim < 2 or outputs.shape[1] < 2:
            raise ValueError(
                f"the model must give scores for two or more classes along axis 1, not {_describe(outputs)}; "
                f"{_OTHER_LOSSES}"
            )
        shape = outputs.shape if y.is_floating_point() else outputs.shape[:1] + outputs.shape[2:]
        if y.shape != shape:
            raise ValueError(
                f"scores of shape {tuple(outputs.shape)}, with classes along axis 1, need "
                f"{'probabilities' if y.is_floating_point() else 'class numbers'} of shape {tuple(shape)}; "
                f"got {tuple(y.shape)}"
            )

    def _count(self, y: Tensor) -> float:
        if y.is_floating_point():
            return y[:, 0].numel()
        counted, weights = y != self._function.ignore_index, self._function.weight
        return (counted if weights is None else weights[y[counted]]).sum().item()

    def hits(self, outputs: Tensor, y: Tensor) -> Tensor:
        best, predicted = outputs.max(1)
        if y.is_floating_point():
            counted, y = y.any(1), y.argmax(1)
        else:
            counted = y != self._function.ignore_index
        return ((predicted == y) & ~best.isnan())[counted]


class _Elementwise(Loss):
    """A label for each output. torch would broadcast (N,) against (N, 1), and compare all pairs."""

    def labels(self, y: Tensor, dtype: torch.dtype) -> Tensor:
        return y if y.is_complex() else y.to(dtype)

    def _check(self, outputs: Any, y: Tensor) -> None:
        if not isinstance(outputs, Tensor) or outputs.shape != y.shape:
            raise ValueError(
                f"this loss needs a label for each output, but the model gives {_describe(outputs)} "
                f"and the labels have shape {tuple(y.shape)}"
            )

    def _count(self, y: Tensor) -> float:
        return y.numel()


class _Binary(_Elementwise):
    def labels(self, y: Tensor, dtype: torch.dtype) -> Tensor:
        y = super().labels(y, dtype)
        if not ((y >= 0) & (y <= 1)).all():
            raise ValueError("binary cross-entropy needs labels from 0 to 1")
        return y

    def hits(self, outputs: Tensor, y: Tensor) -> Tensor:
        threshold = 0.5 if type(self._function) is nn.BCELoss else 0
        return torch.where(y > 0.5, outputs > threshold, outputs <= threshold)


_NAMED: dict[str, type[nn.Module]] = {
    "cross_entropy": nn.CrossEntropyLoss,
    "binary_cross_entropy": nn.BCEWithLogitsLoss,
    "mse": nn.MSELoss,
    "l1": nn.L1Loss,
    "huber": nn.HuberLoss,
}
_KINDS: dict[type, type[Loss]] = {
    **dict.fromkeys((nn.CrossEntropyLoss, nn.NLLLoss), _Classes),
    **dict.fromkeys((nn.BCEWithLogitsLoss, nn.BCELoss), _Binary),
    **dict.fromkeys((nn.MSELoss, nn.L1Loss, nn.HuberLoss, nn.SmoothL1Loss), _Elementwise),
}


def loss_for(choice: Name | Function) -> Loss:
    if isinstance(choice, str) and choice in _NAMED:
        choice = _NAMED[choice]()
    if not callable(choice) or isinstance(choice, type):
        raise ValueError(
            f"loss must be one of {', '.join(_NAMED)}, or a function of outputs and labels; got {choice!r}"
        )
    return _KINDS.get(type(choice), Loss)(choice)


def _describe(value: Any) -> str:
    return f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"
