"""What differs between two builds."""

import difflib
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from tachograph.footprints import effects, trees
from tachograph.footprints.footprint import Footprint
from tachograph.footprints.outline import Code, Outline, Statement, outline
from tachograph.footprints.trees import Tree


@dataclass(frozen=True)
class ModuleChange:
    """How a Python file that both builds have differs."""

    before: Outline
    after: Outline

    @functools.cached_property
    def functions(self) -> set[str]:
        """Those that were changed, added or removed."""
        old, new = self.before.functions, self.after.functions
        return (old.keys() ^ new.keys()) | {
            name for name in old if name in new and old[name].text != new[name].text
        }

    @functools.cached_property
    def statements(self) -> list[tuple[Statement, Outline]]:
        """Those that were removed, added or moved, each with the version of the module that it is in."""
        sides = (self.before, self.after)
        movable = [{s.text for s in side.statements if effects.can_move(s, side)} for side in sides]
        anywhere = movable[0] & movable[1]
        old, new = ([s for s in side.statements if s.text not in anywhere] for side in sides)
        matcher = difflib.SequenceMatcher(None, [s.text for s in old], [s.text for s in new], autojunk=False)
        changed = []
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if kind != "equal":
                changed += [(statement, self.before) for statement in old[old_start:old_end]]
                changed += [(statement, self.after) for statement in new[new_start:new_end]]
        return changed


class Changes:
    """`traced` is the build at which the footprints were recorded. Which is the older makes no difference."""

    def __init__(self, traced: Tree, other: Tree) -> None:
        self.traced, self.other = traced, other
        self.under = functools.cache(lambda label: trees.differing(traced, other, label))
        self.module = functools.cache(self._module)
        self.contains = functools.cache(lambda file, hint: hint in (traced.read(file) or b""))

    @functools.cached_property
    def installed(self) -> list[str]:
        """The differing files, apart from those of the checkout."""
        return [file for label in (trees.SITE, trees.PREFIX, trees.SUITE) for file in self.under(label)]

    @functools.cached_property
    def dependencies(self) -> list[str]:
        """Those whose versions differ."""
        old, new = self.traced.dependencies, self.other.dependencies
        return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))

    def differs(self, file: str) -> bool:
        return self.traced.digest(file) != self.other.digest(file)

    def is_on_one_side(self, file: str) -> bool:
        return (self.traced.digest(file) is None) != (self.other.digest(file) is None)

    def outline(self, file: str) -> Outline | None:
        source = self.traced.read(file)
        return None if source is None else outline(source)

    def _module(self, file: str) -> ModuleChange | None:
        """None if either build lacks the file, or it cannot be parsed."""
        before, source = self.outline(file), self.other.read(file)
        after = None if source is None else outline(source)
        return ModuleChange(before, after) if before and after else None

    def code_run(self, footprint: Footprint, *hints: bytes) -> Iterator[tuple[str, Code | None]]:
        """The statements and functions of a footprint, in the files that contain one of the hints.

        None stands for a whole file that cannot be parsed.
        """
        files = {file for file in footprint.modules if any(self.contains(file, hint) for hint in hints)}
        for file in sorted(files):
            module = self.outline(file)
            yield from ((file, statement) for statement in (module.statements if module else [None]))
        for file, name in sorted(footprint.functions | footprint.compiled):
            if file in files and (module := self.outline(file)):
                yield file, module.functions.get(name)
