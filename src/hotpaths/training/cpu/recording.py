"""Record a step as calls on fixed memory, which can be made again without the model or autograd.

torch hands each of its operations to `Recording`, forward and backward. Our own kernels come through `call`.
Every tensor that an operation makes is moved to a buffer of the recording's, which serves the next tensor of
its size once the step has dropped it. In the same order, the calls find their inputs where they were.
"""

import functools
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

MOST_BYTES = 48 * 2**20  # of buffers. A larger step spends little of its time in Python.
COPIED_BYTES_AN_OPERATION = 2**15  # copying more would take longer than the Python that a replay saves
ALIGNMENT = 64  # as torch's own, so that its libraries round alike

aten = torch.ops.aten
_EMPTY = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided}
_UNREPEATABLE = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_WITH_OUT = {
    aten.mm.default: torch.mm,
    aten.bmm.default: torch.bmm,
    aten.addmm.default: torch.addmm,
    aten.add.Tensor: torch.add,
    aten.sum.dim_IntList: torch.sum,
    aten.clone.default: lambda source, out, **_: out.copy_(source),
    aten.relu.default: lambda source, out: torch.clamp_min(source, 0, out=out),
    aten.threshold_backward.default: lambda *arguments, out: aten.threshold_backward(
        *arguments, grad_input=out
    ),
}


class _Thread(threading.local):
    recording: "Recording | None" = None


_thread = _Thread()


def is_active() -> bool:
    return _thread.recording is not None


def call(function: Callable[..., object], *arguments: Any, touching: tuple[Tensor, ...] = ()) -> None:
    """Call `function`, and have a recording call it again. It reaches `touching` by their addresses."""
    if recording := _thread.recording:
        recording.add_call(function, arguments, touching)
    else:
        function(*arguments)


class Recording(TorchDispatchMode):
    """A step that is being recorded computes the same, whether or not it turns out to be worth replaying."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[Callable[[], object]] = []
        self._touched: list[Tensor] = []
        self._buffers: dict[int, Tensor] = {}  # by address
        self._free: dict[int, list[Any]] = defaultdict(list)  # by size
        self._operations = self._held_bytes = self._copied_bytes = 0
        self._is_paused = self._has_given_up = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else torch imports its compiler, which takes seconds

    def record(self, step: Callable[[], Tensor]) -> Tensor:
        try:
            _thread.recording = self
            with self:
                return step()
        finally:
            _thread.recording = None

    def is_worth_replaying(self) -> bool:
        return not self._has_given_up and self._copied_bytes <= COPIED_BYTES_AN_OPERATION * self._operations

    @torch.no_grad()
    def replay(self) -> None:
        for recorded in self._calls:
            recorded()

    def add_call(self, function: Callable[..., object], arguments: Any, touching: tuple[Tensor, ...]) -> None:
        was_paused, self._is_paused = self._is_paused, True
        try:
            function(*arguments)
            if not (was_paused or self._has_given_up):
                self._calls.append(functools.partial(function, *arguments))
                self._touched += self._alias(touching)
        finally:
            self._is_paused = was_paused

    def __torch_dispatch__(self, operation: Any, _: Any, arguments: Any = (), named: Any = None) -> Any:
        named = named or {}
        result = operation(*arguments, **named)
        if self._is_paused or self._has_given_up:
            return result
        self._operations += 1
        inputs, results = _tensors([arguments, list(named.values())]), _tensors(result)
        if self._held_bytes > MOST_BYTES or not _is_repeatable(operation, inputs + results):
            self._has_given_up = True
            for kept in (self._calls, self._touched, self._buffers, self._free):
                kept.clear()
            return result
        old = {_address(tensor) for tensor in inputs}
        if operation.is_view or all(_address(tensor) in old for tensor in results):
            if operation._schema.is_mutable and torch.Tag.inplace_view not in operation.tags:
                self._calls.append(self._bound(operation, arguments, named))
            return result
        result = _map(lambda tensor: tensor if _address(tensor) in old else self._moved(tensor), result)
        if operation in _WITH_OUT:
            self._calls.append(self._bound(_WITH_OUT[operation], arguments, named | {"out": result}))
        elif operation.overloadpacket not in _EMPTY:
            targets = self._alias(_tensors(result))
            self._copied_bytes += sum(target.nbytes for target in targets)
            self._calls.append(
                functools.partial(_copy_results, self._bound(operation, arguments, named), targets)
            )
        return result

    def _bound(self, function: Any, arguments: Any, named: dict[str, Any]) -> Callable[[], Any]:
        named = {name: self._alias(value) for name, value in named.items()}
        return functools.partial(function, *self._alias(arguments), **named)

    def _moved(self, tensor: Tensor) -> Tensor:
        """A copy in a free buffer, which is free again once nothing but the recording refers to it."""
        size = tensor.untyped_storage().nbytes()
        if not (free := self._free[size]):
            memory = np.empty(size + ALIGNMENT, np.uint8)
            free.append(memory[-memory.ctypes.data % ALIGNMENT :][:size])
            self._buffers[free[0].ctypes.data] = torch.from_numpy(free[0])
            self._held_bytes += size
        buffer = free.pop()
        lease = buffer[:]
        weakref.finalize(lease, free.append, buffer)
        return _placed_in(torch.from_numpy(lease), tensor).copy_(tensor)

    def _alias(self, value: Any) -> Any:
        """The same tensors as objects of our own, which keep their memory but hold no buffer busy."""

        def alias(tensor: Tensor) -> Tensor:
            buffer = self._buffers.get(_address(tensor))
            return tensor.detach() if buffer is None else _placed_in(buffer, tensor)

        return _map(alias, value)


def _is_repeatable(operation: Any, tensors: list[Tensor]) -> bool:
    """Whether Python learns nothing from the values, and the tensors' memory holds those values."""
    return _UNREPEATABLE.isdisjoint(operation.tags) and all(
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and not (tensor.is_conj() or tensor.is_neg())
        for tensor in tensors
    )


def _copy_results(operation: Callable[[], Any], targets: list[Tensor]) -> None:
    for target, result in zip(targets, _tensors(operation()), strict=True):
        target.copy_(result)


def _placed_in(buffer: Tensor, like: Tensor) -> Tensor:
    return like.new_empty(0).set_(buffer.untyped_storage(), like.storage_offset(), like.shape, like.stride())


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, Tensor) else []


def _map(function: Callable[[Tensor], Tensor], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_map(function, item) for item in value)
    return function(value) if isinstance(value, Tensor) else value
