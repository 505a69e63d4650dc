"""Every use of asv_runner's private names. `tests/tachograph/test_asv_names.py` fails when they move."""

from __future__ import annotations

import itertools
from typing import Any

from asv_runner.benchmarks._base import _get_first_attr
from asv_runner.benchmarks._maxrss import get_maxrss

__all__ = ["attribute", "get_maxrss", "keep_setup", "parameter_values"]


def attribute(benchmark: Any, name: str, default: Any = None) -> Any:
    """An attribute of the benchmark's function, or else its class, or else its module."""
    return _get_first_attr(benchmark._attr_sources, name, default)


def parameter_values(benchmark: Any) -> list[tuple[Any, ...]]:
    """The arguments of each case, in asv's order."""
    return list(itertools.product(*benchmark._params))


def keep_setup(benchmark: Any) -> None:
    """Stop a time benchmark from repeating its set-up, which also lets it time calls in batches."""
    benchmark._setup_isolates_timed_calls = False
    benchmark.redo_setup = lambda: None
