"""What running a piece of code can do, judged from its syntax. Every doubt is settled on the safe side."""

import ast
import builtins
import functools
import re
from collections.abc import Container

from tachograph.footprints.outline import Code, Outline, Statement

_PLAIN_DECORATORS = {"classmethod", "property", "staticmethod"}
_PLAIN_CALLS = {"bool", "dict", "float", "frozenset", "int", "list", "object", "set", "str", "tuple"}
_HANDLE_TEXT = {"format", "get", "isdigit", "join", "loads", "map", "parse", "partition", "split", "strip"}
_READ_BY_PYTHON = {
    "__annotate__",
    "__builtins__",
    "__class__",
    "__dir__",
    "__getattr__",
    "__lazy_modules__",
    "__name__",
    "__package__",
    "__path__",
}
_OWN_GLOBALS = {"eval", "exec", "globals"}
_OWN_GLOBALS_IF_BARE = {"dir", "locals", "vars"}
_ANY_GLOBALS = {"__globals__", "__subclasses__", "f_globals", "f_locals", "get_objects", "get_referrers"}
_DRAWS = {
    *("choice", "choices", "default_rng", "getrandbits", "integers", "rand", "randint", "randn", "random"),
    *("randrange", "sample", "shuffle", "uniform"),
}
_UNSEEDED = {
    *("getpid", "id", "secrets", "SystemRandom", "urandom", "uuid4"),
    *(
        "monotonic",
        "monotonic_ns",
        "now",
        "perf_counter",
        "perf_counter_ns",
        "process_time",
        "time",
        "time_ns",
    ),
}
_ABOUT_DOCS = re.compile(r"(^|_)doc(s|string)?(_|$)")

ANY_GLOBALS_HINTS = tuple(word.encode() for word in _ANY_GLOBALS)


def only_binds(node: ast.stmt, module: Outline, plain_classes: Container[str]) -> bool:
    """Whether the statement gives values to names of its module or class, and does nothing else."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign(targets=targets, value=value):
            return all(map(_is_ordinary_name, targets)) and _is_plain(value, module)
        case ast.AnnAssign(target=target, annotation=annotation, value=value):
            return _is_ordinary_name(target) and _has_no_call(annotation) and _is_plain(value, module)
        case ast.AugAssign(target=ast.Name(id="__all__"), value=value):
            return _is_literal(value)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            annotations = [part.annotation for part in ast.walk(node.args) if isinstance(part, ast.arg)]
            return (
                node.name not in _READ_BY_PYTHON
                and all(_is_builtin(d, module, _PLAIN_DECORATORS) for d in node.decorator_list)
                and all(_is_plain(value, module) for value in (*node.args.defaults, *node.args.kw_defaults))
                and all(map(_has_no_call, (*annotations, node.returns)))
            )
        case ast.ClassDef(name=name, bases=bases, keywords=[], decorator_list=[], body=body):
            # A value from elsewhere may be a descriptor, which is told of the class that it joins.
            values = [line.value for line in body if isinstance(line, ast.Assign | ast.AnnAssign)]
            return (
                (name in plain_classes or all(_is_builtin(base, module, vars(builtins)) for base in bases))
                and all(isinstance(base, ast.Name | ast.Attribute) for base in bases)
                and all(value is None or _is_literal(value) for value in values)
                and all(only_binds(line, module, ()) for line in body)
            )
    return False


def can_move(statement: Statement, module: Outline) -> bool:
    """Whether the statement does the same wherever it stands in its module."""
    match statement.node:
        case (
            ast.FunctionDef(args=args, decorator_list=[]) | ast.AsyncFunctionDef(args=args, decorator_list=[])
        ):
            values = [*args.defaults, *filter(None, args.kw_defaults)]
        case ast.Assign(value=value):
            values = [value]
        case _:
            return False
    return (
        only_binds(statement.node, module, ())
        and all(map(_is_literal, values))
        and all(module.times_bound[name] == 1 and name not in vars(builtins) for name in statement.bound)
        and "*" not in module.times_bound
    )


def only_sets_version(code: Code) -> bool:
    """Whether it is named for a version and holds no other assignment or bare call, as versioneer's code."""
    if isinstance(code, Statement):
        names = code.bound - {part.asname or part.name for part in code.parts if isinstance(part, ast.alias)}
    else:
        names = frozenset(getattr(node, "name", "") for node in code.nodes)
    return (
        bool(names)
        and all(map(is_version_name, names))
        and not any(
            isinstance(part, ast.Global | ast.Nonlocal | ast.AugAssign | ast.If | ast.IfExp | ast.While)
            or (isinstance(part, ast.Expr) and not isinstance(part.value, ast.Constant))
            or (isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load))
            or (isinstance(part, ast.Call) and not _may_make_a_version(str(_word(part.func))))
            for part in code.parts
        )
    )


def is_version_name(name: str) -> bool:
    return "version" in name.lower()


def _may_make_a_version(callee: str) -> bool:
    return is_version_name(callee) or callee in _PLAIN_CALLS or callee in _HANDLE_TEXT


def reads_all_globals(code: Code) -> bool:
    """Whether it can read any name of its own module, without spelling it."""
    bare = (p.func for p in code.parts if isinstance(p, ast.Call) and not p.args)
    return bool(code.variables & _OWN_GLOBALS) or (
        isinstance(code, Statement) and any(getattr(f, "id", "") in _OWN_GLOBALS_IF_BARE for f in bare)
    )


@functools.lru_cache(maxsize=4096)
def reads_any_globals(code: Code) -> bool:
    """Whether it can get at any module's values, without going through the module."""
    harmless: set[ast.AST] = set()
    for part in code.parts:
        match part:
            case ast.Call(
                func=ast.Attribute(value=ast.Attribute(attr="__globals__") as target, attr="update"),
                args=[ast.Attribute(attr="__globals__") as source],
            ):
                harmless |= {target, source}
            case ast.Call(func=maker, args=[_, space, *_]) if _word(maker) == "FunctionType":
                harmless.add(space)
            case (
                ast.Subscript(value=space, slice=ast.Constant(value="__name__"))
                | ast.Call(
                    func=ast.Attribute(value=space, attr="get"), args=[ast.Constant(value="__name__"), *_]
                )
            ):
                harmless.add(space)
    return any(_word(part) in _ANY_GLOBALS and part not in harmless for part in code.parts)


@functools.lru_cache(maxsize=4096)
def docstring_uses(code: Code, holders: frozenset[str]) -> set[str | None]:
    """For each read of a name that holds a docstring, the names that it is passed on to, or else None."""
    copies: dict[ast.AST, str] = {}
    for part in code.parts:
        match part:
            case ast.Assign(targets=[ast.Attribute(attr=target)], value=value):
                copied = ast.walk(value) if target == "__doc__" else [value]
                copies.update(dict.fromkeys(copied, target))
            case ast.Attribute(value=getter, attr="setter" | "deleter"):
                copies[getter] = "__doc__"
    uses = [
        p for p in code.parts if _word(p) in holders and not isinstance(getattr(p, "ctx", None), ast.Store)
    ]
    results: list[str | None] = [*_docstring_results(code)] or [None]
    return {name for use in uses for name in ([copies[use]] if use in copies else results)}


def _docstring_results(code: Code) -> list[str]:
    """If it is a function that composes a docstring, its name and the attributes that it sets."""
    results = [str(getattr(code.nodes[0], "name", ""))]
    for part in code.parts:
        if isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
            results.append(getattr(part, "attr", ""))
        elif isinstance(part, ast.Global | ast.Nonlocal):
            return []
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            receiver = getattr(part.value.func, "value", None)
            if not isinstance(receiver, ast.Name) or receiver.id not in code.assigned:
                return []
    return results if not isinstance(code, Statement) and all(map(_ABOUT_DOCS.search, results)) else []


@functools.lru_cache(maxsize=4096)
def may_vary(code: Code, draws: bool) -> bool:
    """Whether its path may depend on chance, on a clock, or on how often it was called before.

    Without `draws`, every call was seen to get the same random numbers.
    """
    if code.words & _UNSEEDED or (draws and code.words & _DRAWS):
        return True
    for part in code.parts:
        match part:
            case ast.Global() | ast.Nonlocal() | ast.AugAssign(target=ast.Attribute()):
                return True
            case (
                ast.AugAssign(target=ast.Subscript(value=kept))
                | ast.Call(func=ast.Name(id="next"), args=[kept, *_])
                | ast.Call(func=ast.Attribute(value=kept, attr="append"))
            ) if isinstance(kept, ast.Attribute) or (
                isinstance(kept, ast.Name) and kept.id not in code.assigned
            ):
                return True
    return False


def _word(node: ast.AST) -> object:
    match node:
        case ast.Attribute(attr=word) | ast.Name(id=word) | ast.Constant(value=str(word)):
            return word
    return None


def _is_ordinary_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id not in _READ_BY_PYTHON


def _is_builtin(node: ast.expr, module: Outline, names: Container[str]) -> bool:
    bound = module.times_bound
    return isinstance(node, ast.Name) and node.id in names and node.id not in bound and "*" not in bound


def _has_no_call(node: ast.expr | None) -> bool:
    return node is None or not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node))


def _is_plain(node: ast.expr | None, module: Outline) -> bool:
    """Whether evaluating it runs no code of anyone's, and takes no more memory than its text suggests."""
    match node:
        case None | ast.Name():
            return True
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return all(_is_plain(item, module) for item in items)
        case ast.Dict(keys=keys, values=values):
            return all(key and _is_literal(key) for key in keys) and all(_is_plain(v, module) for v in values)
        case ast.Lambda(args=args):
            return all(_is_plain(value, module) for value in (*args.defaults, *args.kw_defaults))
        case ast.Call(func=function, args=arguments, keywords=[]):
            return _is_builtin(function, module, _PLAIN_CALLS) and all(map(_is_literal, arguments))
    return _is_literal(node)


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant():
            return True
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
            return all(map(_is_literal, items))
        case ast.Dict(keys=keys, values=values):
            return all(part and _is_literal(part) for part in (*keys, *values))
    return _is_number(node)


def _is_number(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=int() | float() | complex()):
            return True
        case ast.UnaryOp(operand=operand):
            return _is_number(operand)
        case ast.BinOp(left=left, right=right):
            return _is_number(left) and _is_number(right)
    return False
