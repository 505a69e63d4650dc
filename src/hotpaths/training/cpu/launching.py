"""Run numba kernels on torch's own threads, each with its share of a range."""

import struct
from collections.abc import Callable
from typing import Any

import torch
from numba import types

from hotpaths._jit import callback
from hotpaths._threads import torch_parallel_for
from hotpaths.training.cpu import recording

REALS = {torch.float32: types.float32, torch.float64: types.float64}


class Kernel:
    """A function `(begin, end, job)`, where `job[0]` is the tuple of its arguments.

    `layout` has a letter for each: R for a tensor of reals and I for one of int64, both passed as pointers,
    q for an integer and d for a float. Tensors come first. Nothing checks bounds.
    """

    def __init__(self, function: Callable[..., None], layout: str) -> None:
        self._function, self._layout = function, layout
        self._tensors = len(layout.rstrip("qd"))
        self._pack = struct.Struct("Q" * self._tensors + layout[self._tensors :]).pack
        self._compiled: dict[torch.dtype, Any] = {}

    def compile(self, dtype: torch.dtype) -> int:
        if dtype not in self._compiled:
            reals, indices = types.CPointer(REALS[dtype]), types.CPointer(types.int64)
            kinds = {"R": reals, "I": indices, "q": types.int64, "d": types.float64}
            job = types.CPointer(types.Tuple([kinds[letter] for letter in self._layout]))
            self._compiled.setdefault(dtype, callback(self._function, types.int64, types.int64, job))
        return self._compiled[dtype].address

    def __call__(self, tasks: int, *arguments: Any) -> None:
        tensors = arguments[: self._tensors]
        job = self._pack(*[tensor.data_ptr() for tensor in tensors], *arguments[self._tensors :])
        recording.call(torch_parallel_for, tasks, self.compile(tensors[0].dtype), job, touching=tensors)


_kernels: list[Kernel] = []


def kernel(layout: str) -> Callable[[Callable[..., None]], Kernel]:
    def declare(function: Callable[..., None]) -> Kernel:
        _kernels.append(Kernel(function, layout))
        return _kernels[-1]

    return declare


def compile_all(dtype: torch.dtype) -> None:
    for declared in _kernels:
        declared.compile(dtype)
