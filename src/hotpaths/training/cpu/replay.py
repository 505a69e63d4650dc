"""When a step on the CPU is recorded, and when the recording may stand in for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hotpaths.training.cpu.eligibility import is_eager
from hotpaths.training.cpu.recording import Recording
from hotpaths.training.graphs import STATIC_LAYERS, is_static, settings

Step = Callable[[Tensor, Tensor], Tensor]
FIRST_WAIT = 2  # steps. The first makes Adam's state and our tables, which a replay must not make again.

_LAYERS = STATIC_LAYERS | {
    *(nn.Embedding, nn.ModuleList, nn.TransformerEncoder, nn.TransformerEncoderLayer, nn.MultiheadAttention),
    nn.modules.linear.NonDynamicallyQuantizableLinear,  # attention's output
}


class _Recorded(NamedTuple):
    key: Hashable
    recording: Recording
    x: Tensor
    y: Tensor
    loss: Tensor


class Replayer:
    """Records `step` once enough steps in a row have been alike. Every call makes exactly one update."""

    def __init__(self) -> None:
        self._recorded: _Recorded | None = None
        self._last: Hashable = None
        self._alike, self._wait = 0, FIRST_WAIT

    def __reduce__(self) -> Any:
        return Replayer, ()  # a copy's tensors lie elsewhere

    def run(self, step: Step, model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        key = _key(model, x, y)
        if (recorded := self._recorded) and key == recorded.key:
            self._alike = 0
            recorded.x.copy_(x)
            recorded.y.copy_(y)
            recorded.recording.replay()
            return recorded.loss
        alike, self._alike = self._alike if key == self._last else 0, 0  # a step that fails ends the run
        is_due = key is not None and alike == self._wait
        loss = self._record(step, key, x.clone(), y.clone()) if is_due else step(x, y)
        if is_due:  # recording takes several steps' time: do it once in a run, and less and less often
            alike = self._wait = 2 * self._wait
        self._last, self._alike = key, alike + 1
        return loss

    def _record(self, step: Step, key: Hashable, x: Tensor, y: Tensor) -> Tensor:
        self._recorded, recording = None, Recording()
        loss = recording.record(lambda: step(x, y))
        if recording.is_worth_replaying():
            self._recorded = _Recorded(key, recording, x, y, loss)
        return loss


def _key(model: nn.Module, x: Tensor, y: Tensor) -> Hashable:
    """All that a recording takes as fixed. None if a replay might leave out something that would happen."""
    if not (
        type(x) is type(y) is Tensor
        and x.layout == y.layout == torch.strided
        and not (x.requires_grad or y.requires_grad or x.is_nested or torch.is_anomaly_enabled())
        and torch.is_grad_enabled()
        and is_eager()
        and torch._C._autograd._top_saved_tensors_default_hooks(False) is None
        and is_static(model, _LAYERS)
    ):
        return None
    threads = threading.get_ident(), torch.get_num_threads()  # scratch memory is each thread's own
    return x.shape, x.stride(), x.dtype, y.shape, y.dtype, threads, settings(model)
