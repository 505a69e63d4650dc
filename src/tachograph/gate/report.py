"""The gate's findings, and their JSON form."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tachograph.errors import TachographError
from tachograph.files import read_text
from tachograph.text import label

VERSION = 1

Verdict = Literal["worse", "broken", "unsure", "better", "new", "skipped", "same"]  # in order of interest


@dataclass
class Finding:
    """One case. `ratio` is head ÷ base, and lies between `low` and `high`."""

    name: str
    params: list[str]
    verdict: Verdict
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    base: float | None = None
    head: float | None = None
    unit: str = ""
    threshold: float | None = None  # percent
    pairs: int = 0
    regression: bool = False  # worse, or broken or skipped by head
    accepted: bool = False
    environment: str = ""
    note: str = ""
    exponent: str = ""  # such as "n^1.0 → n^2.0", if that of the case's series over sizes changed
    output: str = ""
    profile: dict[str, float] = field(default_factory=dict)  # seconds per call that each function gained

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    @property
    def fails(self) -> bool:
        return self.regression and not self.accepted


@dataclass
class Report:
    base: str
    head: str
    cases: list[Finding]
    errors: list[str] = field(default_factory=list)  # why a part of the job could not be done
    unused_accepts: list[str] = field(default_factory=list)
    shard: tuple[int, int] = (1, 1)
    version: int = VERSION

    @property
    def exit_status(self) -> int:
        return 1 if any(case.fails for case in self.cases) else 2 if self.errors else 0

    def accept(self, names: Sequence[str]) -> None:
        """Let regressions pass that are named by case, benchmark, class or module."""
        for name in dict.fromkeys(names):
            named = [
                case
                for case in self.cases
                if case.regression and (name == case.label or f"{case.name}.".startswith(f"{name}."))
            ]
            for case in named:
                case.accepted = True
            if not named:
                self.unused_accepts.append(name)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), indent=1, allow_nan=False) + "\n"


def read(path: Path) -> Report:
    """Check every field: the file may come from a pull request's own code."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    adapter = TypeAdapter(Report | None, config=ConfigDict(allow_inf_nan=False))
    try:
        report = adapter.validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise TachographError(
            f"{path} is not from `tachograph continuous --json`: {where}{first['msg']}"
        ) from None
    if report is None or report.version != VERSION:
        raise TachographError(f"{path} is not a version {VERSION} report: upgrade tachograph")
    return report


def merge(reports: Sequence[Report]) -> Report:
    """Join the shards of one comparison. A missing shard is an error in the result."""
    first, count = reports[0], reports[0].shard[1]
    if any((r.base, r.head, r.shard[1]) != (first.base, first.head, count) for r in reports):
        raise TachographError(
            "the reports are not shards of one comparison: their commits or shard counts differ"
        )
    given = {report.shard[0] for report in reports}
    if len(given) < len(reports):
        raise TachographError("a shard is given twice")
    errors = list(dict.fromkeys(error for report in reports for error in report.errors))
    if len(given) < count:
        missing = next(i for i in range(1, count + 1) if i not in given)
        errors.append(f"{count - len(given)} of {count} shards are missing, starting with {missing}/{count}")
    unused = [name for name in first.unused_accepts if all(name in r.unused_accepts for r in reports)]
    return Report(first.base, first.head, [case for r in reports for case in r.cases], errors, unused)
