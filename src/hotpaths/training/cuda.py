"""The float32 precision of CUDA's libraries during a step."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def float32_precision(tf32: bool) -> Iterator[None]:
    """Let convolutions and products use TensorFloat-32, or keep convolutions from it.

    Left alone, cuDNN uses it and cuBLAS does not, so without `tf32` cuBLAS keeps the caller's setting.
    """
    cudnn: Any = torch.backends.cudnn
    matmul = torch.backends.cuda.matmul
    with contextlib.ExitStack() as restore:
        _switch(cudnn, [cudnn.conv, cudnn.rnn], tf32, restore)
        if tf32:
            _switch(matmul, [matmul], tf32, restore)
        yield


def _switch(library: Any, operations: list[Any], tf32: bool, restore: contextlib.ExitStack) -> None:
    """Set both of torch's switches: reading `allow_tf32` raises if `fp32_precision` disagrees with it."""
    if all((operation.fp32_precision == "tf32") == tf32 for operation in operations):
        return
    for operation in operations:
        restore.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
    with contextlib.suppress(RuntimeError):  # they disagree already, so the caller uses only the newer one
        restore.callback(setattr, library, "allow_tf32", library.allow_tf32)
        library.allow_tf32 = tf32
    for operation in operations:
        operation.fp32_precision = "tf32" if tf32 else "ieee"
