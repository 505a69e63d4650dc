"""Which copy of the benchmarks runs on which commit.

Both commits run one common copy, so that only the measured code differs. A case that this cannot compare is
run from each commit's own copy.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

from tachograph.asv_compat.project import Project
from tachograph.builds.builder import Build
from tachograph.engine.rounds import Side

Pair = tuple[Side, Side]


@dataclass(frozen=True)
class Suites:
    common: Pair
    own: Pair | None = None  # None if it would be the same, or base has no copy
    base_has_suite: bool | None = None  # None if the benchmarks are not kept with the code
    head_edits: bool = False  # whether head's own commits change the benchmarks


def choose(project: Project, base: Build, head: Build) -> Suites:
    """The common copy is the checkout's. If the checkout does not contain head, it is head's."""
    working = Path(project.conf.benchmark_dir).resolve()
    side = functools.partial(Side, pytest=project.pytest)
    if not working.is_relative_to(project.checkout) or project.is_mirror:
        return Suites((side(base, working), side(head, working)))
    folder = working.relative_to(project.checkout).as_posix()
    around = [path for path in side(head, working).support if path.is_dir() or path.suffix == ".py"]
    support = [f":(literal){path.relative_to(project.checkout)}" for path in around]

    def tree(commit: str) -> str:
        name = f"{commit}:{'' if folder == '.' else folder}"
        found = project.git("rev-parse", "--quiet", "--verify", name, statuses=(0, 1))
        return found + project.git("ls-tree", commit, "--", *support) if found and support else found

    edits = project.git(
        "status", "--porcelain", "--untracked-files=all", "--", f":(literal){folder}", *support
    )
    is_edited = any(not line.endswith(".pyc") for line in edits.splitlines())

    def copy_of(build: Build) -> Path:
        """The checkout's copy where it is the same, since it may have data that git ignores."""
        own = build.checkout / folder
        return working if not own.is_dir() or (tree(build.commit) == tree("HEAD") and not is_edited) else own

    has_head = not project.git("rev-list", "--max-count=1", f"HEAD..{head.commit}")
    suite = working if has_head or is_edited else copy_of(head)
    common = side(base, suite), side(head, suite)
    own = side(base, copy_of(base)), side(head, copy_of(head))
    if tree(base.commit) == tree(head.commit) and suite == own[1].suite:
        own = common
    fork = project.git("merge-base", base.commit, head.commit, statuses=(0, 1)) or base.commit
    base_has_suite = bool(tree(base.commit)) if tree(head.commit) else None
    return Suites(
        common,
        own if own != common and tree(base.commit) else None,
        base_has_suite,
        tree(fork) != tree(head.commit),
    )
