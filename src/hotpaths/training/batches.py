"""Turn the forms in which people hold data into batches that can be walked once per epoch."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

Batches = Iterable[tuple[Any, Any]]
Data = Batches | tuple[Any, Any] | Dataset


def as_batches(data: Any, batch_size: int) -> Batches:
    """Batches from an (x, y) pair of arrays, a Dataset, or anything that already yields (x, y) batches."""
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1; got {batch_size}")
    if isinstance(data, Dataset):
        return DataLoader(data, batch_size)
    if isinstance(data, Iterator):  # it would be empty from the second epoch on
        return list(data)
    if isinstance(data, tuple | list) and len(data) == 2 and isinstance(data[0], torch.Tensor | np.ndarray):
        x, y = data
        if len(x) != len(y):
            raise ValueError(f"x has {len(x)} samples but y has {len(y)}")
        return [(x[i : i + batch_size], y[i : i + batch_size]) for i in range(0, len(x), batch_size)]
    return data
