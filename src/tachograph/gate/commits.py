"""Which two commits to compare, and what their author says of them."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError
from tachograph.gate.worktree import snapshot

WORKTREE = "WORKTREE"


def resolve(project: Project, names: Sequence[str]) -> tuple[str, str]:
    """Both hashes, from `HEAD`, `BASE HEAD`, `BASE..HEAD` or `BASE...HEAD`."""
    if project.repo.dvcs != "git":
        raise TachographError("comparing commits needs a git repository: use `asv continuous` for Mercurial")
    if len(names) > 2:
        raise TachographError(f"expected [BASE] HEAD, but got {len(names)} commits")
    if len(names) == 2:
        return _commit(project, names[0]), _commit(project, names[1])
    if ".." not in names[0]:
        head = _commit(project, names[0])
        return project.commit("HEAD") if names[0] == WORKTREE else _parent(project, head, names[0]), head
    first, dots, second = re.split(r"(\.\.\.?)", names[0], maxsplit=1)
    base, head = (_commit(project, name or "HEAD") for name in (first, second))
    if dots == "..":
        return base, head
    if fork := project.git("merge-base", base, head, statuses=(0, 1)):
        return fork, head
    raise TachographError(
        f"the ends of {names[0]} have no common ancestor here. In a shallow clone, run "
        "`git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
    )


def _commit(project: Project, name: str) -> str:
    return snapshot(project) if name == WORKTREE else project.commit(name)


def _parent(project: Project, commit: str, name: str) -> str:
    is_whole = project.git("rev-parse", "--is-shallow-repository") == "false"
    if is_whole and not project.git("rev-parse", f"{commit}^@"):
        raise TachographError(f"{name} is the first commit, so name a BASE to compare it with")
    return project.commit(f"{commit}^")


def only_at_base(project: Project, base: str, head: str) -> int:
    return int(project.git("rev-list", "--count", f"{head}..{base}"))


def messages(project: Project, base: str, head: str) -> str:
    return project.git("log", "--format=%B", f"{base}..{head}")


def check_python(project: Project, commit: str, version: str) -> None:
    """Refuse a Python that the commit's metadata rules out, before any time goes into a build."""
    try:
        needed = SpecifierSet(_requires_python(project, commit))
    except InvalidSpecifier, tomllib.TOMLDecodeError:  # the build will have more to say
        return
    if re.fullmatch(r"\d+\.\d+", version) and not any(f"{version}.{patch}" in needed for patch in (0, 99)):
        raise TachographError(
            f"commit {commit[:8]} needs Python {needed}, but the environment has {version}. "
            "Choose another with -E virtualenv:VERSION."
        )


def _requires_python(project: Project, commit: str) -> str:
    def read(name: str) -> str:
        path = Path(project.conf.repo_subdir, name).as_posix()
        return project.git("show", f"{commit}:{path}") if project.git("ls-tree", commit, path) else ""

    pyproject = tomllib.loads(read("pyproject.toml"))
    poetry = pyproject.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python", "")
    older = re.search(r"python_requires\s*=\s*[\"']?([<>=!~][^\"'\n]*)", read("setup.cfg") + read("setup.py"))
    return pyproject.get("project", {}).get("requires-python") or (
        older[1] if older else poetry.replace("^", ">=")
    )
