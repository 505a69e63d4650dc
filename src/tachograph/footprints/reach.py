"""The code that could get to a change, whether or not a trace saw it do so.

A compiler calls functions without running them as Python, and a path that depends on chance may not have
been taken yet. For these, a function counts if it mentions a changed name, or the name of one that does.
"""

import ast
import functools
from collections.abc import Iterator
from pathlib import PurePosixPath

from tachograph.footprints.changes import Changes
from tachograph.footprints.footprint import Name
from tachograph.footprints.outline import Code, Outline, Statement
from tachograph.footprints.trees import SUITE


def leading_to(changed: frozenset[Name], modules: frozenset[str], changes: Changes) -> dict[Name, Name]:
    """For each function of `modules` that may lead to one of the changed names, that name."""

    def mentioning(word: str) -> Iterator[tuple[str, Outline]]:
        for file in sorted(modules):
            if changes.contains(file, word.encode()) and (module := changes.outline(file)):
                yield file, module

    @functools.cache
    def altered_by(callee: str) -> set[str]:
        """Where a decorator or the like may keep what it is given."""
        functions = (item for _, module in mentioning(f"def {callee}") for item in module.functions.items())
        return {
            word for name, code in functions if name.rpartition(".")[2] == callee for word in _altered(code)
        }

    def passed_on(word: str, statement: Statement) -> set[str]:
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            return {alias.asname for alias in statement.node.names if alias.name == word and alias.asname}
        if "__all__" in statement.bound:
            return set()
        callees = {name for name in statement.words if name.isidentifier()}
        aliases = {part.asname for part in statement.parts if isinstance(part, ast.alias) and part.asname}
        return aliases.union(statement.bound, _altered(statement), *map(altered_by, callees))

    leads = {name: name for name in changed}
    pending = [(_word_for(name[1]), name) for name in sorted(changed)]
    followed = set()
    while pending:
        word, origin = pending.pop()
        if word in followed:
            continue
        followed.add(word)
        for file, module in mentioning(word):
            is_global = word in module.times_bound or "*" in module.times_bound
            for function, code in module.functions.items():
                if word in (code.words if is_global else code.members):
                    leads.setdefault((file, function), origin)
                    pending.append((_word_for(function), origin))
            for statement in module.statements:
                if word in statement.words or word in statement.bound:
                    pending += [(further, origin) for further in sorted(passed_on(word, statement))]
    return leads


def may_be_imported(file: str, loaded: frozenset[str], changes: Changes) -> bool:
    """Whether a loaded module names this one, directly or through others of its package or of the suite."""
    label, top = file.split("/")[:2]
    package = top.removesuffix(".py")
    own = [path for path in changes.traced.paths(label) if path.startswith(f"{label}/{package}/")]
    others = [path for path in loaded if changes.contains(path, package.encode())]
    sources = {path for path in (*own, *others, *changes.traced.paths(SUITE)) if path.endswith(".py")}
    pending = [file]
    while pending:
        wanted = PurePosixPath(pending.pop().removesuffix("/__init__.py"))
        name, folder = wanted.stem, wanted.parent
        naming = [path for path in sources if changes.contains(path, name.encode())]
        if len(folder.parts) > 2 and not any(path.startswith(f"{folder}/") for path in loaded):
            # From outside, the way to it leads through its subpackage, which nothing has imported yet.
            naming = [
                p for p in naming if p.startswith(f"{folder}/") or changes.contains(p, folder.name.encode())
            ]
        for source in naming:
            if not (module := changes.outline(source)) or name in module.module_names:
                if source in loaded:
                    return True
                sources.remove(source)
                pending.append(source)
    return False


def _altered(code: Code) -> set[str]:
    """What a statement such as `table[key] = f` or `hooks.append(f)` may put a value into."""
    targets: list[ast.expr] = []
    for part in code.parts:
        match part:
            case ast.Attribute(ctx=ast.Store()):
                targets.append(part)
            case ast.Subscript(ctx=ast.Store(), value=target) | ast.Call(func=ast.Attribute(value=target)):
                targets.append(target)
    names = {getattr(target, "attr", None) or getattr(target, "id", "") for target in targets}
    return {name for name in names - code.assigned if name and not name.startswith("__")}


def _word_for(function: str) -> str:
    """Python calls a special method for whoever uses its class."""
    *classes, name = function.split(".")
    return classes[-1] if classes and name.startswith("__") and name.endswith("__") else name
