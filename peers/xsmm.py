"""Time `gemm` in turn with libxsmm on stacks of square float32 matrices, on one core."""

import argparse
import ctypes
import functools
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from hotpaths.gemm import gemm

MEGABYTES = 3, 48  # of all three stacks together: within the last cache, and beyond it


def build(folder):
    """The path of the library, or None if libxsmm or a C compiler is missing."""
    library = Path(folder) / "xsmm.so"
    command = ["cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("xsmm.c"), "-o", library]
    command += ["-lxsmm", "-lxsmmnoblas", "-lpthread", "-ldl", "-lm"]
    return library if shutil.which("cc") and not subprocess.run(command).returncode else None


def ratio(library, side, megabytes, rounds):
    """libxsmm's time over ours, with or without its prefetching as suits it best; and our GFLOP/s."""
    count = (megabytes << 20) // (12 * side**2)
    a, b, out = np.random.default_rng(0).random((3, count, side, side), np.float32)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (a, b, out)]
    calls = [functools.partial(gemm, a, b, out)]
    calls += [functools.partial(library.multiply, *pointers, ctypes.c_long(count), side, p) for p in (0, 1)]
    for _ in range(2 + 2000 // count):  # until it has compiled
        gemm(a, b, out)
    for call in calls:
        out[:] = 0
        call()
        np.testing.assert_allclose(out[-9:], a[-9:] @ b[-9:], rtol=1e-4)
    times = np.zeros((rounds, len(calls)))
    for own in times:
        for i, call in enumerate(calls):
            start = time.thread_time()
            call()
            own[i] = time.thread_time() - start
    return np.median(times[:, 1:] / times[:, :1], axis=0).min(), 2e-9 * count * side**3 / np.median(
        times[:, 0]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs="*", type=int, default=range(2, 65))
    sides = parser.parse_args().sides
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        if not (path := build(folder)):
            print("libxsmm: skipped, since it needs cc and libxsmm (libxsmm-dev on Debian and Ubuntu)")
            return
        library = ctypes.CDLL(str(path))
    library.instruction_set.restype = ctypes.c_char_p
    print(f"Speed over libxsmm, which uses its code for {library.instruction_set().decode()}\n")
    print("| Side |" + "".join(f" {size} MB | GFLOP/s |" for size in MEGABYTES) + "\n|--:" + "|--:" * 4 + "|")
    ratios = []
    for side in sides:
        cells = [ratio(library, side, size, rounds=max(9, 150 // size)) for size in MEGABYTES]
        print(f"| {side} |" + "".join(f" {speed:.2f}× | {rate:.1f} |" for speed, rate in cells), flush=True)
        ratios.append([speed for speed, _ in cells])
    for size, own in zip(MEGABYTES, zip(*ratios, strict=True), strict=True):
        least = f"least {min(own):.2f}× at side {sides[own.index(min(own))]}"
        print(f"{size} MB: {least}, geometric mean {statistics.geometric_mean(own):.2f}×")


if __name__ == "__main__":
    main()
