"""Open an asv project: its configuration and its repository."""

import contextlib
import logging
import os
import re
import subprocess
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.config import Config
from asv.console import log
from asv.plugin_manager import plugin_manager
from asv.repo import NoSuchNameError, get_repo
from asv.util import ProcessError, UserError

from tachograph.asv_compat import hooks
from tachograph.asv_compat.pytest_suite import PytestSuite
from tachograph.errors import TachographError
from tachograph.files import locked

# asv's defaults fail for a project with dependencies, and reinstall them over the matrix's pins.
DEFAULT_BUILD = ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]
DEFAULT_INSTALL = ["in-dir={env_dir} python -m pip install --no-deps --no-index {wheel_file}"]
_MOST_CONFIG_BYTES = 2**20


@dataclass
class Project:
    conf: Any
    repo: Any
    config: Path | None = None  # the file that `conf` was read from

    @property
    def checkout(self) -> Path:
        return hooks.checkout(self.conf)

    @property
    def work_folder(self) -> Path:
        return work_folder(self.conf)

    @property
    def is_mirror(self) -> bool:
        """Whether `checkout` is only asv's bare copy of a remote repository."""
        return not Path(self.conf.repo).is_dir()

    @property
    def pytest(self) -> PytestSuite | None:
        """None where the benchmarks are asv's."""
        return PytestSuite.of(self.conf)

    def check_suite(self) -> None:
        if not self.pytest:
            Benchmarks.check_tree(self.conf.benchmark_dir)
        elif not Path(self.conf.benchmark_dir).is_dir():
            raise TachographError(f"benchmark_dir is {self.conf.benchmark_dir!r}, which is not a folder")

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Two runs or comparisons would disturb each other's timings, builds and results."""
        with locked(
            self.work_folder / "lock", f"the other run or comparison that is using {self.work_folder}"
        ):
            yield

    def git(
        self, *arguments: str, stdin: str = "", statuses: Container[int] = (0,), **environment: str
    ) -> str:
        done = subprocess.run(
            ["git", "-C", str(self.checkout), *arguments],
            env={**os.environ, **environment},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
        if done.returncode not in statuses:
            raise TachographError(f"git {arguments[0]} failed: {done.stderr.strip()}")
        return done.stdout.strip()

    def commit(self, name: str) -> str:
        """The full hash of a commit, branch or tag."""
        for spelling in () if name.startswith("-") else (name, f"origin/{name}"):
            with contextlib.suppress(NoSuchNameError, ProcessError):
                return self.repo.get_hash_from_name(spelling)
            if "HEAD" in name:
                break
        if self.repo.dvcs == "git" and self.git("rev-parse", "--is-shallow-repository") == "true":
            raise TachographError(
                f"commit {name!r} is not in this shallow clone. Run `git fetch --unshallow`, "
                "or give actions/checkout `fetch-depth: 0`."
            )
        raise TachographError(
            f"unknown commit {name!r} in {self.checkout}. Check the spelling, or run `git fetch`."
        )


def work_folder(conf: Any) -> Path:
    return Path(conf.env_dir, "tachograph").resolve()


@contextlib.contextmanager
def open_project(
    config: Path | None, repository_needed: bool = True, prefer_checkout: bool = False
) -> Iterator[Project]:
    """Work in the configuration's folder, as asv does, with asv's errors turned into ours.

    With `prefer_checkout`, a `repo` that is a URL gives way to the clone of it that holds the configuration.
    """
    path = _find_config(config).resolve()
    log.enable(False)
    for library in ("virtualenv", "python_discovery", "filelock"):  # asv prints every logger's messages
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        with contextlib.chdir(path.parent):
            conf = _load_config(path)
            try:
                if prefer_checkout:
                    conf.repo = _clone_around(conf) or conf.repo
                repo = get_repo(conf)
                repo.pull()
            except (UserError, ProcessError):
                if repository_needed:
                    raise
                log.warning(f"Going on without the repository {conf.repo}")
                repo = None
            log.flush()
            project = Project(conf, repo, path)
            if repo and repo.dvcs == "git" and conf.branches == [None]:
                conf.branches = [_unnamed_branch(project)]
            yield project
    except (UserError, ProcessError) as error:
        raise TachographError(str(error)) from None
    finally:
        log.flush()


def _unnamed_branch(project: Project) -> str:
    """asv takes the name that `git init` would give, which a clone need not have."""
    names = project.repo.get_branch_name(), "main", "master"
    found = (n for n in names if project.git("branch", "--all", "--list", n, f"origin/{n}"))
    return next(found, names[0])


def _clone_around(conf: Any) -> str | None:
    """The repository around the current folder, if it has the history of the one at the URL `conf.repo`."""

    def git(*arguments: str, stdin: str = "") -> list[str]:
        done = subprocess.run(["git", *arguments], input=stdin, capture_output=True, text=True)
        return [] if done.returncode else done.stdout.splitlines()

    def address(url: str) -> str:
        return re.sub(r"^(\w+://)?([^/@]+@)?|(\.git)?/*$", "", url).replace(":", "/").lower()

    if Path(conf.repo).is_dir() or not (top := git("rev-parse", "--show-toplevel")):
        return None
    if any(address(url) == address(conf.repo) for line in git("remote", "-v") for url in line.split()[1:2]):
        return top[0]
    get_repo(conf).pull()  # a fork has another address
    commits = "".join(f"{commit}\n" for commit in git("rev-list", "HEAD"))
    known = git("-C", conf.project, "cat-file", "--batch-check=%(objecttype)", stdin=commits)
    return top[0] if "commit" in known else None


def _find_config(config: Path | None) -> Path:
    if config is not None:
        return config
    found = configs_below(Path())
    if len(found) > 1:
        raise TachographError(f"found {' and '.join(map(str, found))}: choose one with --config")
    if not found:
        raise TachographError(
            "no asv.conf.json in this folder or two levels below: name it with --config, or write one with "
            "`tachograph init`"
        )
    return found[0]


def configs_below(top: Path) -> list[Path]:
    """Those at the first of three levels that has any."""
    for folder in (".", "*", "*/*"):
        found = sorted(p for suffix in ("json", "jsonc") for p in top.glob(f"{folder}/asv.conf.{suffix}"))
        if found := [p for p in found if not any(part.startswith(".") for part in p.relative_to(top).parts)]:
            return found
    return []


def _load_config(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > _MOST_CONFIG_BYTES:
        raise TachographError(f"{path} is larger than the limit of 1 MiB for a configuration")
    try:
        conf = Config.load(str(path))
    except (RecursionError, TypeError, ValueError) as error:  # json5 names the line as <string>:LINE
        raise TachographError(f"{path}: {str(error).replace('<string>:', 'line ')}") from None
    if conf.build_command is None:
        conf.build_command = DEFAULT_BUILD
    if conf.install_command is None:
        conf.install_command = DEFAULT_INSTALL
    conf.env_dir = os.environ.get("TACHOGRAPH_ENV_DIR") or conf.env_dir
    hooks.install()
    for plugin in conf.plugins:
        try:
            plugin_manager.import_plugin(plugin)
        except ImportError as error:
            raise TachographError(f"{path}: cannot load the plugin {plugin}: {error}") from None
    return conf
