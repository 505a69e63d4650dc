"""Make a commit of uncommitted work, on no branch, leaving the index and the files as they are."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError


def snapshot(project: Project) -> str:
    """New files are included. Without any uncommitted work, this is HEAD."""
    conf, root = project.conf, project.checkout
    if project.is_mirror:
        raise TachographError("WORKTREE needs a checkout of the project, not only its URL")
    outputs = [Path(folder).resolve() for folder in (conf.env_dir, conf.results_dir, conf.html_dir)]
    skipped = [f":(exclude,glob){path.relative_to(root)}/**" for path in outputs if root in path.parents]
    changed = _listed(project, ".", "--modified", "--others", "--exclude-standard", "--", *skipped)
    # A build cannot fetch a submodule's uncommitted or unpushed work, so its files go in as our own.
    edited = [path for path in _submodules(project, ".") if _has_own_work(project, path)]
    paths = [path for path in changed if path not in edited]
    paths += [path for submodule in edited for path in _files(project, submodule)]
    with tempfile.TemporaryDirectory() as folder:
        index = shutil.copy2(root / project.git("rev-parse", "--git-path", "index"), folder)
        for options, listed in ((["--force-remove"], edited), (["--add", "--remove", "--replace"], paths)):
            stdin = "".join(f"{path}\0" for path in listed)
            project.git("update-index", *options, "-z", "--stdin", stdin=stdin, GIT_INDEX_FILE=index)
        tree = project.git("write-tree", GIT_INDEX_FILE=index)
    if tree == project.git("rev-parse", "HEAD^{tree}"):
        return project.commit("HEAD")
    # A fixed author and date give the same work the same hash, and so the same build.
    fixed = {"NAME": "tachograph", "EMAIL": "", "DATE": project.git("log", "-1", "--format=%cI")}
    identity = {
        f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fixed.items()
    }
    command = "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted work", tree
    return project.git(*command, stdin="", statuses=(0,), **identity)


def _listed(project: Project, folder: str, *options: str) -> list[str]:
    entries = project.git("-C", folder, "ls-files", "-z", *options).split("\0")
    return [entry for entry in entries if entry and not entry.endswith("/")]


def _submodules(project: Project, folder: str) -> list[str]:
    """Those that are checked out, as paths from `folder`."""
    entries = _listed(project, folder, "--stage")
    links = (entry.partition("\t")[2] for entry in entries if entry.startswith("160000 "))
    return [path for path in links if (project.checkout / folder / path / ".git").exists()]


def _has_own_work(project: Project, submodule: str) -> bool:
    status = "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"
    return bool(project.git(*status, "--", f":(literal){submodule}"))


def _files(project: Project, submodule: str) -> Iterator[str]:
    nested = _submodules(project, submodule)
    for name in _listed(project, submodule, "--cached", "--others", "--exclude-standard"):
        path = f"{submodule}/{name}"
        if name in nested:
            yield from _files(project, path)
        elif (project.checkout / path).is_symlink() or not (project.checkout / path).is_dir():
            yield path
