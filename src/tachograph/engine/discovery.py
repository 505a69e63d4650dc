"""Find the benchmarks that each side defines, by importing its suite."""

import itertools
import os
import pkgutil
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tachograph.engine.interpreters import Interpreters
from tachograph.engine.rounds import Round
from tachograph.inside import labels
from tachograph.model import HEAD, Benchmark, CaseId, Failure

_RENAMES = re.compile(rb"\bbenchmark_name\b")  # with it, any module can hold any name
_SLOW_IMPORT = 5.0  # seconds
_MOST_KEPT = 2  # modules, each with its data in memory
# An address, a time, or a collection in the order of its hashes: the two sides may have these in common.
_MAY_VARY = re.compile(r"0x|\d{7}|\d:\d|[{[]|', '")


@dataclass
class Discovery:
    benchmarks: dict[int, list[Benchmark]]  # by side
    failures: dict[str, dict[int, Failure]] = field(default_factory=dict)  # to import, by module and side


def discover(
    interpreters: Interpreters, first: Round, patterns: Sequence[re.Pattern[str]], share_imports: bool
) -> Discovery:
    """The round keeps the matching modules that were slow to import."""
    stage = first.stage
    found = Discovery({side: [] for side in stage.sides})
    with interpreters.new_round(stage) as second:
        for module in dict.fromkeys(_modules_of_both(first, patterns, share_imports, found)):
            start = time.perf_counter()
            described, failures = _describe(first, module, share_imports)
            if failures:
                found.failures[module] = failures
            listed = [[entry["fields"] for entry in entries] for entries in described.values()]
            matching = [fields for own in listed for fields in own if _may_match(fields, patterns)]
            is_slow = time.perf_counter() - start > _SLOW_IMPORT
            if is_slow and matching and len(first.kept) < _MOST_KEPT:
                first.kept.add(module)
            if not (is_slow and _look_steady(listed)) and any(fields["params"] for fields in matching):
                _mask_what_varies(described, _describe(second, module, share_imports)[0])
            for side, entries in described.items():
                found.benchmarks[side] += [Benchmark(module, **entry) for entry in entries]
    return found


def _modules_of_both(
    round_: Round, patterns: Sequence[re.Pattern[str]], share: bool, found: Discovery
) -> list[str]:
    sides = round_.stage.sides
    if not (pytest := sides[HEAD].pytest):
        suites = dict.fromkeys(side.suite for side in sides.values())
        return [name for suite in suites for name in modules(suite, patterns)]
    with round_.processes(pytest.package, list(sides), share) as group:
        listed = group.ask("modules", round_.stage.import_timeout)
    if group.failures:
        found.failures[pytest.package] = group.failures
    return [name for names in listed.values() for name in names]


def modules(suite: Path, patterns: Sequence[re.Pattern[str]] = ()) -> list[str]:
    """The suite's modules, less any that the patterns rule out by how they begin.

    Names and parameters can be made at import, so nothing else in a module's source can rule it out.
    """
    files = dict(_module_files(suite, suite.name))
    if not patterns or any(_RENAMES.search(file.read_bytes()) for file in files.values() if file):
        return list(files)
    starts = [_literal_start(pattern.pattern) for pattern in patterns]
    prefixes = {module: "".join(f"{part}." for part in module.split(".")[1:]) for module in files}
    return [module for module in files if any(_can_agree(start, prefixes[module]) for start in starts)]


def _module_files(folder: Path, package: str) -> Iterator[tuple[str, Path | None]]:
    yield package, _if_present(folder / "__init__.py")
    for found in pkgutil.iter_modules([os.fspath(folder)]):
        if found.ispkg:
            yield from _module_files(folder / found.name, f"{package}.{found.name}")
        else:
            yield f"{package}.{found.name}", _if_present(folder / f"{found.name}.py")


def _if_present(path: Path) -> Path | None:
    return path if path.is_file() else None


def _literal_start(pattern: str) -> str:
    """What every match begins with, where a dot is any character. Empty unless the pattern is anchored."""
    found = re.match(r"\^((?:(?:\w|\\?\.)(?![*?{+]))*)", pattern)
    return found[1].replace("\\", "") if found and "|" not in pattern else ""


def _can_agree(start: str, prefix: str) -> bool:
    return all(wanted in (".", present) for wanted, present in zip(start, prefix, strict=False))


def _look_steady(sides: list[list[dict[str, Any]]]) -> bool:
    """Whether the two sides' imports already show that no parameter's text varies."""
    params = [{fields["name"]: fields["params"] for fields in side} for side in sides]
    texts = (
        (text for columns in params[0].values() for column in columns for text in column) if params else ()
    )
    return len(params) == 2 and params[0] == params[1] and not any(map(_MAY_VARY.search, texts))


def _may_match(fields: dict[str, Any], patterns: Sequence[re.Pattern[str]]) -> bool:
    cases = (CaseId(fields["name"], params) for params in itertools.product(*fields["params"]))
    return not patterns or any(pattern.search(case.label) for case in cases for pattern in patterns)


def _describe(round_: Round, module: str, share: bool) -> tuple[dict[int, Any], dict[int, Failure]]:
    with round_.processes(module, list(round_.stage.sides), share) as group:
        return group.ask("describe", round_.stage.import_timeout), group.failures


def _mask_what_varies(described: dict[int, Any], again: dict[int, Any]) -> None:
    for side, entries in described.items():
        others = {entry["fields"]["name"]: entry["fields"]["params"] for entry in again.get(side, ())}
        for fields in (entry["fields"] for entry in entries):
            if len(other := others.get(fields["name"], ())) == len(fields["params"]):
                fields["params"] = list(map(labels.masked, fields["params"], other, strict=True))
