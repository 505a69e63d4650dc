"""The lines of commits that a search follows through git's graph."""

from collections.abc import Sequence

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError


def between(project: Project, base: str, head: str) -> list[str]:
    """From base to head, along first parents where they lead there.

    If base is no ancestor of head, the commit at which they part comes second.
    """
    fork = project.git("merge-base", base, head, statuses=(0, 1))
    if not fork:
        raise TachographError(
            f"{base[:8]} and {head[:8]} have no common ancestor here. In a shallow clone, run "
            "`git fetch --unshallow`."
        )
    if fork == head:
        raise TachographError("the range holds no commit: the older end comes first, as in v1..main")
    listed = project.git("rev-list", "--parents", "--ancestry-path", f"{fork}..{head}").splitlines()
    parents = {commit: own for commit, *own in map(str.split, listed)}
    line = [head]
    while line[-1] != fork:
        line.append(next(parent for parent in parents[line[-1]] if parent in parents or parent == fork))
    return [*[base] * (base != fork), *reversed(line)]


def merged(project: Project, commit: str, known: Sequence[str]) -> list[Sequence[str]]:
    """See `Bench.merged`."""
    parents = project.git("rev-parse", f"{commit}^@").split()
    lines: list[Sequence[str]] = []
    for parent in (parent for parent in parents if parent != known[-1] and known[-1] in parents):
        own = project.git("rev-list", "--first-parent", "--reverse", parent, "--not", *known).split()
        fork = project.git("rev-parse", f"{own[0]}^@").split()[:1] if own else [parent]
        lines.append([*fork, *own])
    return lines
