"""How many samples to take, and what to report of them."""

import math
from collections.abc import Callable, Mapping

import numpy as np

WARM_UPS, SAMPLES, FEWEST = 50, 200, 5


def warm_up(run: Callable[[int], float], seconds: float) -> int:
    """Warm up within a fifth of `seconds`, and return how many samples fit in the rest.

    `run(count)` takes that many samples and returns the seconds of a typical one, the same on every rank.
    """
    run(1)  # the first messages connect the ranks and map their buffers
    done, spent = 0, 0.0
    while True:
        count = min(max(done, 1), WARM_UPS - done)
        each = max(run(count), 1e-9)
        done, spent = done + count, spent + count * each
        if done == WARM_UPS or spent + done * each > seconds / 5:
            return max(FEWEST, min(SAMPLES, int((seconds - spent) / each)))


def summarise(seconds: np.ndarray) -> dict[str, float]:
    micros = 1e6 * seconds
    deviation = float(micros.std(ddof=1))
    return {
        "samples": len(micros),
        "mean_us": float(micros.mean()),
        "std_us": deviation,
        "sem_us": deviation / math.sqrt(len(micros)),
        "min_us": float(micros.min()),
        "median_us": float(np.median(micros)),
        "max_us": float(micros.max()),
    }


def slowest(summaries: Mapping[int, dict[str, float]]) -> dict[str, float]:
    """The summary of the rank with the highest mean: a lattice moves at that rank's pace."""
    rank = max(summaries, key=lambda rank: summaries[rank]["mean_us"])
    return {"slowest_rank": rank, **summaries[rank]}
