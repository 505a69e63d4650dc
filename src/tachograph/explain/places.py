"""Name the frames of a stack, so that those of two builds can be matched."""

import ast
import difflib
import functools
import re
from pathlib import Path
from typing import NamedTuple

from tachograph.footprints import trees
from tachograph.footprints.changes import Changes
from tachograph.footprints.trees import Tree

_LIBRARY_FOLDER = re.compile(r".*/(site-packages|shared/links|lib/python[\d.]+t?)/")


class Frame(NamedTuple):
    path: str
    line: int
    name: str = ""


Stack = tuple[Frame, ...]  # the outermost first


class Function(NamedTuple):
    """In the project or its suite, it is the outermost one, as in a footprint."""

    file: str
    name: str
    is_own: bool = False  # not a library's
    is_changed: bool = False


class Places:
    """Those of one side."""

    def __init__(self, own: Tree, other: Tree) -> None:
        self._changes = Changes(own, other)
        self._files: dict[str, str] = {}  # with their labels, by the name that is shown
        self.function = functools.cache(self._function)

    def lines(self, function: Function) -> list[str]:
        """Of its file. Empty for a library's."""
        file = self._files.get(function.file)
        source = file and self._changes.traced.read(file)
        return [line.decode(errors="replace") for line in source.splitlines()] if source else []

    def _function(self, frame: Frame) -> Function:
        if not (file := self._own_file(Path(frame.path))):
            return Function(_LIBRARY_FOLDER.sub("", frame.path), frame.name)
        module, change = self._changes.outline(file), self._changes.module(file)
        names = (
            name
            for name, code in (module.functions.items() if module else ())
            for node in code.nodes
            if _first_line(node) <= frame.line <= (node.end_lineno or 0)
        )
        name = next(names, "")
        is_changed = name in change.functions if name and change else self._changes.differs(file)
        self._files[trees.shown(file)] = file
        return Function(trees.shown(file), name or frame.name or "<module>", True, is_changed)

    def _own_file(self, path: Path) -> str | None:
        tree = self._changes.traced
        for label in (trees.SITE, trees.SUITE, trees.CHECKOUT):
            if path.is_relative_to(tree.folders[label]):
                file = f"{label}/{path.relative_to(tree.folders[label])}"
                if file in tree.paths(label):
                    return file
        return None


def moved_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each line went, counting from 1. An edited one counts as what stands in its place."""
    old, new = ([line.strip() for line in lines] for lines in (old, new))
    blocks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return {
        start + offset + 1: min(new_start + offset + 1, new_end)
        for _, start, end, new_start, new_end in blocks
        for offset in range(end - start if new_end > new_start else 0)
    }


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
