"""What every suite shares."""

import ctypes
import importlib
import inspect
import sys

import numpy as np

THREADS = 2  # as the thread variables in asv.conf.json
CUDA_VERSION = 13000  # that of cupy and torch in asv.conf.json, as the driver reports it
BACKENDS = ["numpy", "torch", "torch-cuda", "cupy"]


class Suite:
    """Default timing: one process, set up once, at most about a second of samples."""

    setup_once = True
    rounds = 1
    repeat = (3, 12, 1.0)
    sample_time = 0.02


class Brief(Suite):
    """For suites of many short cases."""

    repeat = (3, 10, 0.3)
    sample_time = 0.005
    warmup_time = 0.03


def need(module, name, *arguments):
    """`module.name` from the commit being measured. Skips if the commit is older than it or its `arguments`.

    Any other import error is a fault in the commit, and must show as a failure.
    """
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        imported = None
    if not hasattr(imported, name):
        raise NotImplementedError(f"this commit has no {module}.{name}")
    found = getattr(imported, name)
    if missing := arguments and set(arguments) - set(inspect.signature(found).parameters):
        raise NotImplementedError(f"this commit's {name} does not take {missing}")
    return found


def start_numba():
    """numba's first compilation loads its compiler. Done at import, that serves every forked case."""
    import numba

    numba.njit(lambda: 0)()


def need_gpu():
    """Skip without a usable CUDA device. Asking the driver takes far less time than importing torch."""
    count, version = ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise NotImplementedError("no CUDA driver") from None
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        raise NotImplementedError("no CUDA device")
    if driver.cuDriverGetVersion(ctypes.byref(version)) or version.value < CUDA_VERSION:
        raise NotImplementedError("the driver is too old for CUDA 13")


def torch_on(device):
    """torch, seeded and with its threads fixed. Skips if it cannot use `device`."""
    if device == "cuda":
        need_gpu()
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise NotImplementedError("this torch was built without CUDA")
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    return torch


def library(backend):
    """The module of a back end's array functions."""
    return importlib.import_module(backend.removesuffix("-cuda"))


def random_arrays(backend, *shapes, dtype="float32", order="C"):
    """Seeded arrays, uniform in [0, 1), for "numpy", "torch", "torch-cuda" or "cupy"."""
    if backend == "cupy":
        need_gpu()
        convert = importlib.import_module("cupy").asarray
    elif backend == "numpy":
        convert = np.asarray
    else:
        device = "cuda" if backend == "torch-cuda" else "cpu"
        torch = torch_on(device)

        def convert(array):
            return torch.from_numpy(array).to(device)

    rng = np.random.RandomState(0)  # numpy freezes this generator's output
    return [convert(rng.random_sample(shape).astype(dtype, order=order)) for shape in shapes]
