"""Footprints kept between runs: a file for each commit. Losing one costs only a trace."""

import functools
import gzip
import json
import operator
import zlib
from collections.abc import Mapping
from pathlib import Path

from tachograph.files import replacing_file
from tachograph.footprints.footprint import VERSION, Footprint
from tachograph.model import CaseId

_KEPT = 512  # files


def read(path: Path) -> dict[CaseId, Footprint]:
    """Empty if the file is missing, damaged or of another version."""
    try:
        stored = json.loads(gzip.decompress(path.read_bytes()))
        if stored["version"] != VERSION:
            return {}
        common = Footprint.from_json(stored["common"])
        return {
            CaseId(name, tuple(params)): common | Footprint.from_json(own)
            for name, params, own in stored["cases"]
        }
    except EOFError, KeyError, OSError, TypeError, ValueError, zlib.error:
        return {}


def add(path: Path, footprints: Mapping[CaseId, Footprint]) -> None:
    """What all cases share, which is most of the import, is written once."""
    stored = read(path)
    if footprints.keys() <= stored.keys():
        return
    every = {**stored, **footprints}
    common = functools.reduce(operator.and_, every.values())
    cases = [[*key, (footprint - common).to_json()] for key, footprint in every.items()]
    text = json.dumps({"version": VERSION, "common": common.to_json(), "cases": cases})
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path) as staged:
        staged.write_bytes(gzip.compress(text.encode()))
    for old in sorted(path.parent.glob(f"*{path.suffix}"), key=lambda file: -file.stat().st_mtime)[_KEPT:]:
        old.unlink()
