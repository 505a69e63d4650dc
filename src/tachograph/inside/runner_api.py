"""Every use of asv_runner's private names. `tests/tachograph/test_asv_names.py` fails when they move."""

from __future__ import annotations

import itertools
from typing import Any, Callable

from asv_runner import _aux, discovery
from asv_runner.benchmarks import _base, _maxrss

get_maxrss = _maxrss.get_maxrss
find_suite_in = _aux.update_sys_path
_get_source_code = _base.get_source_code


def attribute(benchmark: Any, name: str, default: Any = None) -> Any:
    """An attribute of the benchmark's function, or else its class, or else its module."""
    return _base._get_first_attr(benchmark._attr_sources, name, default)


def parameter_columns(benchmark: Any) -> list[list[Any]]:
    """The values of each parameter."""
    return benchmark._params


def parameter_values(benchmark: Any) -> list[tuple[Any, ...]]:
    """The arguments of each case, in asv's order."""
    return list(itertools.product(*benchmark._params))


def keep_setup(benchmark: Any) -> None:
    """Stop a time benchmark from repeating its set-up, which also lets it time calls in batches."""
    benchmark._setup_isolates_timed_calls = False
    benchmark.redo_setup = lambda: None


def benchmarks_in(module: Any, with_source: bool) -> list[Any]:
    """The benchmarks of one imported module. Spoils asv_runner's discovery for the rest of the process."""
    discovery.disc_modules = lambda *_, **__: [module]
    keep_source(with_source)
    return list(discovery.disc_benchmarks(""))


def keep_source(is_wanted: bool) -> None:
    """Whether benchmarks made from now on get their `code`. That is slow, and only versions need it."""
    _base.get_source_code = _get_source_code if is_wanted else lambda _: ""


def override(benchmark: Any, attributes: dict[str, Any]) -> None:
    benchmark._attr_sources.insert(0, type("Overrides", (), attributes))


def arguments(benchmark: Any) -> tuple[Any, ...]:
    """What the current case's function is called with: the `setup_cache` value, then the parameters."""
    return benchmark._build_params()


def has_setup(benchmark: Any) -> bool:
    return bool(benchmark._setups or benchmark._teardowns)


def cache_owner(benchmark: Any) -> type | None:
    """The class on which `setup_cache` is called, if it is a method."""
    owner = getattr(benchmark._setup_cache, "__self__", None)
    return owner if owner is None or isinstance(owner, type) else type(owner)


def wrap_fixtures(benchmark: Any, wrap: Callable[[Any], Any]) -> None:
    """Apply `wrap` to each `setup`, `teardown` and `setup_cache`."""
    benchmark._setups = list(map(wrap, benchmark._setups))
    benchmark._teardowns = list(map(wrap, benchmark._teardowns))
    benchmark._setup_cache = wrap(benchmark._setup_cache)


def raw_timer(benchmark: Any) -> Any:
    """The `timeit` of a `timeraw_` benchmark, which runs its code in a new interpreter."""
    return benchmark._get_timer(*arguments(benchmark)).timeit
