"""Everything that the launch techniques ask of cupy."""

import contextlib
import ctypes
import weakref
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hotpaths._extras import MissingExtraError, require
from hotpaths.classifier.index import Index, layout

# The persistent kernel's control words: these two, then one for each slot, each in a cache line of its own.
STOP, HEARTBEAT = 0, 1
CONTROL_STRIDE = 32
RESIDENT_THREADS = 512

_MAPPED = 2  # cudaHostAllocMapped


def kernel_source() -> str:
    shared = ("RULE_SHIFT", "LAST", "BLOCKS_BIT", "NO_MATCH", "HASH_0", "HASH_1")
    constants = {name: getattr(layout, name) for name in shared}
    constants |= {
        name: globals()[name] for name in ("STOP", "HEARTBEAT", "CONTROL_STRIDE", "RESIDENT_THREADS")
    }
    defines = "".join(f"#define {name} {int(value)}u\n" for name, value in constants.items())
    return defines + resources.files(__package__).joinpath("search.cu").read_text(encoding="utf-8")


def flatten(index: Index) -> NDArray[np.uint32]:
    """An index as the one buffer that search.cu reads."""
    # The GPU does without the sieve and the tree.
    parts = [array.reshape(-1).view(np.uint32) for array in index[: Index._fields.index("sieve")]]
    parts = [np.pad(part, (0, -len(part) % 8)) for part in parts]
    offsets = np.cumsum([8, *map(len, parts[:-1])])
    return np.concatenate([np.array([len(index.tables), len(index.blocks), *offsets], np.uint32), *parts])


def open_device() -> "Device":
    try:
        cupy = require("cupy")
        cupy.cuda.runtime.getDeviceCount()
    except (MissingExtraError, RuntimeError) as error:
        raise RuntimeError(f"device='cuda' needs an NVIDIA GPU, its driver and cupy: {error}") from None
    return Device(cupy)


class Device:
    """The CUDA device that was current when this was made, with the kernels compiled."""

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy
        self.current = cupy.cuda.Device  # a context manager, given `id`
        self.id = cupy.cuda.Device().id
        self.multiprocessors = cupy.cuda.Device().attributes["MultiProcessorCount"]
        module = cupy.RawModule(code=kernel_source())
        self._kernels = {name: module.get_function(name) for name in ("classify", "serve")}

    def upload(self, array: NDArray) -> Any:
        uploaded = self.cupy.asarray(array)
        self.cupy.cuda.get_current_stream().synchronize()  # other streams will read it
        return uploaded

    def empty(self, count: int) -> Any:
        return self.cupy.empty(count, np.int32)

    def download(self, array: Any, out: NDArray) -> None:
        array.get(out=out)

    def mapped(self, shape: tuple[int, ...], dtype: type) -> NDArray:
        """Pinned host memory that kernels can use in place. With unified addressing, at the same address."""
        runtime, size = self.cupy.cuda.runtime, int(np.prod(shape)) * np.dtype(dtype).itemsize
        pointer = runtime.hostAlloc(size, _MAPPED)
        memory: Any = (ctypes.c_char * size).from_address(pointer)
        weakref.finalize(memory, runtime.freeHost, pointer).atexit = False
        return np.frombuffer(memory, dtype).reshape(shape)

    def stream(self) -> Any:
        return self.cupy.cuda.Stream(non_blocking=True)

    def launch(
        self, name: str, blocks: int, threads: int, arguments: tuple[Any, ...], stream: Any = None
    ) -> None:
        """Every argument is 64 bits: an integer, or the address of a device or mapped array."""
        words = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
        words = [np.uint64(word) if isinstance(word, int) else word for word in words]
        with stream or contextlib.nullcontext():
            self._kernels[name]((blocks,), (threads,), tuple(words))
