"""Turn the forms in which people hold data into batches that can be walked once per epoch."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

Batches = Iterable[tuple[Any, Any]]
Data = Batches | tuple[Any, Any] | Dataset


class _Repeated:
    """An iterator would be empty from the second epoch on, so the first keeps its batches as they pass.

    It keeps copies, since a generator may fill one buffer again and again.
    """

    def __init__(self, batches: Iterator[tuple[Any, Any]]) -> None:
        self._batches = batches
        self._kept: list[tuple[Any, Any]] = []

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        yield from ((_copy(x), _copy(y)) for x, y in self._kept)  # a model may change its input in place
        for x, y in self._batches:
            self._kept.append((_copy(x), _copy(y)))
            yield x, y


def _copy(values: Any) -> Any:
    return values.detach().clone() if isinstance(values, torch.Tensor) else copy.deepcopy(values)


def as_batches(data: Any, batch_size: int, epochs: int) -> Batches:
    """Batches from an (x, y) pair of arrays, a Dataset, or anything that already yields (x, y) batches."""
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1; got {batch_size}")
    if isinstance(data, Dataset):
        return DataLoader(data, batch_size)
    if isinstance(data, Iterator) and epochs > 1:
        return _Repeated(data)
    if isinstance(data, tuple | list) and len(data) == 2 and isinstance(data[0], torch.Tensor | np.ndarray):
        x, y = data
        if len(x) != len(y):
            raise ValueError(f"x has {len(x)} samples but y has {len(y)}")
        return [(x[i : i + batch_size], y[i : i + batch_size]) for i in range(0, len(x), batch_size)]
    return data
