"""What every reader gives."""

from typing import NamedTuple

SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "min": 60.0,
    "hr": 3600.0,
    "day": 86400.0,
}


class Timing(NamedTuple):
    name: str
    params: dict[str, str]
    seconds: float  # NaN if it was not measured
    aggregate: bool = False  # stands in only where the single timings are missing
