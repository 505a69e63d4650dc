"""The commits that a command line names."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from asv.results import iter_results_paths

from tachograph.asv_compat.project import Project
from tachograph.asv_compat.results import read_document
from tachograph.errors import TachographError


def resolve(project: Project, names: Sequence[str]) -> list[str]:
    """Oldest first. Each name is a commit, a range, ALL, NEW, EXISTING or TAGS, and no name is ALL."""
    lists = [_newest_first(project, name)[::-1] for name in names or ["ALL"]]
    commits = dict.fromkeys(commit for named in lists for commit in named)
    if len(lists) == 1 and len(project.conf.branches) == 1 and not {"EXISTING", "TAGS"} & set(names):
        return list(commits)
    position = project.repo.get_revisions(commits)
    return sorted(commits, key=lambda commit: position.get(commit, float("inf")))


def tips(project: Project) -> list[str]:
    return [project.commit(project.repo.get_branch_name(branch)) for branch in project.conf.branches]


def branches(project: Project, commits: Sequence[str]) -> list[list[str]]:
    """The first parents of each branch, and of each commit that is on none. Oldest first."""
    ends = []
    for branch in project.conf.branches:
        with contextlib.suppress(TachographError):  # a run that names its commits needs no branch
            ends.append(project.commit(project.repo.get_branch_name(branch)))
    found: list[list[str]] = []
    covered: set[str] = set()
    for end in (*ends, *reversed(commits)):
        if end not in covered:
            found.append(project.repo.get_branch_commits(end)[::-1])
            covered.update(found[-1])
    if not found:
        raise TachographError("there is no commit to measure: check `branches` in the configuration")
    return found


def _with_results(project: Project) -> list[str]:
    """Less those that the repository has lost."""
    folder = project.conf.results_dir
    paths = iter_results_paths(folder) if Path(folder).is_dir() else ()
    stored = {read_document(Path(root, name))["commit_hash"] for root, name, _ in paths}
    return list(project.repo.get_revisions(stored))


def _newest_first(project: Project, name: str) -> list[str]:
    if name in ("ALL", "NEW"):
        return project.repo.get_new_branch_commits(
            tips(project), _with_results(project) if name == "NEW" else []
        )
    if name == "EXISTING":
        return _with_results(project)
    if name == "TAGS":
        return [project.commit(commit) for commit in project.repo.get_tags().values()]
    if not any(mark in name for mark in ("..", "^!", "^-", "^@", " ", "::")):
        if name.startswith("^"):
            raise TachographError(f'{name} is not a commit: put a range in one argument, as in "main {name}"')
        return [project.commit(name)]
    for end in name.split("..") if " " not in name and ".." in name else ():
        project.commit(end.lstrip(".") or "HEAD")
    if commits := project.repo.get_hashes_from_range(name):
        return commits
    raise TachographError(f"the range {name} holds no commit: the older end comes first, as in v1..main")
