"""Read and write asv's stored files: a results file, in format 1 or 2, and benchmarks.json."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from tachograph.errors import TachographError
from tachograph.files import MAX_BYTES, read_json, write_text

FORMAT = 2

Row = dict[str, Any]  # one benchmark's result, by column

_FIELDS = {
    "commit_hash": str,
    "date": int | float,
    "env_name": str,
    "params": dict,
    "result_columns": list,
    "results": dict,
}


def read_document(path: Path) -> dict[str, Any]:
    """A results file in format 2, without its "version". Format 1 is migrated in memory only."""
    return read_with_format(path)[0]


def read_with_format(path: Path) -> tuple[dict[str, Any], int]:
    """What `read_document` gives, and the format that the file itself is in."""
    document, version = _read_versioned(path)
    if version == 1:
        document = _migrated(path, document)
    for field, kind in _FIELDS.items():
        if not isinstance(document.get(field), kind):
            raise TachographError(f"{path} is not an asv results file: it has no valid {field!r}")
    for name, row in document["results"].items():
        if not isinstance(row, list):
            raise TachographError(f"{path} is not an asv results file: the result of {name} is not a list")
    return document, version


def write_document(path: Path, document: Mapping[str, Any], version: int, compact: bool = False) -> None:
    """As asv would, but replacing the file whole: asv's own writer empties it first."""
    options: dict[str, Any] = {} if compact else {"indent": 4, "sort_keys": True}
    write_text(path, json.dumps({**document, "version": version}, **options))


def rows_of(document: dict[str, Any]) -> dict[str, Row]:
    """Each benchmark's row. Columns that asv left off its end are missing."""
    columns = document["result_columns"]
    return {name: dict(zip(columns, row, strict=False)) for name, row in document["results"].items()}


def fits_parameters(result: Any, params: Any) -> bool:
    """Whether a row's result has one entry for each of its cases."""
    return isinstance(result, list) and len(result) == math.prod(map(len, params or ()))


def read_benchmarks(folder: Path) -> dict[str, dict[str, Any]]:
    """The benchmarks that a results folder describes, by name."""
    path = folder / "benchmarks.json"
    if not path.is_file():
        raise TachographError(
            f"{folder} has no benchmarks.json: name an asv results folder, or run `tachograph run` first"
        )
    benchmarks, _ = _read_versioned(path)  # the two formats differ only in results files
    for name, benchmark in benchmarks.items():
        if not isinstance(benchmark, dict):
            raise TachographError(f"{path}: {name} is not the description of a benchmark")
    return benchmarks


def results_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*/*.json")) if path.name != "machine.json"]


def _read_versioned(path: Path) -> tuple[dict[str, Any], int]:
    try:
        # Twice as fast as the standard library, and it too takes asv's NaN.
        data = from_json(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else read_json(path)
    except ValueError:
        data = read_json(path)  # takes a byte-order mark, or names the line and the cause
    version = data.pop("version", None) if isinstance(data, dict) else None
    if version not in (1, FORMAT):
        raise TachographError(f"{path} is not in version 1 or 2 of asv's format")
    return data, version


def _migrated(path: Path, document: dict[str, Any]) -> dict[str, Any]:
    from asv.results import Results
    from asv.util import UserError

    try:
        return Results.update_to_2(document)
    except (AttributeError, IndexError, TypeError, UserError) as error:
        raise TachographError(f"{path} is not an asv results file of format 1: {error}") from None
