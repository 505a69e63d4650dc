"""Follow changed module-level statements to the names whose values may differ between two builds.

A statement that only binds names passes a difference on to those names. Any other statement that changed,
or that reads such a name, may have done anything, and so affects every case that imports it.
"""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Iterator

from tachograph.footprints import effects, trees
from tachograph.footprints.changes import Changes, ModuleChange
from tachograph.footprints.footprint import Footprint, Name
from tachograph.footprints.outline import Outline, Statement

_CHANGE_THE_INTERPRETER = {"__future__", "antigravity", "readline", "rlcompleter", "site", "this"}


class Affected(Exception):
    """Ends the search, with the reason."""


class Bindings:
    def __init__(self, changes: Changes, footprint: Footprint) -> None:
        self.changes, self.footprint = changes, footprint
        self.origins: dict[Name, Name] = {}  # for each name that may differ, the change that it comes from
        self._pending: list[Name] = []
        self._importers = defaultdict(list)
        for importer, source in sorted(footprint.imports):
            self._importers[source].append(importer)
        self._functions = defaultdict(list)
        for file, name in sorted(footprint.functions):
            self._functions[file].append(name)

    def follow(self, modules: dict[str, ModuleChange]) -> None:
        """Fill in `origins`, or raise `Affected` if the footprint reads one of them."""
        for file, change in modules.items():
            for name in self._changed_names(file, change):
                self._mark(file, name, (file, name))
        if any(file.endswith(".dist-info/METADATA") for file in self.changes.installed):
            for name_from_metadata in sorted(self.footprint.versions):
                self._mark(*name_from_metadata, name_from_metadata)
        while self._pending:
            file, name = self._pending.pop()
            self._follow_within(file, name)
            for importer in self._importers[file]:
                self._follow_import(importer, name, self.origins[file, name])
        if self.origins:
            for _, code in self.changes.code_run(self.footprint, *effects.ANY_GLOBALS_HINTS):
                if code is None or effects.reads_any_globals(code):
                    raise _reads(next(iter(self.origins.values())), "may read")

    def _mark(self, file: str, name: str, origin: Name) -> None:
        if (file, name) not in self.origins:
            self.origins[file, name] = origin
            self._pending.append((file, name))

    def _changed_names(self, file: str, change: ModuleChange) -> Iterator[str]:
        for statement, module in change.statements:
            if isinstance(statement.node, ast.Import | ast.ImportFrom):
                if "*" in statement.bound or self._loaded(change.before) != self._loaded(change.after):
                    raise _runs(file, statement)
                if not self._standard_names_exist(statement.node):
                    raise _runs(file, statement)  # it may fail
                yield from _imported(change.before).keys() ^ _imported(change.after).keys()
                yield from (
                    name
                    for name in statement.bound
                    if _imported(change.before).get(name) != _imported(change.after).get(name)
                    or max(change.before.times_bound[name], change.after.times_bound[name]) > 1
                    or "*" in module.times_bound
                )
                continue
            if not effects.only_binds(statement.node, module, self._plain_classes(file, change)):
                raise _runs(file, statement)
            if "*" not in module.times_bound and statement.variables - _known_names(statement, module):
                raise _runs(file, statement)  # it may fail
            yield from statement.bound
            if "__all__" in statement.bound:
                old, new = _exported(change.before), _exported(change.after)
                # A listed name that the module does not define is a submodule, which `import *` loads.
                if (
                    old is None
                    or new is None
                    or (old ^ new) - change.before.times_bound.keys() - change.after.times_bound.keys()
                ):
                    raise _runs(file, statement)
                yield from old ^ new

    def _plain_classes(self, file: str, change: ModuleChange | None = None) -> set[str]:
        """Those that were plain when traced, and still have the same bases."""
        names = {name for owner, name in self.footprint.plain_classes if owner == file}
        return {n for n in names if not change or _bases(change.before, n) == _bases(change.after, n)}

    def _loaded(self, module: Outline) -> list[object]:
        """What the module's imports may load, in order, apart from the standard library."""
        loaded: list[object] = []
        for statement in module.statements:
            match statement.node:
                case ast.Import(names=aliases, is_lazy=is_lazy):
                    loaded += [(a.name, is_lazy) for a in aliases if not self._is_standard(a.name)]
                case ast.ImportFrom(module=source, level=level, names=aliases, is_lazy=is_lazy):
                    if level or not self._is_standard(source or ""):
                        loaded.append((level, source, is_lazy))
                        loaded += [a.name for a in aliases if not self._is_defined(source, a.name)]
                case ast.FunctionDef(decorator_list=[]) | ast.Assign(value=ast.Constant()):
                    pass
                case _ if loaded[-1:] != [None]:  # an import may not move across other code
                    loaded.append(None)
        return loaded

    def _is_standard(self, module: str) -> bool:
        package = module.partition(".")[0]
        return package in sys.stdlib_module_names - _CHANGE_THE_INTERPRETER and not any(
            f"{trees.SITE}/{package}{end}" in self.footprint.modules for end in (".py", "/__init__.py")
        )

    def _standard_names_exist(self, node: ast.Import | ast.ImportFrom) -> bool:
        """Judged by the modules that this process has loaded, since importing others would run them."""
        if isinstance(node, ast.Import):
            return all(alias.name in sys.modules for alias in node.names if self._is_standard(alias.name))
        if node.level or not self._is_standard(source := node.module or ""):
            return True
        return all(hasattr(sys.modules.get(source), alias.name) for alias in node.names)

    def _is_defined(self, source: str | None, name: str) -> bool:
        """Whether `source` is a module of the project that defines the name, so that nothing more loads."""
        ending = f"/{(source or '').replace('.', '/')}.py"
        files = [file for file in self.footprint.modules if file.endswith(ending)]
        modules = [self.changes.module(file) for file in files]
        return bool(modules) and all(
            change
            and "__getattr__" not in change.before.times_bound | change.after.times_bound
            and (name in change.before.times_bound or name in change.after.times_bound)
            for change in modules
        )

    def _follow_within(self, file: str, name: str) -> None:
        origin, module = self.origins[file, name], self.changes.outline(file)
        if not module or {(file, name), (file, "__dict__")} & self.footprint.reads:
            raise _reads(origin)
        is_version = effects.is_version_name(origin[1]) and effects.is_version_name(name)
        for function in self._functions[file]:
            code = module.functions.get(function)
            if not code or name in code.variables or effects.reads_all_globals(code):
                is_measured = (file, function) in self.footprint.measured
                if (
                    not (code and is_version and effects.only_sets_version(code))
                    or is_measured
                    or "." in function
                ):
                    raise _reads(origin)
                self._mark(file, function, origin)
        for statement in module.statements:
            if isinstance(statement.node, ast.Delete):
                continue
            if name in statement.variables or effects.reads_all_globals(statement):
                sets_version = is_version and effects.only_sets_version(statement)
                # A class may get a metaclass from a changed base.
                plain = self._plain_classes(file) if self._was_plain_class(origin) else set()
                if not sets_version and not effects.only_binds(statement.node, module, plain):
                    raise _reads(origin)
                for bound in statement.bound:
                    self._mark(file, bound, origin)

    def _was_plain_class(self, origin: Name) -> bool:
        change = self.changes.module(origin[0])
        return bool(
            change
            and origin[1] in self._plain_classes(origin[0], change)
            and change.after.times_bound[origin[1]] == 1
            and not any(name.endswith(".__init_subclass__") for name in change.after.functions)
        )

    def _follow_import(self, importer: str, name: str, origin: Name) -> None:
        module = self.changes.outline(importer)
        if not module:
            raise _reads(origin, "may read")
        for statement in module.statements:
            if effects.is_version_name(name) and _has_attribute(statement, name):
                if not (effects.is_version_name(origin[1]) and effects.only_sets_version(statement)):
                    raise _reads(origin)
                for bound in statement.bound:
                    self._mark(importer, bound, origin)
            for alias in statement.parts if {name, "*"} & statement.words else ():
                if not isinstance(alias, ast.alias) or alias.name not in (name, "*"):
                    continue
                # Under `try`, a name that comes or goes decides what else runs.
                is_conditional = not isinstance(statement.node, ast.ImportFrom)
                if (
                    self._comes_or_goes(origin)
                    and alias.name == name
                    and (is_conditional or not self.changes.differs(importer))
                ):
                    raise _reads(origin, "imports")
                self._mark(importer, alias.asname or name, origin)

    def _comes_or_goes(self, origin: Name) -> bool:
        change = self.changes.module(origin[0])
        return not change or (origin[1] in change.before.times_bound) != (
            origin[1] in change.after.times_bound
        )


def _has_attribute(statement: Statement, name: str) -> bool:
    return any(isinstance(part, ast.Attribute) and part.attr == name for part in statement.parts)


def _known_names(statement: Statement, module: Outline) -> set[str]:
    arguments = {part.arg for part in statement.parts if isinstance(part, ast.arg)}
    private = {name for name in statement.variables if "__" in name}
    return {*module.times_bound, *vars(builtins), *statement.assigned, *arguments, *private}


def _imported(module: Outline) -> dict[str, object]:
    """Where each name that the module imports outright comes from."""
    return {
        alias.asname or alias.name.partition(".")[0]: (
            getattr(statement.node, "level", None),
            getattr(statement.node, "module", None),
            statement.node.is_lazy,
            alias.name,
        )
        for statement in module.statements
        if isinstance(statement.node, ast.Import | ast.ImportFrom)
        for alias in statement.node.names
    }


def _exported(module: Outline) -> set[str] | None:
    """The names in `__all__`, or None if it is missing or computed."""
    statements = [s for s in module.statements if "__all__" in s.bound | s.variables]
    is_written_out = all(
        isinstance(s.node, ast.Assign | ast.AugAssign) and s.variables <= {"__all__"} for s in statements
    )
    if not statements or not is_written_out or module.times_bound["__all__"] != 1:
        return None
    return {word for statement in statements for word in statement.words} - {"__all__"}


def _bases(module: Outline, name: str) -> list[str]:
    classes = (s.node for s in module.statements if isinstance(s.node, ast.ClassDef) and s.node.name == name)
    return [",".join(map(ast.dump, node.bases)) for node in classes]


def _reads(origin: Name, verb: str = "reads") -> Affected:
    return Affected(f"{verb} `{origin[1]}`, changed in {trees.shown(origin[0])}")


def _runs(file: str, statement: Statement) -> Affected:
    node = statement.node
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return Affected(f"runs the definition of `{node.name}` at import, changed in {trees.shown(file)}")
    return Affected(f"runs line {node.lineno} of {trees.shown(file)} at import, which changed")
