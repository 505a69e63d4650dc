"""Time `gemm` beside numpy's and torch's own products. The contenders take turns, and medians are shown."""

import statistics
import time

import numpy as np
import torch

from hotpaths.gemm import gemm

TYPES = (np.float32, np.float64)
SIDES = range(2, 17)
COUNTS = (3000, 10_000, 30_000)
RNG = np.random.default_rng(0)
NUMBERS = RNG.random(2**24 + 16)


def random(*shape, dtype=np.float32):
    start = RNG.integers(16)
    return NUMBERS[start : start + np.prod(shape)].astype(dtype).reshape(shape)


def race(*calls, rounds=5, turn=0.004, rest=0):
    """Each call's median microseconds. A turn starts with an untimed call, which wakes its threads."""
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            time.sleep(rest)
            call()
            number, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < turn:
                call()
                number += 1
            own.append(elapsed / number * 1e6)
    return [statistics.median(own) for own in times]


def four_ways(a, b, **options):
    """The times of numpy, gemm on arrays, torch, and gemm on tensors."""
    x, y = torch.from_numpy(a), torch.from_numpy(b)
    for _ in range(2):  # the second call compiles
        results = gemm(a, b), gemm(x, y).numpy()
    for result in results:
        np.testing.assert_allclose(result[-9:], (a @ b)[-9:], rtol=1e-4)
    return race(lambda: a @ b, lambda: gemm(a, b), lambda: x @ y, lambda: gemm(x, y), **options)


def table(*heads):
    print(f"\n| {' | '.join(heads)} |\n|---" + "|--:" * (len(heads) - 1) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def square_stacks():
    print("Speed over the faster of numpy and torch, given arrays / given tensors")
    table("Side", *(f"{dtype.__name__}, {count:,}" for dtype in TYPES for count in COUNTS))
    ratios = []
    for side in SIDES:
        for dtype in TYPES:
            for count in COUNTS:
                a, b = (random(count, side, side, dtype=dtype) for _ in range(2))
                numpy, on_arrays, theirs, on_tensors = four_ways(
                    a, b, rounds=5, rest=0.015
                )  # threads stop spinning
                ratios.append((min(numpy, theirs) / on_arrays, min(numpy, theirs) / on_tensors))
        row(side, *(f"{x:.1f} / {y:.1f}" for x, y in ratios[-len(TYPES) * len(COUNTS) :]))
    for name, own in zip(("arrays", "tensors"), zip(*ratios, strict=True), strict=True):
        print(f"{name}: least {min(own):.1f}×, geometric mean {statistics.geometric_mean(own):.1f}×")


def other_shapes():
    double = {"dtype": np.float64}
    cases = {
        "20,000 of 3×7 by 7×5": lambda: (random(20_000, 3, 7), random(20_000, 7, 5)),
        "5,000 of 13×2 by 2×11, float64": lambda: (
            random(5000, 13, 2, **double),
            random(5000, 2, 11, **double),
        ),
        "8,000 of 6×15 by 15×2": lambda: (random(8000, 6, 15), random(8000, 15, 2)),
        "10,000 of 12×12 by 12×1": lambda: (random(10_000, 12, 12), random(10_000, 12, 1)),
        "7,000 of 9×9, a transposed": lambda: (random(7000, 9, 9).mT, random(7000, 9, 9)),
        "4,000 of 16×16, b transposed": lambda: (random(4000, 16, 16), random(4000, 16, 16).mT),
        "6,000 of 6×6, every other column": lambda: (
            random(6000, 6, 12)[..., ::2],
            random(6000, 6, 12)[..., ::2],
        ),
        "5,000 of 5×5, Fortran order": lambda: (random(5, 5, 5000).T, random(5, 5, 5000).T),
        "10,000 of 16×16 by one matrix": lambda: (random(10_000, 16, 16), random(16, 16)),
        "100 × 100 pairs of 4×4": lambda: (random(100, 1, 4, 4), random(100, 4, 4)),
        "2,000 of 27×27, float64": lambda: (random(2000, 27, 27, **double), random(2000, 27, 27, **double)),
        "500 of 48×48": lambda: (random(500, 48, 48), random(500, 48, 48)),
        "256×256": lambda: (random(256, 256), random(256, 256)),
        "100,000×8 by 8×8": lambda: (random(100_000, 8), random(8, 8)),
        "1024×1024, float64": lambda: (random(1024, 1024, **double), random(1024, 1024, **double).T),
    }
    table("Product", "numpy, µs", "gemm's speed", "torch, µs", "gemm's speed")
    for name, make in cases.items():
        a, b = make()
        cells = []
        for x, y in ((a, b), (torch.from_numpy(a), torch.from_numpy(b))):
            cells += against(lambda x=x, y=y: x @ y, lambda x=x, y=y: gemm(x, y))
        row(name, *cells)
    a, b, out = (random(2048, 2048) for _ in range(3))
    x, y, z = map(torch.from_numpy, (a, b, out))
    row(
        "2048×2048, out = 2 a b + out",
        *against(lambda: np.add(2 * (a @ b), out, out), lambda: gemm(a, b, out, 2, 1)),
        *against(lambda: z.addmm_(x, y, alpha=2), lambda: gemm(x, y, z, 2, 1)),
    )


def against(library, ours, rounds=15):
    time.sleep(0.15)  # until the other library's threads stop spinning
    theirs, own = race(library, ours, rounds=rounds)
    return f"{theirs:,.0f}", f"{theirs / own:.2f}×"


def overhead():
    table("Call", "numpy: µs added", "torch: µs added")
    for shape in ((4, 4), (48, 48), (100, 100), (10, 4, 4), (256, 2, 2)):
        a, b, out = (random(*shape) for _ in range(3))
        plain, into = zip(
            added(np, a, b, out), added(torch, *map(torch.from_numpy, (a, b, out))), strict=True
        )
        row("×".join(map(str, shape)), *plain)
        row("… into `out`", *into)


def added(library, a, b, out):
    calls = lambda: a @ b, lambda: gemm(a, b), lambda: library.matmul(a, b, out=out), lambda: gemm(a, b, out)
    times = race(*calls, rounds=15, turn=0.002)
    return f"{times[1] - times[0]:.1f}", f"{times[3] - times[2]:.1f}"


if __name__ == "__main__":
    square_stacks()
    other_shapes()
    overhead()
