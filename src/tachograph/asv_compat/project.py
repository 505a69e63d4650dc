"""Open an asv project: its configuration and its repository."""

import contextlib
import logging
import os
import subprocess
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.config import Config
from asv.console import log
from asv.plugin_manager import plugin_manager
from asv.repo import NoSuchNameError, get_repo
from asv.util import ProcessError, UserError

from tachograph.asv_compat import hooks
from tachograph.errors import TachographError
from tachograph.files import locked

# asv's defaults fail for a project with dependencies, and reinstall them over the matrix's pins.
_DEFAULT_BUILD = ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]
_DEFAULT_INSTALL = [
    "in-dir={env_dir} python -m pip install --no-deps --force-reinstall {wheel_file}",
    "in-dir={env_dir} python -m pip install {wheel_file}",
]
_MOST_CONFIG_BYTES = 2**20


@dataclass
class Project:
    conf: Any
    repo: Any

    @property
    def checkout(self) -> Path:
        return hooks.checkout(self.conf)

    @property
    def work_folder(self) -> Path:
        return Path(self.conf.env_dir, "tachograph").resolve()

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
        with contextlib.suppress(NoSuchNameError, ProcessError):
            if not name.startswith("-"):
                return self.repo.get_hash_from_name(name)
        if self.repo.dvcs == "git" and self.git("rev-parse", "--is-shallow-repository") == "true":
            raise TachographError(
                f"commit {name!r} is not in this shallow clone. Run `git fetch --unshallow`, "
                "or give actions/checkout `fetch-depth: 0`."
            )
        raise TachographError(
            f"unknown commit {name!r} in {self.checkout}. Check the spelling, or run `git fetch`; "
            "a branch that was never checked out is named origin/BRANCH."
        )


@contextlib.contextmanager
def open_project(config: Path | None, repository_needed: bool = True) -> Iterator[Project]:
    """Work in the configuration's folder, as asv does, with asv's errors turned into ours."""
    path = _find_config(config).resolve()
    log.enable(False)
    for library in ("virtualenv", "python_discovery", "filelock"):  # asv prints every logger's messages
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        with contextlib.chdir(path.parent):
            conf = _load_config(path)
            try:
                repo = get_repo(conf)
                repo.pull()
            except (UserError, ProcessError):
                if repository_needed:
                    raise
                log.warning(f"Going on without the repository {conf.repo}")
                repo = None
            log.flush()
            yield Project(conf, repo)
    except (UserError, ProcessError) as error:
        raise TachographError(str(error)) from None
    finally:
        log.flush()


def _find_config(config: Path | None) -> Path:
    if config is not None:
        return config
    for folder in (".", "*", "*/*"):
        found = sorted(p for suffix in ("json", "jsonc") for p in Path().glob(f"{folder}/asv.conf.{suffix}"))
        found = [path for path in found if not any(part.startswith(".") for part in path.parts)]
        if len(found) == 1:
            return found[0]
        if found:
            raise TachographError(f"found {' and '.join(map(str, found))}: choose one with --config")
    raise TachographError("no asv.conf.json in this folder or two levels below: name it with --config")


def _load_config(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > _MOST_CONFIG_BYTES:
        raise TachographError(f"{path} is larger than the limit of 1 MiB for a configuration")
    try:
        conf = Config.load(str(path))
    except (RecursionError, TypeError, ValueError) as error:  # json5 names the line as <string>:LINE
        raise TachographError(f"{path}: {str(error).replace('<string>:', 'line ')}") from None
    if conf.build_command is None:
        conf.build_command = _DEFAULT_BUILD
    if conf.install_command is None:
        conf.install_command = _DEFAULT_INSTALL
    hooks.install()
    for plugin in conf.plugins:
        try:
            plugin_manager.import_plugin(plugin)
        except ImportError as error:
            raise TachographError(f"{path}: cannot load the plugin {plugin}: {error}") from None
    return conf
