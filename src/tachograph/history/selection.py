"""Which cases of a commit are unaffected by its differences from another."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from tachograph import machine
from tachograph.engine.engine import Engine
from tachograph.engine.rounds import Side
from tachograph.footprints import store, trees
from tachograph.footprints.decision import Decider
from tachograph.footprints.footprint import Footprint
from tachograph.model import Case, CaseId


class Selector:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self._engine, self._folder = engine, folder
        self._suite_digest: str | None = None

    def unaffected(self, own: Side, other: Side, cases: Sequence[Case]) -> set[CaseId]:
        """Their footprints are kept for both commits."""
        own_file, other_file = self._file(own), self._file(other)
        theirs, ours = store.read(other_file), store.read(own_file)
        if untraced := [case for case in cases if case.id not in theirs and case.id not in ours]:
            ours |= self._engine.trace(own, untraced)
            store.add(own_file, ours)
        own_tree, other_tree = own.tree(), other.tree()
        alike: dict[CaseId, Footprint] = {}
        for footprints, decider in (
            (ours, Decider(own_tree, other_tree)),
            (theirs, Decider(other_tree, own_tree)),
        ):
            known = {case.id: footprints[case.id] for case in cases if case.id in footprints}
            alike |= {key: found for key, found in known.items() if not decider.why_affected(found)}
        for file in (own_file, other_file):
            store.add(file, alike)
        return set(alike)

    def _file(self, side: Side) -> Path:
        """A case may take another path with other benchmark code, packages, variables or processors."""
        if self._suite_digest is None:
            tree = side.tree()
            digests = sorted((file, tree.digest(file)) for file in tree.paths(trees.SUITE))
            self._suite_digest = _digest(repr(digests))
        build = side.build
        variables = {name: value for name, value in build.variables.items() if name != "PATH"}
        setting = [
            self._suite_digest,
            build.dependencies,
            variables,
            machine.get_cpu_info(),
            os.cpu_count(),
        ]
        return self._folder / f"{build.commit[:8]}-{_digest(json.dumps(setting, sort_keys=True))}.gz"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
