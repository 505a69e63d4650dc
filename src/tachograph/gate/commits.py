"""Which two commits to compare, and what their author says of them."""

import re
import shutil
import tempfile
import tomllib
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError

WORKTREE = "WORKTREE"


def resolve(project: Project, base: str | None, head: str) -> tuple[str, str]:
    """Both hashes. The base defaults to head's parent, which for uncommitted work is HEAD."""
    if project.repo.dvcs != "git":
        raise TachographError("comparing commits needs a git repository: use `asv continuous` for Mercurial")
    new = _snapshot(project) if head == WORKTREE else project.commit(head)
    if base == WORKTREE:
        return _snapshot(project), new
    if base is None and project.git("rev-parse", "--is-shallow-repository") == "false":
        parents = project.git("rev-parse", f"{new}^@")
        if not parents:
            raise TachographError(f"{head} is the first commit, so name a BASE to compare it with")
    return project.commit(base or f"{new}^"), new


def accepted_in(text: str) -> list[str]:
    """The names on `Accept-Regression:` lines, in commit messages or a pull request's description."""
    lines = re.findall(r"^[ \t]*Accept-Regression:(.*)$", text, re.MULTILINE | re.IGNORECASE)
    return [name for line in lines if (name := line.strip().strip("`"))]


def messages(project: Project, base: str, head: str) -> str:
    return project.git("log", "--format=%B", f"{base}..{head}")


def check_python(project: Project, commit: str, version: str) -> None:
    """Refuse a Python that the commit's metadata rules out, before any time goes into a build."""
    try:
        needed = SpecifierSet(_requires_python(project, commit))
    except (InvalidSpecifier, tomllib.TOMLDecodeError):  # the build will have more to say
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


def _snapshot(project: Project) -> str:
    """A commit of the working tree, new files included, on no branch. The index is left alone."""
    conf, root = project.conf, project.checkout
    if not Path(conf.repo).is_dir():
        raise TachographError(f"{WORKTREE} needs `repo` in the configuration to be a local folder")
    outputs = [Path(folder).resolve() for folder in (conf.env_dir, conf.results_dir, conf.html_dir)]
    skipped = [f":(exclude,glob){path.relative_to(root)}/**" for path in outputs if root in path.parents]
    # A fixed author and date give the same work the same hash, and so the same build.
    fixed = {"NAME": "tachograph", "EMAIL": "", "DATE": project.git("log", "-1", "--format=%cI")}
    identity = {
        f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in fixed.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        index = shutil.copy2(root / project.git("rev-parse", "--git-path", "index"), folder)
        changed = project.git(
            "ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", *skipped
        )
        paths = "".join(f"{path}\0" for path in changed.split("\0") if path and not path.endswith("/"))
        project.git("update-index", "--add", "--remove", "-z", "--stdin", stdin=paths, GIT_INDEX_FILE=index)
        tree = project.git("write-tree", GIT_INDEX_FILE=index)
    command = "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted work", tree
    return project.git(*command, stdin="", statuses=(0,), **identity)
