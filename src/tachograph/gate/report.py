"""The gate's findings, and their JSON form."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tachograph.model import Box, Gain
from tachograph.text import is_named, label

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
    regression: bool = False  # worse, broken or skipped by head, or with another returned value
    accepted: bool = False
    environment: str = ""
    note: str = ""
    exponent: str = ""  # such as "n^1.0 → n^2.0", if that of the case's series over sizes changed
    output: str = ""
    profile: dict[str, float] = field(default_factory=dict)  # seconds per call that each function gained
    unaffected: bool = False  # nothing that it runs or reads has changed
    reason: str = ""  # why it is affected
    gains: list[Gain] = field(default_factory=list)  # the lines that explain it
    boxes: list[Box] = field(default_factory=list)  # of its flame graph; not in the JSON
    returned: Literal["", "none", "equal", "differs", "unknown"] = ""  # empty unless values were compared
    returned_note: str = ""  # where they differ, or why that is unknown

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    @property
    def fails(self) -> bool:
        return self.regression and not self.accepted

    @property
    def is_compared(self) -> bool:
        """Whether it was measured at both commits."""
        return self.verdict in ("worse", "better", "same", "unsure")

    def add_note(self, text: str) -> None:
        self.note = f"{self.note} {text}".strip()


@dataclass
class Report:
    base: str
    head: str
    cases: list[Finding]
    errors: list[str] = field(default_factory=list)  # why a part of the job could not be done
    unused_accepts: list[str] = field(default_factory=list)
    shard: tuple[int, int] = (1, 1)
    version: int = VERSION
    job: str = ""  # tells apart comparisons that are merged, such as those of two systems
    notes: list[str] = field(default_factory=list)  # what a reader should know of the whole comparison
    uncovered: list[str] = field(default_factory=list)  # changed functions that no case was seen to run
    differences: list[str] = field(default_factory=list)  # between the sides' environments

    @property
    def compared_nothing(self) -> bool:
        return bool(self.cases) and not any(case.is_compared for case in self.cases)

    @property
    def exit_status(self) -> int:
        if any(case.fails for case in self.cases):
            return 1
        return 2 if self.errors or self.compared_nothing else 0

    def accept(self, names: Sequence[str]) -> None:
        """Let regressions pass that are named by case, benchmark, class or module."""
        for name in dict.fromkeys(names):
            named = [
                case for case in self.cases if case.regression and is_named(case.name, case.params, name)
            ]
            for case in named:
                case.accepted = True
            if not named:
                self.unused_accepts.append(name)

    def to_json(self) -> str:
        data = dataclasses.asdict(self, dict_factory=lambda fields: {k: v for k, v in fields if k != "boxes"})
        return json.dumps(data, indent=1, allow_nan=False) + "\n"
