"""One resident kernel, fed through a ring in mapped host memory. `serve` in search.cu is the other end."""

import threading
import weakref
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths._vectors import I32, address
from hotpaths.classifier.cuda.device import CONTROL_STRIDE, HEARTBEAT, RESIDENT_THREADS, STOP, Device
from hotpaths.classifier.cuda.launchers import Launcher
from hotpaths.classifier.index import Index

# A resident kernel holds up anything that waits for the whole device, so it does not linger.
_PATIENCE_NANOSECONDS = 100_000_000
_POLLS = 1 << 20  # before the feeding loop returns to Python, which checks for Ctrl-C and a dead kernel


class Persistent(Launcher):
    default_batch, least_batch = 1 << 16, RESIDENT_THREADS

    def __init__(self, device: Device, index: Index, batch: int | None, threads: int) -> None:
        self.slots = max(2, min(32, device.multiprocessors))  # so that every block is resident at once
        super().__init__(device, index, batch, threads)
        self._control = device.mapped((CONTROL_STRIDE * (self.slots + 1),), np.uint32)
        self._control[:] = 0
        self._words = device.mapped((self.slots, self.batch * 4), np.uint32)
        self._out = device.mapped((self.slots, self.batch), np.int32)
        self._stream, self._starting = device.stream(), threading.Lock()
        # The finaliser holds the memory, so that it outlives the kernel.
        weakref.finalize(self, _stop, self._control, self._stream, self._words, self._out, self.index)

    def feed(self, words: NDArray[np.uint32], out: NDArray[np.int32], slots: range) -> None:
        share = slice(slots.start, slots.stop)
        batch = self.batch_for(len(words), slots)
        ring = self._control, slots.start, self._words[share], self._out[share], batch
        posted = collected = 0
        while collected * batch < len(out):
            self._start()
            posted, collected = _feed(*ring, words.reshape(-1), out, posted, collected)

    def _start(self) -> None:
        """Launch the kernel if it has not started, or has ended in a silence. Posted batches wait for it."""
        with self._starting:
            if self._stream.done:
                ring = self._control, self._words, self._out, self.batch
                arguments = self.index, *ring, _PATIENCE_NANOSECONDS
                self.device.launch("serve", self.slots, RESIDENT_THREADS, arguments, self._stream)

    def close(self) -> None:
        with self.lock:
            _stop(self._control, self._stream)


def _stop(control: NDArray[np.uint32], stream: Any, *_: object) -> None:
    control[STOP] = 1
    try:
        stream.synchronize()
    finally:
        control[:] = 0


@jit
def _feed(
    control: NDArray,
    first_slot: int,
    ring_words: NDArray,
    ring_out: NDArray,
    batch: int,
    words: NDArray,
    out: NDArray,
    posted: int,
    collected: int,
) -> tuple[int, int]:
    """Post batches while the ring has room, and collect the oldest when it is answered."""
    slots, batches = len(ring_out), -(-len(out) // batch)
    for _ in range(_POLLS):
        if collected == batches:
            break
        if posted < batches and posted - collected < slots:
            slot, part = posted % slots, words[4 * batch * posted : 4 * batch * (posted + 1)]
            _copy(part, ring_words[slot], len(part))
            _release(control, CONTROL_STRIDE * (first_slot + slot + 1), len(part) // 4)
            posted += 1
            _release(control, HEARTBEAT, control[HEARTBEAT] + 1)
        elif _acquire(control, CONTROL_STRIDE * (first_slot + collected % slots + 1)) == 0:
            answers = out[batch * collected : batch * (collected + 1)]
            _copy(ring_out[collected % slots], answers, len(answers))
            collected += 1
    return posted, collected


@jit
def _copy(source: NDArray, target: NDArray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@intrinsic
def _release(_: Any, control: Any, at: Any, value: Any) -> Any:
    """A store that the GPU sees only after every earlier one, on Arm as on x86-64."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> None:
        b.fence("seq_cst")
        b.store_atomic(args[2], address(context, b, signature.args[0], args[0], args[1], I32), "release", 4)

    return types.void(control, types.intp, types.uint32), generate


@intrinsic
def _acquire(_: Any, control: Any, at: Any) -> Any:
    """A load that is made anew each time, and before every later one."""

    def generate(context: Any, b: Any, signature: Any, args: Any) -> Any:
        return b.load_atomic(address(context, b, signature.args[0], args[0], args[1], I32), "acquire", 4)

    return types.uint32(control, types.intp), generate
