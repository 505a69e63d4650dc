"""Tell from git alone, with no build, that two commits have the same measured code."""

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError
from tachograph.history.commits import tips

_PROSE_FOLDERS = ("doc", "docs", ".github")
_PROSE_SUFFIXES = {".md", ".rst", ".txt", ".adoc", ".html", ".css", ".ipynb", ".png", ".jpg", ".gif", ".svg"}
_PROSE_AT_TOP = re.compile(r".*\.(md|rst)|(README|CHANGELOG|CHANGES|NEWS|AUTHORS|LICENSE)(\.txt)?")
_ONLY_METADATA = re.compile(
    r"""(?i)(readme|license.files?) *= *[]["'\w., /*-]+|long.description *= *file:.*"""
)
_OUTSIDE_THE_INSTALL = re.compile(rb"ASV_(COMMIT|BUILD_DIR|BUILD_CACHE_DIR|ENV_DIR|PYTHONPATH)")


class Source(NamedTuple):
    """Commits that differ only in prose, or only outside `measured_paths`, have equal sources."""

    declared: bool  # whether it comes from `measured_paths`
    entries: tuple[str, ...]  # lines of `git ls-tree`


class Equivalence:
    def __init__(self, project: Project, newest: str) -> None:
        self._project = project
        self._paths = _measured_paths(project, newest)
        self.install_is_all = _sees_only_the_install(project)
        self.source = functools.cache(self._source)
        self._changes = functools.cache(self._kinds_changed)
        self._settings = functools.cache(self._build_settings)

    def _source(self, commit: str) -> Source | None:
        """None under Mercurial, and for a commit that the repository lacks."""
        if self._project.repo.dvcs == "git":
            with contextlib.suppress(TachographError):
                declared = [_entries(self._project, commit, path) for path in self._paths]
                if declared and all(declared):  # where one is missing, the code may lie somewhere else
                    return Source(True, tuple(itertools.chain(*declared)))
                entries = _entries(self._project, commit)
                return Source(False, tuple(e for e in entries if not _is_prose(e.partition("\t")[2])))
        return None

    def by_source(self, commits: Iterable[str]) -> dict[Source, list[str]]:
        groups: dict[Source, list[str]] = {}
        for commit in commits:
            if source := self.source(commit):
                groups.setdefault(source, []).append(commit)
        return groups

    def ignored_prose(self, installed: Mapping[str, str]) -> set[tuple[object, ...]]:
        """The kinds of file that builds have been seen to ignore. `installed` has built commits' digests."""
        ignored: set[tuple[object, ...]] = set()
        suspect: set[tuple[object, ...]] = set()
        for source, group in self.by_source(installed).items():
            for a, b in () if source.declared else itertools.pairwise(group):
                (ignored if installed[a] == installed[b] else suspect).update(self._changes(a, b) or ())
        return ignored - suspect

    def builds_alike(self, a: str, b: str, ignored: set[tuple[object, ...]]) -> bool:
        """For two commits with one source. The same tree is not enough: a build may stamp the commit."""
        changes = self._changes(a, b) if ignored else None
        return changes is not None and changes <= ignored

    def _kinds_changed(self, a: str, b: str) -> set[tuple[object, ...]] | None:
        """The changed files' folders and suffixes, with the build settings. None if only a build can tell."""
        git = self._project.git
        listed = git("diff-tree", "-r", "-z", "--name-only", "--no-renames", a, b)
        paths = [PurePosixPath(path) for path in listed.split("\0") if path]
        if (
            any(p.parts[0] in ("doc", "docs") and p.suffix not in _PROSE_SUFFIXES for p in paths)
            or self._is_named(a, paths)
            or git("tag", "--merged", a) != git("tag", "--merged", b)  # a tag can set the version
        ):
            return None
        settings = self._settings(a)
        return {(settings,), *((settings, path.parent, path.suffix) for path in paths)}

    def _is_named(self, commit: str, paths: Sequence[PurePosixPath]) -> bool:
        """Whether anything but prose names one of these files, its folder or its suffix, as if to read it."""
        names = {name for path in paths for name in (path.name, f"*{path.suffix or path.name}")}
        names |= {f"{path.parts[0]}{end}" for path in paths if len(path.parts) > 1 for end in "/\"'"}
        if not names:
            return False
        source = self.source(commit)
        assert source
        if re.search(r"(?m)^(120000|160000) ", self._project.git("ls-tree", "-r", "--full-tree", commit)):
            return True  # git grep looks into neither a link nor a submodule
        searched = [f":(literal){entry.partition(chr(9))[2]}" for entry in source.entries]
        search = ("grep", "-h", "-I", "-i", "-F", "-f", "-", commit, "--", *searched, ":!.gitignore")
        lines = self._project.git(*search, stdin="\n".join(names), statuses=(0, 1)).splitlines()
        return not all(map(_ONLY_METADATA.fullmatch, lines))

    def _build_settings(self, commit: str) -> tuple[str, ...]:
        """The files at the top of the repository and of the project, such as pyproject.toml."""
        source, subdir = self.source(commit), self._project.conf.repo_subdir
        assert source
        entries = [*source.entries, *(_entries(self._project, commit, f"{subdir}/") if subdir else ())]
        return tuple(entry for entry in entries if entry.split()[1] == "blob")


def _sees_only_the_install(project: Project) -> bool:
    """False if the benchmarks may learn which commit this is, or reach its checkout."""
    conf, environments = project.conf, Path(project.conf.env_dir).resolve()
    suite = (
        p for p in Path(conf.benchmark_dir).resolve().rglob("*.py") if not p.is_relative_to(environments)
    )
    texts = [
        repr([conf.matrix, conf.include]).encode(),
        *(path.read_bytes() for path in suite if path.exists()),
    ]
    return "ASV_PYTHONPATH" not in os.environ and not any(map(_OUTSIDE_THE_INSTALL.search, texts))


def _is_prose(name: str) -> bool:
    return name in _PROSE_FOLDERS or bool(_PROSE_AT_TOP.fullmatch(name))


def _entries(project: Project, commit: str, *paths: str) -> list[str]:
    """A folder's entry stands for all that is in it, and a submodule's for its commit."""
    listed = project.git("ls-tree", "-z", "--full-tree", "--end-of-options", commit, *paths)
    return [entry for entry in listed.split("\0") if entry]


def _measured_paths(project: Project, newest: str) -> list[str]:
    paths = getattr(project.conf, "measured_paths", [])
    if not isinstance(paths, list) or not all(isinstance(path, str) and path for path in paths):
        raise TachographError('measured_paths takes a list of paths, such as ["src", "pyproject.toml"]')
    if paths and project.repo.dvcs != "git":
        raise TachographError("measured_paths needs a git repository")
    for path in paths:
        if not _entries(project, newest, path) and not any(_entries(project, t, path) for t in tips(project)):
            raise TachographError(
                f"measured_paths names {path!r}, which git does not track: "
                "give files and folders from the top of the repository, without wildcards"
            )
    return paths
