"""Message buffers whose contents show who sent them."""

import mmap
from collections.abc import Iterator

import numpy as np

_PERIOD = 262_139  # a prime, so that a misplaced page or packet does not match


class Buffers:
    """One page-aligned buffer to send from and one to receive into."""

    def __init__(self, capacity: int) -> None:
        self.sent, self.received = (
            np.frombuffer(mmap.mmap(-1, capacity, flags=mmap.MAP_PRIVATE), np.uint8) for _ in range(2)
        )

    def fill(self, size: int, rank: int, row: int) -> None:
        for piece, pattern in _pieces(self.sent[:size], rank, row):
            piece[:] = pattern

    def clear(self, size: int) -> None:
        self.received[:size] = 0

    def check(self, size: int, sender: int, row: int) -> None:
        if not all(np.array_equal(*pair) for pair in _pieces(self.received[:size], sender, row)):
            raise RuntimeError(f"the {size:,} bytes received from rank {sender} are not those that it sent")


def _pieces(message: np.ndarray, rank: int, row: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each piece of a message, with what it should hold. That is never zero, as a cleared buffer is."""
    pattern = np.random.default_rng([rank, row]).integers(1, 256, min(len(message), _PERIOD), np.uint8)
    for start in range(0, len(message), _PERIOD):
        piece = message[start : start + _PERIOD]
        yield piece, pattern[: len(piece)]
