"""Tensors that leave no holes in the heap."""

import math
import threading

import numpy as np
import torch
from torch import Tensor

from hotpaths.training.cpu import recording
from hotpaths.training.cpu.lines import LINE_BYTES

INPUTS, OUTPUTS, GRADIENTS = range(3)  # the slots of `scratch`
LARGE_BYTES = 1 << 19


def empty(like: Tensor, *shape: int) -> Tensor:
    """An uninitialised tensor, whose memory the next one of its size can use again.

    torch's cannot: glibc's aligned allocation needs a larger hole than it leaves, so the heap grows to twice
    what is live. numpy calls plain malloc.
    """
    size = math.prod(shape) * like.itemsize
    if size < LARGE_BYTES or recording.is_active():
        return like.new_empty(shape)
    memory = np.empty(size + LINE_BYTES, np.uint8)
    return torch.from_numpy(np.ndarray(shape, f"f{like.itemsize}", memory, -memory.ctypes.data % LINE_BYTES))


def keep_freed_pages() -> None:
    """glibc returns free memory to the system once it exceeds twice the largest block that it has unmapped.

    So until a large block has been freed, every step would fault its activations in again.
    """
    np.empty(8 * 2**20, np.uint8)


class _Buffers(threading.local):
    def __init__(self) -> None:
        self.by_slot: dict[tuple[int, torch.dtype], Tensor] = {}


_buffers = _Buffers()


def scratch(slot: int, like: Tensor, rows: int, columns: int) -> Tensor:
    """An uninitialised matrix that is good until this thread next asks for the same slot."""
    buffer = _buffers.by_slot.get((slot, like.dtype))
    if buffer is None or buffer.numel() < rows * columns:
        with torch.inference_mode(False):  # pages that are never touched cost nothing
            buffer = _buffers.by_slot[slot, like.dtype] = like.new_empty(max(rows * columns, 1 << 21))
    return buffer.as_strided((rows, columns), (columns, 1))
