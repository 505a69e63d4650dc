"""The two techniques that launch a kernel for each batch."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hotpaths.classifier.cuda.device import Device, flatten
from hotpaths.classifier.index import Index

_THREADS = 256
_STREAMS = 32
_MOST_PINNED_HEADERS = 1 << 25  # 640 MiB


class Launcher:
    default_batch: int
    slots = 1

    def __init__(self, device: Device, index: Index, batch: int | None) -> None:
        self.device, self.batch = device, int(batch or self.default_batch)
        if self.slots > 1 and self.batch > _MOST_PINNED_HEADERS // 2:
            raise ValueError(f"batch may be at most {_MOST_PINNED_HEADERS // 2:,} with this launch technique")
        self.slots = max(1, min(self.slots, _MOST_PINNED_HEADERS // self.batch))
        self.index = device.upload(flatten(index))
        self.lock = threading.RLock()  # the ring serves one call at a time

    def classify(self, words: Any) -> Any:
        with self.device.current(self.device.id):
            if not isinstance(words, np.ndarray):  # nothing to bring: one launch, on the caller's stream
                return self.on_device(words)
            out = np.empty(len(words), np.int32)
            with self.lock:
                self.from_host(words, out)
            return out

    def on_device(self, words: Any) -> Any:
        out = self.device.empty(len(words))
        self.launch(words, out, len(words))
        return out

    def launch(self, words: Any, out: Any, count: int, stream: Any = None) -> None:
        if count:
            blocks = min(-(-count // _THREADS), 64 * self.device.multiprocessors)
            self.device.launch("classify", blocks, _THREADS, (self.index, words, out, count), stream)

    def from_host(self, words: NDArray[np.uint32], out: NDArray[np.int32]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Only the persistent technique leaves anything running."""


class Simple(Launcher):
    """Copy, launch, copy back."""

    default_batch = 1 << 22

    def from_host(self, words: NDArray[np.uint32], out: NDArray[np.int32]) -> None:
        for start in range(0, len(words), self.batch):
            rows = slice(start, start + self.batch)
            self.device.download(self.on_device(self.device.upload(words[rows])), out[rows])


class _Slot(NamedTuple):
    stream: Any
    words: NDArray[np.uint32]
    out: NDArray[np.int32]


class Async(Launcher):
    """A ring of streams, each with mapped host memory. The host fills one while the GPU works on others."""

    default_batch = 1 << 16
    slots = _STREAMS

    def __init__(self, device: Device, index: Index, batch: int | None) -> None:
        super().__init__(device, index, batch)
        words, out = (
            device.mapped((self.slots, self.batch, 4), np.uint32),
            device.mapped((self.slots, self.batch), np.int32),
        )
        self._ring = [_Slot(device.stream(), *buffers) for buffers in zip(words, out, strict=True)]

    def from_host(self, words: NDArray[np.uint32], out: NDArray[np.int32]) -> None:
        batches = -(-len(words) // self.batch)
        lag = min(self.slots, batches)
        try:
            for number in range(batches + lag):
                if number >= lag:
                    slot, answers = self._ring[number % lag], out[(number - lag) * self.batch :][: self.batch]
                    slot.stream.synchronize()
                    answers[:] = slot.out[: len(answers)]
                if number < batches:
                    slot, part = self._ring[number % lag], words[number * self.batch :][: self.batch]
                    slot.words[: len(part)] = part
                    self.launch(slot.words, slot.out, len(part), slot.stream)
        except BaseException:  # the next call must not fill memory that a kernel is still reading
            for slot in self._ring:
                slot.stream.synchronize()
            raise
