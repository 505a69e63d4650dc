"""From benchmarks to the cases to measure, each with its threshold."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tachograph.errors import TachographError
from tachograph.model import Benchmark, Case

_OBJECT_FLOOR = 256  # bytes, for mem_


@dataclass(frozen=True)
class Thresholds:
    """The least changes that matter, where a benchmark does not set its own."""

    percent: float = 3.0
    memory_percent: float = 5.0
    memory_floor: float = 2**20  # bytes


def cases_of(benchmark: Benchmark, thresholds: Thresholds) -> list[Case]:
    percent, floor = {
        "peakmem": (thresholds.memory_percent, thresholds.memory_floor),
        "mem": (thresholds.memory_percent, _OBJECT_FLOOR),
    }.get(benchmark.kind, (thresholds.percent, 0))
    threshold, floor = _own(benchmark, "gate_threshold", percent) / 100, _own(benchmark, "gate_floor", floor)
    every = itertools.product(*benchmark.fields["params"])
    return [Case(benchmark, params, threshold, floor) for params in every]


def matches(case: Case, patterns: Sequence[re.Pattern[str]]) -> bool:
    """As asv's `-b` does."""
    return not patterns or any(pattern.search(case.id.label) for pattern in patterns)


def select(cases: Iterable[Case], patterns: Sequence[re.Pattern[str]], full: bool) -> list[Case]:
    """Those that match, less the `full` profile unless it is asked for or nothing else matches."""
    matching = [case for case in cases if matches(case, patterns)]
    return [case for case in matching if full or case.benchmark.fields.get("profile") != "full"] or matching


def _own(benchmark: Benchmark, attribute: str, default: float) -> float:
    value = benchmark.fields.get(attribute, default)
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise TachographError(f"{benchmark.name}: {attribute} must be a number, 0 or more; got {value}")
    return value
