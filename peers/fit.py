"""Time and check the power-law fit beside a well-started, weighted `scipy.optimize.curve_fit`."""

import time

import numpy as np
from scipy.optimize import curve_fit

from hotpaths.powerlaw import fit

X = 2.0 ** np.arange(6, 18)
SERIES = 10_000
ONE_BY_ONE = 200


def seconds_each(call, count):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) / count


def main():
    rng = np.random.default_rng(1)
    b, knee = rng.uniform(0.5, 3, SERIES), 2 ** rng.uniform(7, 14, SERIES)
    ys = ((X / knee[:, None]) ** b[:, None] + 1) * rng.normal(1, 0.03, (SERIES, len(X)))
    starts = np.column_stack([knee**-b, b, np.ones(SERIES)])  # the planted parameters

    def peer():
        for y, start in zip(ys[:ONE_BY_ONE], starts, strict=False):
            curve_fit(lambda x, a, b, c: a * x**b + c, X, y, start, sigma=y)

    calls = [
        (peer, ONE_BY_ONE),
        (lambda: [fit(X, y).b for y in ys[:ONE_BY_ONE]], ONE_BY_ONE),
        (lambda: fit(X, ys), SERIES),
    ]
    theirs, single, batch = 1e6 * np.median(
        [[seconds_each(*call) for call in calls] for _ in range(15)], axis=0
    )
    print(f"curve_fit {theirs:.0f} µs; one fit {single:.1f} µs, {theirs / single:.0f}×")
    print(f"in a batch of {SERIES:,}: {batch:.2f} µs, {theirs / batch:.0f}×")
    for method in ("relative", "starpu"):
        print(f"{method}: b within 0.1 for {np.mean(np.abs(fit(X, ys, method).b - b) < 0.1):.1%}")
    low, high = fit(X, ys).b_interval
    print(f"95% intervals cover {np.mean((low <= b) & (b <= high)):.1%}")


if __name__ == "__main__":
    main()
