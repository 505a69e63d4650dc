"""Rules and packet headers, checked once when they are made."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

FIELDS = ("source address", "destination address", "source port", "destination port", "protocol")
MAXIMA = (2**32 - 1, 2**32 - 1, 65535, 65535, 255)


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules in priority order. Rule i matches when low[i] <= header <= high[i] in all five fields."""

    low: NDArray[np.uint32]  # (rules, 5)
    high: NDArray[np.uint32]  # (rules, 5)
    values: NDArray[np.uint8]  # (rules,)

    def __len__(self) -> int:
        return len(self.low)


@dataclass(frozen=True, eq=False)
class Headers:
    """Packet headers, 16 bytes each: source, destination, source port | destination port << 16, protocol."""

    words: NDArray[np.uint32]  # (headers, 4)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: slice) -> "Headers":
        return Headers(np.ascontiguousarray(self.words[rows]).reshape(-1, 4))

    def columns(self) -> tuple[NDArray[np.uint32], ...]:
        """The five fields, in the order that `make_headers` takes them."""
        src, dst, ports, proto = self.words.T
        return src, dst, ports & np.uint32(0xFFFF), ports >> np.uint32(16), proto


def make_headers(
    src: ArrayLike, dst: ArrayLike, sport: ArrayLike, dport: ArrayLike, proto: ArrayLike
) -> Headers:
    """Headers from five integer arrays of one length. A scalar stands for every header."""
    columns = [
        _checked(*column) for column in zip((src, dst, sport, dport, proto), FIELDS, MAXIMA, strict=True)
    ]
    lengths = {len(column) for column in columns if column.ndim}
    if len(lengths) > 1:
        raise ValueError(f"the header fields have different lengths: {sorted(lengths)}")
    words = np.empty((lengths.pop() if lengths else 1, 4), np.uint32)
    words[:, 0], words[:, 1], words[:, 3] = columns[0], columns[1], columns[4]
    words[:, 2] = columns[2] | columns[3] << np.uint32(16)
    return Headers(words)


def make_rules(low: ArrayLike, high: ArrayLike, values: ArrayLike = 0) -> Rules:
    """Rules from inclusive bounds of shape (rules, 5), and a value byte for each."""
    low, high = np.asarray(low), np.asarray(high)
    if low.ndim != 2 or low.shape[1] != 5 or high.shape != low.shape:
        raise ValueError(f"low and high must both have shape (rules, 5); got {low.shape} and {high.shape}")
    low, high = (
        np.stack([_checked(*column) for column in zip(bound.T, FIELDS, MAXIMA, strict=True)], axis=1)
        for bound in (low, high)
    )
    for rule, field in np.argwhere(low > high)[:1]:
        raise ValueError(f"rule {rule} has a reversed {FIELDS[field]} range")
    return Rules(low, high, np.broadcast_to(_checked(values, "value", 255), len(low)).astype(np.uint8))


def _checked(values: ArrayLike, name: str, maximum: int) -> NDArray[np.uint32]:
    array = np.asarray(values)
    if array.ndim > 1:
        raise ValueError(f"the {name} must be one-dimensional; got shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"the {name} must be an integer from 0 to {maximum}; got type {array.dtype}")
    if array.size and (array.min() < 0 or int(array.max()) > maximum):
        at = int(array.argmin() if array.min() < 0 else array.argmax())
        raise ValueError(f"the {name} at index {at} is {array.flat[at]}, outside 0 to {maximum}")
    return array.astype(np.uint32, copy=False)
