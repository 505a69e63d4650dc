"""Which commits edit given functions, from git alone."""

import itertools
from collections.abc import Collection, Sequence

from tachograph.asv_compat.project import Project
from tachograph.footprints.changes import ModuleChange
from tachograph.footprints.footprint import Name
from tachograph.footprints.outline import Outline, outline
from tachograph.footprints.trees import SITE, label_of, shown

_MOST_PARSED = 200  # edits of files; beyond this, any edit of a function's file counts


def editing(project: Project, line: Sequence[str], functions: Collection[Name]) -> set[str]:
    """An installed file is taken to come from any tracked one whose path ends as its own does."""
    names: dict[str, set[str]] = {}
    for file, name in functions:
        if label_of(file) == SITE:
            names.setdefault(shown(file), set()).add(name)
    if not names:
        return set()
    pairs = "".join(f"{commit} {parent}\n" for parent, commit in itertools.pairwise(line))
    paths = [f":(top,glob)**/{file}" for file in names]
    listed = project.git("diff-tree", "--stdin", "-r", "--no-renames", "--", *paths, stdin=pairs).splitlines()
    edits, commit = [], ""
    for entry in listed:
        about, _, path = entry.partition("\t")
        if path:
            wanted = {name for file, own in names.items() if f"/{path}".endswith(f"/{file}") for name in own}
            edits.append((commit, wanted, about.split()[2:4]))
        else:
            commit = about

    def changes(wanted: set[str], blobs: list[str]) -> bool:
        before, after = (_outline(project, blob) for blob in blobs)
        return not (before and after and wanted.isdisjoint(ModuleChange(before, after).functions))

    return {commit for commit, wanted, blobs in edits if len(edits) > _MOST_PARSED or changes(wanted, blobs)}


def _outline(project: Project, blob: str) -> Outline | None:
    """None for a file that is absent."""
    source = blob.strip("0") and project.git("cat-file", "blob", blob)
    return outline(source.encode(errors="surrogateescape")) if source else None
