"""Stored comparisons: one JSON line each, in COMMIT-ENVIRONMENT.pairs.jsonl. Lines are only ever added."""

import functools
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy from pydantic import TypeAdapter, ValidationError

from tachograph.errors import TachographError
from tachograph.files import read_text, replacing_file
from tachograph.history.rules import Purpose
from tachograph.model import BASE, HEAD, Gain

PAIRS_SUFFIX = ".pairs.jsonl"  # beside a results file; not .json, which asv would read as a result
DEPENDENCIES_SUFFIX = ".dependencies.jsonl"  # likewise: one commit, with its old packages and with new ones
VERSION = 1


@dataclass(slots=True)
class CaseRecord:
    params: tuple[str, ...]
    values: tuple[float | None, float | None] = (None, None)  # at base and head; None where it did not work
    difference: tuple[float, float, float] | None = None  # head less base, its error and degrees of freedom
    rounds: int = 0
    failure: str = ""  # where and why
    skipped: tuple[bool, bool] = (False, False)
    continues: tuple[float | None, float | None] = (None, None)  # the unpaired results stored for each side
    gains: list[Gain] = field(default_factory=list)  # the lines that explain a confirmed regression


@dataclass(slots=True)
class BenchmarkRecord:
    version: str
    method: str  # a digest of the benchmark's code
    kind: str
    unit: str
    cases: list[CaseRecord]
    higher_is_better: bool = False
    threshold: float | None = None  # its gate_threshold, in percent
    floor: float = 0.0


@dataclass(slots=True)
class Record:
    started_at: int  # milliseconds
    purpose: Purpose
    base: str | None
    head: str
    benchmarks: dict[str, BenchmarkRecord]
    subject: str | None = None  # the side that gets its results from this comparison
    identical: bool = False  # the builds are the same, so nothing was timed
    unaffected: bool = False  # they differ outside these benchmarks' footprints, so nothing was timed
    tail: float = 0.0
    hardware: dict[str, Any] = field(default_factory=dict)
    dependencies: dict[str, str] = field(default_factory=dict)
    changed_dependencies: list[str] = field(default_factory=list)
    recompiled: bool = False
    installed: str | None = None  # a digest of the subject's installed files
    supersedes: int = 0  # under --force: the subject's comparisons from before this time no longer count
    replaced: dict[str, dict[str, Any]] = field(default_factory=dict)  # unpaired results that it overwrote
    version: int = VERSION

    @property
    def commits(self) -> tuple[str | None, str]:
        return self.base, self.head

    @property
    def subject_side(self) -> int:
        return BASE if self.base and self.subject == self.base else HEAD


def read_records(path: Path) -> list[Record]:
    records = []
    for number, line in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        if not line.strip():
            continue
        try:
            record = _adapter().validate_json(line)
            version, cause = record.version, ""
        except ValidationError as error:
            first = error.errors()[0]
            version, cause = _version_of(line), "".join(f"{part}: " for part in first["loc"]) + first["msg"]
        if version != VERSION:
            raise TachographError(f"{path}, line {number}: format version {version} needs a newer tachograph")
        if cause:
            raise TachographError(f"{path}, line {number}: this is not a stored comparison: {cause}")
        records.append(record)
    return records


def append_record(path: Path, record: Record) -> None:
    """The file is replaced whole, so that a kill or a full disk never leaves half a line."""
    old = path.read_bytes() if path.exists() else b""
    fields = _adapter().dump_python(record, exclude_defaults=True)
    line = json.dumps({"version": VERSION, **fields}, separators=(",", ":"))
    with replacing_file(path) as staged:
        staged.write_bytes(old + b"\n" * (old[-1:] not in b"\n") + line.encode() + b"\n")


@functools.cache
def _adapter() -> Any:
    return TypeAdapter(Record)


def _version_of(line: str) -> object:
    try:
        return json.loads(line).get("version", VERSION)
    except AttributeError, RecursionError, ValueError:
        return VERSION
