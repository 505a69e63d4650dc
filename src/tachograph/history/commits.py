"""The commits that a command line names."""

from collections.abc import Sequence

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError


def resolve(project: Project, names: Sequence[str]) -> list[str]:
    """Oldest first. Each name is a commit, a range or ALL, and no name is ALL."""
    lists = [_newest_first(project, name)[::-1] for name in names or ["ALL"]]
    if len(lists) == 1:
        return lists[0]
    commits = dict.fromkeys(commit for named in lists for commit in named)
    position = project.repo.get_revisions(commits)
    return sorted(commits, key=lambda commit: position.get(commit, float("inf")))


def tips(project: Project) -> list[str]:
    return [project.commit(project.repo.get_branch_name(branch)) for branch in project.conf.branches]


def _newest_first(project: Project, name: str) -> list[str]:
    if name == "ALL":
        return project.repo.get_new_branch_commits(tips(project), [])
    if not any(mark in name for mark in ("..", "^!", "^-", "^@", " ", "::")):
        if name.startswith("^"):
            raise TachographError(f'{name} is not a commit: put a range in one argument, as in "main {name}"')
        return [project.commit(name)]
    for end in name.split("..") if " " not in name and ".." in name else ():
        project.commit(end.lstrip(".") or "HEAD")
    if commits := project.repo.get_hashes_from_range(name):
        return commits
    raise TachographError(f"the range {name} holds no commit: the older end comes first, as in v1..main")
