"""A track's stored values, cut into blocks of runs by cases. `static/data.js` reads them.

A benchmark's page loads one strip of blocks down the history, and a comparison two strips across it.
"""

import base64
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tachograph.asv_compat.runs import Status
from tachograph.history.reading.tracks import Track
from tachograph.stats.segments import Floats

RUNS, CASES = 256, 64
REACH_SCALE = 128  # an interval's reach is stored in a byte, as its square root times this
NOISE_SCALE = 4096


def strips(track: Track, noise: Floats) -> Iterator[list[dict[str, str]]]:
    """For each stretch of runs, its blocks. Each array is little-endian, by case and then by run."""
    for start in range(0, len(track.runs), RUNS):
        rows = slice(start, start + RUNS)
        reach = np.zeros((2, *track.values[rows].shape), np.float32)
        for i, run in enumerate(track.runs[rows]):
            reach[:, i, track.columns(run)] = run.reach
        low, high = np.minimum(np.sqrt(reach) * REACH_SCALE, 255).round().astype(np.uint8)
        shared = np.clip(noise[rows] * NOISE_SCALE, -32767, 32767).round().astype("<i2")
        arrays: list[NDArray] = [track.values[rows], track.status[rows], low, high, shared]
        yield [
            _block(*(array[:, first : first + CASES] for array in arrays))
            for first in range(0, len(track.cases), CASES)
        ]


def _block(values: Floats, status: NDArray, low: NDArray, high: NDArray, noise: NDArray) -> dict[str, str]:
    """An array that says nothing is left out."""
    with np.errstate(over="ignore"):
        single = values.astype("<f4")
    is_close = np.allclose(single, values, rtol=1e-6, atol=0, equal_nan=True)
    arrays = {"single": single} if is_close else {"double": values.astype("<f8")}
    if np.any(status != Status.MEASURED):
        arrays["status"] = status
    arrays |= {name: array for name, array in (("low", low), ("high", high), ("noise", noise)) if array.any()}
    return {name: base64.b64encode(array.tobytes("F")).decode() for name, array in arrays.items()}
