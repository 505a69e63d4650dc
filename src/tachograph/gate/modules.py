"""Decide from their source which benchmark modules a filter needs, since an import can take a minute."""

import ast
import pkgutil
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

# Signs that a module makes up benchmark names as it runs.
_DYNAMIC = re.compile(r"benchmark_name|\b(setattr|globals|locals|exec|vars)\(|import \*")
_BENCHMARK = re.compile(r"(time|timeraw|peakmem|mem|track)_|(Time|Timeraw|PeakMem|Mem|Track)[A-Z_]")


def needed(suite: Path, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    """The modules, as `suite.module`, in which a pattern matches a benchmark's name or a string.

    A pattern that matches no name at all may be meant for computed parameters, and needs every module.
    """
    files = dict(_modules(suite, suite.name))
    if not patterns:
        return list(files)
    sources = {module: file.read_text(encoding="utf-8", errors="replace") for module, file in files.items()}
    trees = {module: _parse(source) for module, source in sources.items()}
    inheritable = {name for tree in trees.values() for name in _benchmark_names(tree)}
    names = {module: _possible_names(module, tree, inheritable) for module, tree in trees.items()}
    chosen = {module for module in files if _DYNAMIC.search(sources[module])}
    for pattern in patterns:
        stem = _without_parameters(pattern)
        by_name = {module for module in files if any(map(stem.search, names[module]))}
        if not by_name:
            return list(files)
        chosen |= by_name | {module for module in files if any(map(pattern.search, _strings(trees[module])))}
    return [module for module in files if module in chosen]


def _modules(folder: Path, package: str) -> Iterator[tuple[str, Path]]:
    yield package, folder / "__init__.py"
    for found in pkgutil.iter_modules([str(folder)]):
        if found.ispkg:
            yield from _modules(folder / found.name, f"{package}.{found.name}")
        elif (file := folder / f"{found.name}.py").exists():
            yield f"{package}.{found.name}", file


def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source.removeprefix("\ufeff"))
    except SyntaxError:  # if the module is needed, its import reports this
        return ast.parse("")


def _without_parameters(pattern: re.Pattern[str]) -> re.Pattern[str]:
    """`time_x\\(10\\)` becomes `time_x`, in every alternative."""
    try:
        return re.compile("|".join(part.partition("\\(")[0] for part in pattern.pattern.split("|")))
    except re.error:
        return re.compile("")


def _bound(node: ast.AST) -> str:
    """The name that a definition, an assignment or an import gives."""
    if isinstance(node, ast.alias):
        return node.asname or node.name
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return node.name if isinstance(node, ast.FunctionDef) else ""


def _benchmark_names(node: ast.AST) -> set[str]:
    return {name for child in ast.walk(node) if _BENCHMARK.match(name := _bound(child))}


def _possible_names(module: str, tree: ast.Module, inheritable: set[str]) -> list[str]:
    prefix = "".join(f"{part}." for part in module.split(".")[1:])
    names = [prefix, *(prefix + name for name in _benchmark_names(tree))]
    classes = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}
    for name, node in classes.items():
        inherited = inheritable if node.bases else ()
        names += [f"{prefix}{name}.{method}" for method in {*_benchmark_names(node), *inherited}]
    return names


def _strings(tree: ast.Module) -> list[str]:
    """String literals other than docstrings, as asv would print them among a case's parameters."""
    docs = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docs)
    return [repr(node.value) for node in constants if isinstance(node.value, str)]
