"""Keep both commits installed side by side, over one copy of their dependencies.

    shared/       a virtual environment with links to the asv environment's packages, less the project
    builds/KEY/   a virtual environment per commit, which sees shared/ through a .pth file

Every KEY has the same length, so that no commit gets longer paths, and with them another memory layout.
"""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import asv_runner
from asv.util import ProcessError
from packaging.requirements import Requirement

from tachograph.asv_compat import environments, hooks
from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError

_KEPT_BUILDS = 8


@dataclass(frozen=True)
class Build:
    """One installed commit."""

    commit: str
    prefix: Path
    variables: dict[str, str]
    root_python: Path  # the interpreter of shared/, which is the same for both commits

    def has_own(self, *prefixes: str) -> bool:
        """Whether the commit installed a package with such a name, in place of the shared one."""
        return any(entry.name.lower().startswith(prefixes) for entry in _packages(self.prefix).iterdir())


def build_both(project: Project, env: Any, commits: tuple[str, str]) -> list[Build]:
    environments.create(env)
    shared = _share(project, env)
    built = [_build(project, env, shared, commit) for commit in commits]
    by_age = sorted((shared.parent / "builds").iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    for old in by_age[_KEPT_BUILDS:]:
        shutil.rmtree(old)
    return built


def _share(project: Project, env: Any) -> Path:
    """Make shared/, starting again if the environment's packages have changed."""
    python = hooks.interpreter(env)
    sources = [project.conf.project, str(project.checkout), str(Path(project.conf.env_dir).resolve())]
    entries = json.loads(_run(python, "-I", hooks.LAUNCHER, "sites", *sources))
    shared = project.work_folder / _key(env.dir_name) / "shared"
    stamp, contents = shared / "contents", _key(python, entries, asv_runner.__file__)
    if stamp.exists() and stamp.read_text() == contents:
        return shared

    shutil.rmtree(shared.parent, ignore_errors=True)
    packages = _virtualenv(python, shared, "--no-seed")
    links = shared / "links"
    links.mkdir()
    # Our asv_runner comes first: the worker uses its private names, and an existing environment may lack it.
    targets = [Path(asv_runner.__file__).parent]
    targets += [Path(folder, name) for folder, names in entries.items() for name in names]
    for target in targets:
        if not (links / target.name).is_symlink() and not target.name.startswith(
            ("_virtualenv.", "__pycache__")
        ):
            (links / target.name).symlink_to(target)
    if not (links / "pip").exists():
        _virtualenv(python, shared)
    _add_site(packages, links)
    stamp.write_text(contents)
    return shared


def _build(project: Project, env: Any, shared: Path, commit: str) -> Build:
    conf = project.conf
    prefix = (
        shared.parent / "builds" / _key(commit, conf.build_command, conf.install_command, conf.repo_subdir)
    )
    layer = hooks.Layer(conf, env, prefix)
    if layer.installed_commit_hash != commit:
        shutil.rmtree(prefix, ignore_errors=True)
        _add_site(_virtualenv(hooks.interpreter(env), prefix, "--no-seed"), _packages(shared))
        pip = prefix / "bin" / "pip"  # the environment's own pip script would install into the environment
        pip.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
        pip.chmod(0o755)
        shutil.copy(pip, pip.with_name("pip3"))
        layer.before_install(lambda wheels: _share_dependencies(shared, wheels))
        try:
            layer.install_project(conf, project.repo, commit)
        except (ProcessError, OSError) as error:
            raise TachographError(
                f"commit {commit[:8]} failed to build: {error}\nIts output is above. Fix the commit, or "
                f"build_command or install_command in the configuration. {environments.FLAGS}"
            ) from None
    prefix.touch()
    variables = {**layer.variables, "NUMBA_CACHE_DIR": str(prefix / "numba-cache")}
    return Build(commit, prefix, variables, shared / "bin" / "python")


def _share_dependencies(shared: Path, wheels: list[Path]) -> None:
    """Install once what the project needs and the environment lacks, so that both commits use one copy.

    A commit that needs another version gets it from its own install command, in its own layer.
    """
    path = [str(_packages(shared)), str(shared / "links")]
    missing = []
    for distribution in metadata.distributions(path=list(map(str, wheels))):
        for line in distribution.requires or ():
            present = any(metadata.distributions(name=Requirement(line).name, path=path))
            if not present and "extra" not in line.partition(";")[2]:
                missing.append(line)
    if missing:  # on failure the install command meets the same problem, and reports it
        subprocess.run(
            [shared / "bin" / "python", "-I", "-m", "pip", "install", *missing], capture_output=True
        )


def _virtualenv(python: str, prefix: Path, *options: str) -> Path:
    import virtualenv

    virtualenv.cli_run(
        ["--python", python, "--no-periodic-update", *options, str(prefix)], setup_logging=False
    )
    return _packages(prefix)


def _packages(prefix: Path) -> Path:
    return next(prefix.glob("lib/*/site-packages"))


def _add_site(packages: Path, folder: Path) -> None:
    # .pth files are read in order of name, and what the layer's own files add must come first.
    (packages / "~tachograph.pth").write_text(f"import site; site.addsitedir({str(folder)!a})\n")


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise TachographError(
            f"{command[0]} cannot run the gate, which needs Python 3.8 or later:\n{done.stderr}"
        )
    return done.stdout.splitlines()[-1]
