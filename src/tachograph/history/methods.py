"""Tell when a benchmark's code has changed, so that results from before and after are not joined.

asv's version covers a benchmark's function and set-up, comments included. A method covers what those can
reach in the suite's other code and data, without comments, and without the other benchmarks.
"""

import ast
import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tachograph.asv_compat.pytest_suite import PytestSuite
from tachograph.model import Benchmark


class _Runner(NamedTuple):
    """The names that asv, or pytest, gives a meaning."""

    benchmark: str  # how a benchmark's name begins
    read: set[str]  # from a module
    harmless: set[str]  # read too, but they leave a result as it is


_ASV = _Runner(
    r"(time|timeraw|peakmem|mem|track)_|(Time|Timeraw|PeakMem|Mem|Track)[A-Z_]",
    {"setup", "teardown", "setup_cache", "params", "number", "timer", "warmup_time", "version", "unit"},
    {"timeout", "pretty_name", "pretty_source", "param_names", "rounds", "processes", "sample_time"}
    | {"gate_threshold", "gate_floor", "higher_is_better", "profile", "work_done"},
)
_PYTEST = _Runner(
    "test",
    {"pytestmark", "pytest_plugins", "pytest_configure", "pytest_generate_tests", "pytest_sessionstart"}
    | {"pytest_runtest_setup", "pytest_runtest_call", "pytest_pyfunc_call", "setUpModule"}
    | {f"{when}_{scope}" for when in ("setup", "teardown") for scope in ("module", "function")},
    {"gate_threshold", "gate_floor"},
)


class _Piece(NamedTuple):
    """A statement. It counts once every set in `needs` has a name in use."""

    text: str
    needs: tuple[frozenset[str], ...]
    uses: frozenset[str]  # names, attributes and strings


def methods(
    suite: Path, benchmarks: Iterable[Benchmark], pytest: PytestSuite | None = None
) -> dict[str, str]:
    """A digest for each benchmark's name."""
    support, runner = (pytest.support(suite), _PYTEST) if pytest else ([], _ASV)
    files = _test_files(suite, support) if pytest else _source_files(suite)
    pieces = functools.cache(lambda module: list(_pieces(files[module].read_bytes(), runner)))
    data = functools.cache(
        functools.partial(_data_digest, _data_files(next(filter(Path.is_dir, [*support, suite]))))
    )
    digests = {}
    for benchmark in benchmarks:
        own = benchmark.module.partition(".")[2]
        modules, used = (
            {own, ""} & files.keys(),
            {*benchmark.name.removeprefix(f"{own}.").split("."), *runner.read},
        )
        bound = {name for module in modules for piece in pieces(module) for n in piece.needs for name in n}
        if not bound & (used - runner.read):  # it has a name of its own making, so any code may be its code
            used |= bound
        if pytest:
            modules |= {m for m, path in files.items() if _is_conftest_of(path, files.get(own, suite))}
            used.update(benchmark.fields["fixtures"])
        counted: set[_Piece] = set()
        while new := {
            piece
            for module in modules
            for piece in pieces(module)
            if piece not in counted and all(names & used for names in piece.needs)
        }:
            counted |= new
            used.update(*(piece.uses for piece in new))
            if pytest:  # `pytest_plugins` names modules in strings
                used.update([word.rpartition(".")[2] for word in used])
            modules |= {module for module in files if module.rpartition(".")[2] in used}
        texts = [piece.text for module in sorted(modules) for piece in pieces(module) if piece in counted]
        probe = re.findall(r"\+[a-z]+\d+$", benchmark.fields["version"])
        whole = repr([texts, sorted(filter(None, map(data, used))), probe])
        digests[benchmark.name] = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return digests


def _source_files(suite: Path, package: tuple[str, ...] = ()) -> dict[str, Path]:
    files = {".".join(package if p.stem == "__init__" else (*package, p.stem)): p for p in suite.glob("*.py")}
    for marker in suite.glob("*/__init__.py"):
        files |= _source_files(marker.parent, (*package, marker.parent.name))
    return files


def _test_files(suite: Path, support: list[Path]) -> dict[str, Path]:
    """They need no package. The name of one outside the suite begins with dots."""
    paths = (path for root in (*support, suite) for path in (root.rglob("*.py") if root.is_dir() else [root]))
    names = {
        os.path.relpath(p, suite).replace("/", "."): p for p in paths if p.suffix == ".py" and p.is_file()
    }
    return {re.sub(r"((^|\.)__init__)?\.py$", "", name): path for name, path in names.items()}


def _is_conftest_of(path: Path, module: Path) -> bool:
    return path.name == "conftest.py" and path.parent in module.parents


def _data_files(suite: Path) -> list[Path]:
    """Only what git tracks, since a benchmark may leave files of its own."""
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=suite, capture_output=True, text=True).stdout
    return [suite / name for name in listed.split("\0") if name and not name.endswith(".py")]


def _data_digest(files: list[Path], text: str) -> str:
    named = (path for path in files if path.name == text.rpartition("/")[2] and path.is_file())
    return "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in named)


def _pieces(source: bytes, runner: _Runner) -> Iterator[_Piece]:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # it may be for a newer Python than ours
        text = source.decode(errors="replace")
        yield _Piece(text, (), frozenset(re.findall(r"\w+", text)))
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [s for s in node.body if not _is_inert(s)]
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    imported = {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield from _imports(statement)
        elif isinstance(statement, ast.ClassDef):
            yield from _members(statement, runner)
        elif not _is_harmless(statement, runner):
            # An assignment into something imported, such as os.environ, concerns every benchmark.
            names = _binds(statement)
            yield _piece(statement, *([names] if names and not names & imported else []))


def _imports(statement: ast.Import | ast.ImportFrom) -> Iterator[_Piece]:
    origin = getattr(statement, "module", None) or ""
    for alias in statement.names:
        bound = frozenset({(alias.asname or alias.name).partition(".")[0]})
        path = f"{origin}.{alias.name}"
        yield _Piece(f"{path} {alias.asname}", (bound,) * (alias.name != "*"), frozenset(path.split(".")))


def _members(owner: ast.ClassDef, runner: _Runner) -> Iterator[_Piece]:
    """A class's benchmarks count one by one, and the rest of it as a whole."""
    name, members = (
        frozenset({owner.name}),
        [member for member in owner.body if not _is_harmless(member, runner)],
    )
    apart = [member for member in members if any(re.match(runner.benchmark, n) for n in _binds(member))]
    owner.body = [member for member in members if member not in apart]
    yield _piece(owner, name)
    yield from (_piece(member, name, _binds(member)) for member in apart)


def _piece(node: ast.AST, *needs: frozenset[str]) -> _Piece:
    fields = (
        getattr(child, key, None) for child in ast.walk(node) for key in ("id", "attr", "value", "module")
    )
    return _Piece(ast.unparse(node), needs, frozenset(field for field in fields if isinstance(field, str)))


def _binds(statement: ast.stmt) -> frozenset[str]:
    """Empty for a statement that may have any effect."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        fixture = r"fixture\(.*\bname='(\w+)'"
        return frozenset(
            {statement.name, *re.findall(fixture, " ".join(map(ast.unparse, statement.decorator_list)))}
        )
    names = (node for target in _targets(statement) for node in ast.walk(target))
    return frozenset(node.id for node in names if isinstance(node, ast.Name))


def _targets(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return [statement.target]
    return statement.targets if isinstance(statement, ast.Assign) else []


def _is_harmless(statement: ast.stmt, runner: _Runner) -> bool:
    names = [getattr(target, "id", getattr(target, "attr", "")) for target in _targets(statement)]
    return set(names or [getattr(statement, "name", "")]) <= runner.harmless


def _is_inert(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
