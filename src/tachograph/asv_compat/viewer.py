"""asv's own viewer: which files it consists of, and results that it can read."""

import contextlib
import json
import multiprocessing
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import asv
from asv import util
from asv.graph import Graph

from tachograph.asv_compat.results import (
    FORMAT,
    fits_parameters,
    read_benchmarks,
    read_document,
    results_files,
)
from tachograph.errors import TachographError
from tachograph.files import read_json

_GENERATED = ("index.json", "info.json", "regressions.json", "regressions.xml")


def viewer_template() -> list[str]:
    """The names of the files that every viewer has."""
    template = Path(asv.__file__).parent / "www"
    copied = [path.relative_to(template).as_posix() for path in template.rglob("*") if path.is_file()]
    return [*copied, *_GENERATED]


def viewer_files(site: Path) -> set[str]:
    """The names that a viewer in `site` can have written, going by its index. Empty if there is none."""
    try:
        index = read_json(site / "index.json")
        graphs = [
            Path(Graph.get_file_path(params, name) + ".json").as_posix()
            for params in (*index["graph_param_list"], {"summary": ""})
            for name in (*index["benchmarks"], "summary")
        ]
    except (AttributeError, KeyError, OSError, TachographError, TypeError):
        return set()
    return {*viewer_template(), *graphs}


@contextlib.contextmanager
def forked_pools() -> Iterator[None]:
    """A worker that imports asv anew starts slowly, and leaks a lock, which Python warns of at exit."""
    usual = util.get_multiprocessing_pool
    if sys.platform == "linux":
        util.get_multiprocessing_pool = multiprocessing.get_context("fork").Pool
    try:
        yield
    finally:
        util.get_multiprocessing_pool = usual


@contextlib.contextmanager
def readable_results(folder: Path, unreadable: Collection[Path]) -> Iterator[Path]:
    """`folder`, or a copy in which the `unreadable` files are in format 2 and hold only numbers."""
    if not unreadable and read_json(folder / "benchmarks.json")["version"] == FORMAT:
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="tachograph-results-") as name:
        copy = Path(name)
        _write(copy / "benchmarks.json", read_benchmarks(folder))
        for path in (*folder.glob("*/machine.json"), *results_files(folder)):
            target = copy / path.relative_to(folder)
            target.parent.mkdir(exist_ok=True)
            if path in unreadable:
                _write(target, _only_numbers(read_document(path)))
            else:
                shutil.copyfile(path, target)
        yield copy


def _write(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps({**document, "version": FORMAT}), encoding="utf-8")


def _only_numbers(document: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is not a number, and rows that do not fit their parameters."""
    columns, kept = document["result_columns"], {}
    for name, row in document["results"].items():
        named = dict(zip(columns, row, strict=False))
        if named.get("result") is not None:
            if not fits_parameters(named["result"], named.get("params")):
                continue
            named["result"] = [value if isinstance(value, int | float) else None for value in named["result"]]
        kept[name] = list(named.values())
    return {**document, "results": kept}
