"""The two techniques that launch a kernel for each batch."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hotpaths._threads import split
from hotpaths.classifier.cuda.device import Device, flatten
from hotpaths.classifier.index import Index

_THREADS = 256
_STREAMS = 32
_MOST_PINNED_HEADERS = 1 << 25  # 640 MiB
# One thread cannot copy headers into the ring as fast as the GPU reads them.
_MOST_FEEDERS = 8
_HEADERS_PER_FEEDER = 1 << 19


class Launcher:
    default_batch: int
    least_batch: int  # below this, sharing headers among more slots costs more than it gains
    slots = 1

    def __init__(self, device: Device, index: Index, batch: int | None, threads: int) -> None:
        self.device, self.batch, self.threads = device, int(batch or self.default_batch), threads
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
        """Share the headers and the ring's slots among threads."""
        feeders = max(1, min(self.threads, _MOST_FEEDERS, self.slots // 2, len(words) // _HEADERS_PER_FEEDER))
        shares = [range(self.slots * i // feeders, self.slots * (i + 1) // feeders) for i in range(feeders)]

        def feed(rows: slice) -> None:
            with self.device.current(self.device.id):
                self.feed(words[rows], out[rows], shares.pop())

        try:
            split(feed, len(words), feeders, 1)
        except BaseException:  # the next call must not fill memory that a kernel is still reading
            self.close()
            raise

    def batch_for(self, count: int, slots: range) -> int:
        """A batch that keeps all these slots busy, where `count` headers would not fill them."""
        return min(self.batch, max(self.least_batch, -(-count // len(slots))))

    def feed(self, words: NDArray[np.uint32], out: NDArray[np.int32], slots: range) -> None:
        """Classify `words`, using only these slots of the ring."""
        raise NotImplementedError

    def close(self) -> None:
        """Wait until none of our kernels is using the ring."""


class Simple(Launcher):
    """Copy, launch, copy back."""

    default_batch = 1 << 22

    def feed(self, words: NDArray[np.uint32], out: NDArray[np.int32], slots: range) -> None:
        for start in range(0, len(words), self.batch):
            rows = slice(start, start + self.batch)
            self.device.download(self.on_device(self.device.upload(words[rows])), out[rows])


class _Slot(NamedTuple):
    stream: Any
    words: NDArray[np.uint32]
    out: NDArray[np.int32]


class Async(Launcher):
    """A ring of streams, each with mapped host memory. The host fills one while the GPU works on others."""

    default_batch, least_batch = 1 << 18, 1 << 16
    slots = _STREAMS

    def __init__(self, device: Device, index: Index, batch: int | None, threads: int) -> None:
        super().__init__(device, index, batch, threads)
        words, out = (
            device.mapped((self.slots, self.batch, 4), np.uint32),
            device.mapped((self.slots, self.batch), np.int32),
        )
        self._ring = [_Slot(device.stream(), *buffers) for buffers in zip(words, out, strict=True)]

    def feed(self, words: NDArray[np.uint32], out: NDArray[np.int32], slots: range) -> None:
        batch = self.batch_for(len(words), slots)
        batches = -(-len(words) // batch)
        lag = min(len(slots), batches)
        for number in range(batches + lag):
            slot = self._ring[slots[number % lag]]
            if number >= lag:
                answers = out[(number - lag) * batch :][:batch]
                slot.stream.synchronize()
                answers[:] = slot.out[: len(answers)]
            if number < batches:
                part = words[number * batch :][:batch]
                slot.words[: len(part)] = part
                self.launch(slot.words, slot.out, len(part), slot.stream)

    def close(self) -> None:
        for slot in self._ring:
            slot.stream.synchronize()
