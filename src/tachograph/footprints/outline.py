"""A Python file as functions and module-level statements, without positions, comments or docstrings."""

import ast
import collections
import copy
import functools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_MAIN_GUARD = ast.dump(ast.parse('__name__ == "__main__"', mode="eval").body)


class Code:
    """A piece of a module. What it mentions is worked out when first asked for."""

    def __init__(self, *nodes: ast.stmt, owner: str = "") -> None:
        self.nodes = nodes
        self.owner = owner  # the class whose name Python puts before a private one

    @functools.cached_property
    def parts(self) -> list[ast.AST]:
        return [part for node in self.nodes for part in ast.walk(node)]

    @functools.cached_property
    def text(self) -> str:
        """Equal for two pieces that differ only in layout, comments and docstrings."""
        return "\n".join(map(_dump, self.nodes))

    @functools.cached_property
    def docstrings(self) -> list[str | None]:
        holders = (part for part in self.parts if isinstance(part, FunctionNode | ast.ClassDef))
        return [ast.get_docstring(holder, clean=False) for holder in holders]

    @functools.cached_property
    def variables(self) -> frozenset[str]:
        """The names that it may look up among its module's globals."""
        targets = (part.target for part in self.parts if isinstance(part, ast.AugAssign))
        names = {p.id for p in self.parts if isinstance(p, ast.Name) and not isinstance(p.ctx, ast.Store)}
        names |= {target.id for target in targets if isinstance(target, ast.Name)}
        return frozenset(names | {f"_{self.owner.lstrip('_')}{n}" for n in names if n.startswith("__")})

    @functools.cached_property
    def assigned(self) -> frozenset[str]:
        return frozenset(p.id for p in self.parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store))

    @functools.cached_property
    def members(self) -> frozenset[str]:
        """Its attributes, imported names and strings."""
        members = set()
        for part in self.parts:
            match part:
                case ast.Attribute(attr=word) | ast.Constant(value=str(word)):
                    members.add(word)
                case ast.alias(name=dotted) | ast.ImportFrom(module=str(dotted)):
                    members.update(dotted.split("."))
        return frozenset(members)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return self.variables | self.members


class Statement(Code):
    """A statement of the module itself. The functions that it defines have lost their bodies."""

    @property
    def node(self) -> ast.stmt:
        return self.nodes[0]

    @functools.cached_property
    def bound(self) -> frozenset[str]:
        return frozenset(_bound(self.node))


@dataclass(frozen=True, eq=False)
class Outline:
    docstring: str | None
    statements: list[Statement]
    functions: dict[str, Code]  # all the definitions of one name together, such as a getter and its setter

    @functools.cached_property
    def docstrings(self) -> set[object]:
        pieces = [*self.statements, *self.functions.values()]
        named = {(getattr(piece.nodes[0], "name", ""), *piece.docstrings) for piece in pieces}
        return {self.docstring, *(entry for entry in named if any(entry[1:]))}

    @functools.cached_property
    def module_names(self) -> frozenset[str]:
        """The words by which it may name a module: in an import, as an attribute, or in a dotted string."""
        members = (word for piece in (*self.statements, *self.functions.values()) for word in piece.members)
        return frozenset(word.partition(":")[0].rpartition(".")[2] for word in members)

    @functools.cached_property
    def times_bound(self) -> collections.Counter[str]:
        return collections.Counter(name for statement in self.statements for name in statement.bound)


@functools.lru_cache(maxsize=2048)
def outline(source: bytes) -> Outline | None:
    """None if this Python cannot parse it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except SyntaxError, ValueError, RecursionError:
        return None
    definitions: dict[str, list[ast.stmt]] = collections.defaultdict(list)
    statements = [
        Statement(_without_bodies(node, "", definitions), owner=getattr(node, "name", ""))
        for node in module.body
        if not _is_text(node) and not _is_main_guard(node)
    ]
    functions = {name: Code(*nodes, owner=["", *name.split(".")][-2]) for name, nodes in definitions.items()}
    return Outline(ast.get_docstring(module, clean=False), statements, functions)


def _without_bodies(node: ast.stmt, classes: str, definitions: dict[str, list[ast.stmt]]) -> ast.stmt:
    """Move the functions under `node` to `definitions`. Each leaves its header, and whether it yields."""
    stripped = copy.copy(node)
    if isinstance(stripped, FunctionNode) and stripped.name != "__annotate__":  # a trace does not name that
        definitions[classes + stripped.name].append(node)
        stripped.body = [_Body(node)]
        return stripped
    if isinstance(node, ast.ClassDef):
        classes += f"{node.name}."
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if hasattr(node, field):
            setattr(stripped, field, [_without_bodies(n, classes, definitions) for n in getattr(node, field)])
    return stripped


class _Body(ast.Pass):
    """Stands for a function's body."""

    _fields = ()

    def __init__(self, function: ast.stmt | None = None) -> None:
        self.function = function

    @property
    def yields(self) -> bool:
        return self.function is not None and _yields(ast.iter_child_nodes(self.function))


def _yields(nodes: Iterable[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.Yield | ast.YieldFrom) or _yields(ast.iter_child_nodes(node))
        for node in nodes
        if not isinstance(node, FunctionNode | ast.Lambda)
    )


def _dump(node: object) -> str:
    if isinstance(node, _Body):
        return "yield" if node.yields else "return"
    if isinstance(node, ast.AST):
        return f"{type(node).__name__}({','.join(_dump(value) for _, value in ast.iter_fields(node))})"
    if isinstance(node, list):
        return f"[{','.join(_dump(item) for item in node if not _is_text(item))}]"
    return hex(node) if type(node) is int else repr(node)  # repr refuses very long integers


def _is_text(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.dump(node.test) == _MAIN_GUARD


def _bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
            yield name
        case ast.alias(name=name, asname=alias):
            yield alias or name.partition(".")[0]
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound(child)
