"""What every reader gives."""

from typing import NamedTuple


class Timing(NamedTuple):
    name: str
    params: dict[str, str]
    seconds: float  # NaN if it was not measured
    aggregate: bool = False  # stands in only where the single timings are missing
