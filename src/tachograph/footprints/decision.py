"""Whether the difference between two builds can affect a case, and why."""

import functools
import posixpath
import re
from collections.abc import Iterable, Iterator

from tachograph.footprints import effects, reach, trees
from tachograph.footprints.bindings import Affected, Bindings
from tachograph.footprints.changes import Changes, ModuleChange
from tachograph.footprints.footprint import Footprint, Name
from tachograph.footprints.outline import outline
from tachograph.footprints.trees import Tree, label_of, shown

_INSTALLER_RECORD = re.compile(r"site/[^/]+\.(dist|egg)-info/(?!entry_points\.txt$).*")
_RUNS_AT_START = re.compile(r"site/([^/]+\.pth|(site|user)customize\b.*|[^/]+-info/entry_points\.txt)")
_EXTENSION = re.compile(r".*\.(cpython-[^./]+|abi3)\.so")
_FOR_COMPILERS = (".pyi", "/py.typed", ".pyx", ".pxd", ".pxi")
_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)")
# Native code opens files unseen, and nothing reports a mere test for a file. Both need its path first.
_FINDS_ITS_FOLDER = {
    *(
        "__file__",
        "__loader__",
        "__path__",
        "__spec__",
        "co_filename",
        "find_spec",
        "getfile",
        "getsourcefile",
    ),
    *(
        "importlib_resources",
        "locate_file",
        "pkg_resources",
        "pkgutil",
        "resources",
        "site",
        "sys",
        "sysconfig",
    ),
}
_FOLDER_IN_SYS = {"exec_prefix", "executable", "path", "prefix"}
_NAMES_THE_CHECKOUT = re.compile(r"ASV_(BUILD_DIR|BUILD_CACHE_DIR|ENV_DIR)")


class Decider:
    """`traced` is the build at which the footprints were recorded."""

    def __init__(self, traced: Tree, other: Tree) -> None:
        self.changes = Changes(traced, other)
        self._leading_to = functools.cache(functools.partial(reach.leading_to, changes=self.changes))
        self._may_import = functools.cache(functools.partial(reach.may_be_imported, changes=self.changes))
        self.why_affected = functools.cache(self._why_affected)

    def _why_affected(self, footprint: Footprint) -> str | None:
        """A phrase such as "runs `f`, changed in a.py". None means that the case does the same at both."""
        try:
            return next(self._reasons(footprint), None)
        except Affected as affected:
            return str(affected)
        except (OSError, RecursionError) as error:
            return f"uses files that could not be compared: {error}"

    def uncovered(self, footprints: Iterable[Footprint]) -> list[Name]:
        """The changed and new functions that none of these footprints runs or compiles, apart from tests."""
        covered = {name for footprint in footprints for name in footprint.functions | footprint.compiled}
        changed: list[Name] = []
        for file in self.changes.under(trees.SITE):
            source = file.endswith(".py") and not _TESTS.search(shown(file)) and self.changes.other.read(file)
            if module := source and outline(source):
                change = self.changes.module(file)
                changed += [
                    (file, name) for name in module.functions if not change or name in change.functions
                ]
        return [(shown(file), name) for file, name in changed if (file, name) not in covered]

    def _reasons(self, footprint: Footprint) -> Iterator[str]:
        """The most telling reason comes first."""
        changes = self.changes
        modules: dict[str, ModuleChange] = {}
        for file in filter(changes.differs, sorted(footprint.modules)):
            if change := changes.module(file):
                modules[file] = change
            else:
                yield f"imports {shown(file)}, which changed"
        functions = {(file, name) for file, change in modules.items() for name in change.functions}
        for file, name in [*sorted(functions & footprint.measured), *sorted(functions & footprint.functions)]:
            yield f"runs `{name}`, changed in {shown(file)}"
        bindings = Bindings(changes, footprint)
        bindings.follow(modules)
        yield from self._compiled(footprint, modules)
        yield from self._files(footprint)
        for name in changes.dependencies:
            yield f"may use {name}, whose version changed"
        yield from self._docstrings(footprint, modules)
        yield from self._unseen_paths(footprint, bindings.origins)

    def _compiled(self, footprint: Footprint, modules: dict[str, ModuleChange]) -> Iterator[str]:
        for file, change in modules.items():
            # With a warm cache, a compiler does not even call the functions that extend it.
            extends_a_compiler = any(
                footprint.compilers & statement.words for statement in change.before.statements
            )
            for name, code in change.before.functions.items():
                is_compiled = (file, name) in footprint.compiled
                if name in change.functions and (is_compiled or extends_a_compiler):
                    yield f"{'compiles' if is_compiled else 'may compile'} `{name}`, changed in {shown(file)}"
                elif is_compiled and code.docstrings != change.after.functions[name].docstrings:
                    yield f"may read the docstring of `{name}`, changed in {shown(file)}"

    def _differing(self, footprint: Footprint) -> list[str]:
        """The checkout counts only for a case that finds its way there."""
        touched = footprint.modules | footprint.files | footprint.folders | footprint.native
        reaches_checkout = any(label_of(file) == trees.CHECKOUT for file in touched) or any(
            code is None or any(map(_NAMES_THE_CHECKOUT.search, code.words))
            for _, code in self.changes.code_run(footprint, b"ASV_")
        )
        if footprint.opaque and not reaches_checkout:  # a child process may import from it
            paths = [file for file in self.changes.traced.paths(trees.SITE) if file.count("/") == 1]
            reaches_checkout = any(self.changes.contains(file, b"<prefix>/project") for file in paths)
        return self.changes.installed + (self.changes.under(trees.CHECKOUT) if reaches_checkout else [])

    def _files(self, footprint: Footprint) -> Iterator[str]:
        changes = self.changes
        for verb, files in (("reads", footprint.files), ("loads", footprint.native)):
            yield from (
                f"{verb} {shown(file)}, which changed" for file in sorted(files) if changes.differs(file)
            )
        for _, code in changes.code_run(footprint, b"ASV_COMMIT"):
            if code is None or "ASV_COMMIT" in code.words:
                yield "reads the commit's hash"
        for file in self._differing(footprint):
            if _INSTALLER_RECORD.fullmatch(file) and not (footprint.opaque and file.endswith("/METADATA")):
                continue
            if footprint.opaque:
                yield f"{min(footprint.opaque)}, and {shown(file)} changed"
            if _RUNS_AT_START.fullmatch(file) or (label_of(file) == trees.PREFIX):
                yield f"may use {shown(file)}, which changed"
            if changes.is_on_one_side(file) and self._may_notice(footprint, file):
                yield f"may look for {shown(file)}, which only one commit has"
            is_data = not file.endswith((".py", *_FOR_COMPILERS)) and not _EXTENSION.fullmatch(file)
            if (is_data or self._is_named(footprint, file)) and (
                footprint.native or self._finds_its_folder(footprint)
            ):
                yield f"may read {shown(file)}, which changed"

    def _may_notice(self, footprint: Footprint, file: str) -> bool:
        """Whether the case may notice that a file was added or removed."""
        folder, name = posixpath.split(file)
        sides = [tree.paths(label_of(file)) for tree in (self.changes.traced, self.changes.other)]
        # Go up to the entry that is new in a folder that both builds have.
        while "/" in folder and not all(any(f.startswith(f"{folder}/") for f in side) for side in sides):
            folder, name = posixpath.split(folder)
        stem = name.partition(".")[0]
        return (
            folder in footprint.folders
            or folder == trees.SITE  # it may hide a dependency
            or (posixpath.basename(folder) if stem == "__init__" else stem) in footprint.sought
        )

    def _is_named(self, footprint: Footprint, file: str) -> bool:
        name = posixpath.basename(file)
        return any(
            code is None or any(posixpath.basename(word) == name for word in code.words)
            for _, code in self.changes.code_run(footprint, name.encode(errors="replace"))
        )

    def _finds_its_folder(self, footprint: Footprint) -> bool:
        if any(name in _FINDS_ITS_FOLDER for _, name in footprint.reads):
            return True
        for _, code in self.changes.code_run(footprint, *(word.encode() for word in _FINDS_ITS_FOLDER)):
            found = _FINDS_ITS_FOLDER if code is None else code.words & _FINDS_ITS_FOLDER
            if found - {"sys"} or (found and code and code.words & _FOLDER_IN_SYS):
                return True
        return False

    def _docstrings(self, footprint: Footprint, modules: dict[str, ModuleChange]) -> Iterator[str]:
        for file, change in modules.items():
            if change.before.docstrings != change.after.docstrings and self._reads_docstrings(footprint):
                yield f"may read a docstring, changed in {shown(file)}"

    def _reads_docstrings(self, footprint: Footprint) -> bool:
        """Copying a docstring to another attribute, as decorators do, is not yet reading it."""
        holders: set[str] = set()
        found: set[str | None] = {"__doc__", "getdoc"}
        while None not in found and found - holders:
            holders.update(filter(None, found))
            for _, code in self.changes.code_run(footprint, *(holder.encode() for holder in holders)):
                if code is None or not holders.isdisjoint(code.words):
                    found.update(effects.docstring_uses(code, frozenset(holders)) if code else [None])
        is_measured = any(name.rpartition(".")[2] in holders for _, name in footprint.measured)
        return None in found or is_measured or "reads docstrings" in footprint.traits

    def _unseen_paths(self, footprint: Footprint, origins: dict[Name, Name]) -> Iterator[str]:
        """Changes that the case did not get to in its trace, but could."""
        edited = {
            file: change.functions
            for file in self.changes.installed
            if file.endswith(".py") and not _TESTS.search(file) and (change := self.changes.module(file))
        }
        if not (origins or any(edited.values())):
            return
        starts = set(footprint.compiled if footprint.compilers else ())
        if "concurrent" in footprint.traits:
            starts |= footprint.functions
        elif any(self._may_vary(name, "draws" in footprint.traits) for name in footprint.measured):
            starts |= footprint.measured
        if not starts:
            return
        modules = footprint.modules
        modules |= {file for file in edited.keys() - modules if self._may_import(file, modules)}
        changed = {*origins, *((file, name) for file in edited.keys() & modules for name in edited[file])}
        if not changed:
            return
        leads = self._leading_to(frozenset(changed), modules)
        for start in sorted(starts):
            if start in leads or not self.changes.outline(start[0]):
                file, name = leads.get(start) or min(changed)
                file, name = origins.get((file, name), (file, name))
                yield f"may reach `{name}` from `{start[1]}`, changed in {shown(file)}"

    def _may_vary(self, function: Name, draws: bool) -> bool:
        module = self.changes.outline(function[0])
        code = module and module.functions.get(function[1])
        return not code or effects.may_vary(code, draws)
