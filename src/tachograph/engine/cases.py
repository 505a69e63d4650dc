"""The cases to compare: those that either commit defines, and that the filter and the shard select."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tachograph.engine.processes import Failure
from tachograph.engine.rounds import HEAD, SIDES, Round
from tachograph.errors import TachographError
from tachograph.text import label

_OBJECT_FLOOR = 256  # bytes, for mem_


@dataclass(frozen=True)
class Settings:
    patterns: Sequence[re.Pattern[str]] = ()
    full: bool = False
    shard: tuple[int, int] = (1, 1)
    threshold: float = 3.0  # percent
    memory_threshold: float = 5.0
    memory_floor: float = 2**20  # bytes
    attributes: dict[str, Any] = field(default_factory=dict)
    default_timeout: float = 60.0
    share_imports: bool = True
    quick: bool = False
    profile: bool = False
    effort: float = 1.0


@dataclass(frozen=True)
class Case:
    module: str
    name: str
    params: tuple[str, ...]
    param_names: tuple[str, ...]
    kind: str  # time, peakmem, mem or track
    unit: str
    timeout: float
    cache_key: str | None
    cache_timeout: float
    threshold: float  # a fraction
    floor: float  # in `unit`
    higher_is_better: bool
    full: bool

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    def in_shard(self, index: int, count: int) -> bool:
        """By a hash of the name, so that shards agree even if their machines find different cases."""
        return zlib.crc32(self.label.encode(errors="replace")) % count == index - 1


def discover(
    round_: Round, modules: Sequence[str], settings: Settings
) -> tuple[list[Case], dict[str, Failure]]:
    """The selected cases of every shard, and the modules that neither commit can import."""
    cases: dict[str, Case] = {}
    unusable = {}
    for module in modules:
        with round_.processes(module, share=settings.share_imports) as group:
            described = group.ask("describe", round_.stage.import_timeout)
        if not described and group.failures[HEAD].kind != "skipped":
            unusable[module] = group.failures[HEAD]
        for side in reversed(SIDES):
            for benchmark in described.get(side, ()):
                for params in benchmark["cases"]:
                    case = _case(module, benchmark, tuple(params), settings)
                    if not settings.patterns or any(p.search(case.label) for p in settings.patterns):
                        cases.setdefault(case.label, case)
    default = [case for case in cases.values() if settings.full or not case.full]
    return default or list(cases.values()), unusable


def _case(module: str, benchmark: dict[str, Any], params: tuple[str, ...], settings: Settings) -> Case:
    name, kind = benchmark["name"], benchmark["kind"]
    threshold, floor = {
        "peakmem": (settings.memory_threshold, settings.memory_floor),
        "mem": (settings.memory_threshold, _OBJECT_FLOOR),
    }.get(kind, (settings.threshold, 0))

    def own(key: str, default: float) -> float:
        value = default if benchmark[key] is None else benchmark[key]
        if not isinstance(value, int | float) or not 0 <= value < float("inf"):
            raise TachographError(f"{name}: gate_{key} must be a number, 0 or more; got {value!r}")
        return value

    timeout = settings.attributes.get("timeout") or benchmark["timeout"] or settings.default_timeout
    return Case(
        module,
        name,
        params,
        tuple(benchmark["param_names"]),
        kind,
        benchmark["unit"],
        timeout,
        benchmark["cache_key"],
        benchmark["cache_timeout"] or timeout,
        own("threshold", threshold) / 100,
        own("floor", floor),
        benchmark["higher_is_better"],
        benchmark["full"],
    )
