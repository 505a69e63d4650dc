"""Keep commits installed side by side, over one copy of what they share.

    shared/        links to the asv environment's packages, less the project
    requires/KEY/  over shared/: what a list of the project's requirements adds to it
    builds/KEY/    over one of those: a commit
    tools/KEY/     by itself: what a list of build requirements installs

Every KEY has the same length, so that no commit gets longer paths, and with them another memory layout.
A layer is complete once it has its stamp, so a killed build is simply made again.
"""

import contextlib
import functools
import hashlib
import json
import logging
import shutil
import signal
import subprocess
import sys
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import asv_runner
from asv.console import log
from asv.util import ProcessError, UserError
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tachograph.asv_compat import environments, hooks
from tachograph.asv_compat.project import DEFAULT_BUILD, DEFAULT_INSTALL, Project
from tachograph.builds import compiler_cache, layers, quick
from tachograph.errors import TachographError
from tachograph.files import replacing_file

STAMP = "tachograph.json"
_FEWEST_KEPT, _MOST_KEPT, _KEPT_BYTES = 4, 64, 4 * 2**30


class BuildFailed(TachographError):
    """The commit does not build. The cause lies with it, or with the configuration."""


@dataclass(frozen=True)
class Build:
    """One installed commit."""

    commit: str
    layers: tuple[Path, ...]  # its own first
    variables: dict[str, str]
    packages: dict[str, str]  # every distribution's version, by name
    dependencies: dict[str, str]  # the same, less the project's own

    @property
    def prefix(self) -> Path:
        return self.layers[0]

    @property
    def checkout(self) -> Path:
        return self.prefix / "project"

    @property
    def work_folder(self) -> Path:
        """The project's, which holds the builds of every environment."""
        return self.layers[-1].parents[1]

    @property
    def environments(self) -> Path:
        """The configuration's `env_dir`."""
        return self.work_folder.parent

    def modules_above(self, layer: Path) -> set[str]:
        """The top-level names that the layers above the given one provide."""
        folders = map(layers.packages, self.layers[: self.layers.index(layer)])
        return {entry.name.partition(".")[0] for folder in folders for entry in folder.iterdir()}


def is_recompiled(base: Build, head: Build) -> bool:
    """Whether the two hold different extension modules."""

    def extensions(build: Build) -> dict[Path, int]:
        folder = layers.packages(build.prefix)
        return {path.relative_to(folder): zlib.crc32(path.read_bytes()) for path in folder.rglob("*.so")}

    return extensions(base) != extensions(head)


def common_layer(builds: Sequence[Build]) -> Path:
    """The highest layer that lies under all of them."""
    return next(layer for layer in builds[0].layers[1:] if all(layer in build.layers for build in builds))


class Builder:
    """The builds in one environment. The caller holds the project's lock."""

    def __init__(self, project: Project, env: Any) -> None:
        self._project, self._env = project, env
        self._folder = project.work_folder / _key(env.dir_name)
        self._for_suite = project.pytest.requirements if project.pytest else ()
        self._asked_for: dict[bytes, set[str]] = {}
        self._run = uuid.uuid4().hex  # marks the layers whose packages were resolved now

    def ensure(self, commit: str) -> Build:
        """Raises BuildFailed."""
        conf, shared = self._project.conf, self._shared
        key = _key(commit, conf.build_command, conf.install_command, conf.repo_subdir, *self._for_suite)
        prefix = self._folder / "builds" / key
        layer = hooks.Layer(conf, self._env, prefix)
        if not (prefix / STAMP).exists():
            self._build(layer, prefix, commit)
        (prefix / STAMP).touch()
        self._forget_old_builds()
        below = self._with_requirements(_stamp(prefix)["requirements"])
        stack = tuple(dict.fromkeys([prefix, below, shared]))
        found = layers.distributions([*map(layers.packages, stack), shared / "links"])
        packages = {name: found[name].version for name in sorted(found)}
        own = {*_stamp(prefix)["project"], canonicalize_name(conf.project)}
        variables = {**layer.variables(commit), "NUMBA_CACHE_DIR": str(prefix / "numba-cache")}
        return Build(commit, stack, variables, packages, {k: v for k, v in packages.items() if k not in own})

    def ensure_pair(self, base: str, head: str) -> tuple[Build, Build]:
        """Their dependencies differ only as the commits' requirements do, not by when they were resolved."""
        pair = self.ensure(base), self.ensure(head)
        runs = {layer: _stamp(layer)["run"] for build in pair for layer in build.layers[:-1]}
        resolved = {layer: run for layer, run in runs.items() if run}
        if pair[0].dependencies == pair[1].dependencies or len(set(resolved.values())) < 2:
            return pair
        for layer in (layer for layer, run in resolved.items() if run != self._run):
            (layer / STAMP).unlink()
        return self.ensure(base), self.ensure(head)

    @functools.cached_property
    def _python(self) -> str:
        with _quiet_asv():
            environments.create(self._env)
        return hooks.interpreter(self._env)

    @functools.cached_property
    def _shared(self) -> Path:
        """Every layer is made again if the environment's packages have changed."""
        conf, shared = self._project.conf, self._folder / "shared"
        sources = [conf.project, str(self._project.checkout), str(Path(conf.env_dir).resolve())]
        command = [self._python, "-I", hooks.LAUNCHER, "sites", *sources]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise TachographError(f"{self._python} must be Python 3.8 or later:\n{done.stderr}")
        prefix, entries = json.loads(done.stdout.splitlines()[-1])
        entries = {folder: [n for n in names if n != "__pycache__"] for folder, names in entries.items()}
        contents = _key(self._python, entries, asv_runner.__file__, str(shared))
        if (shared / STAMP).exists() and _stamp(shared)["contents"] == contents:
            return shared

        shutil.rmtree(self._folder, ignore_errors=True)
        # Our asv_runner comes first: the worker uses its private names, and an environment may lack it.
        targets = {"asv_runner": Path(asv_runner.__file__).parent}
        for folder, names in entries.items():
            targets = {name: Path(folder, name) for name in names if "_virtualenv." not in name} | targets
        layers.create(self._python, shared, with_pip="pip" not in targets)
        (shared / "links").mkdir()
        for name, target in targets.items():
            (shared / "links" / name).symlink_to(target)
        layers.lay_over(shared, shared / "links")
        layers.offer_files(Path(prefix), shared)
        _write_stamp(shared, contents=contents)
        return shared

    def _build(self, layer: hooks.Layer, prefix: Path, commit: str) -> None:
        self._new_layer(prefix)
        requirements: list[str] = []
        built: dict[str, Path] = {}

        def before_install(wheels: list[Path]) -> bool:
            built.update((name, wheel) for wheel in wheels for name in layers.distributions([wheel]))
            requirements.extend([*self._requirements(wheels), *self._for_suite])
            below = self._with_requirements(requirements)
            layers.lay_over(prefix, layers.packages(below))
            layer.programs = below / "bin"
            return self._installs_by_default and quick.install(wheels, prefix)

        if self._project.conf.build_command == DEFAULT_BUILD:
            layer.before_build(
                functools.partial(quick.build, layer, tools_for=self._with_tools, asked_for=self._asked_for)
            )
        layer.before_install(before_install)
        layer.compiling = functools.partial(
            compiler_cache.variables, self._project.work_folder / "ccache", prefix
        )
        try:
            with _quiet_asv():
                layer.install_project(self._project.conf, self._project.repo, commit)
                # pip leaves a wheel out if a layer below has the same name and version.
                for name in built.keys() - layers.distributions([layers.packages(prefix)]).keys():
                    if name in layers.distributions(self._folders_below(requirements)):
                        layer.run_executable("pip", ["install", "--no-deps", "-I", str(built[name])])
        except (ProcessError, OSError, UserError, BuildFailed) as error:
            if getattr(error, "retcode", 0) in (-signal.SIGTERM, -signal.SIGKILL):  # no fault of the commit's
                raise TachographError(f"the build of {commit[:8]} was killed") from None
            raise BuildFailed(
                f"commit {commit[:8]} failed to build: {error}\nIts output is above. Fix the commit, or "
                f"build_command or install_command in the configuration. {environments.FLAGS}"
            ) from None
        layers.offer_files(self._with_requirements(requirements), prefix)
        own = layers.distributions([layers.packages(prefix)])
        project = [name for name, dist in own.items() if name in built or dist.read_text("direct_url.json")]
        run = self._run if own.keys() - project else None
        _write_stamp(prefix, requirements=requirements, project=project, run=run, bytes=layers.size(prefix))

    def _requirements(self, wheels: Sequence[Path]) -> list[str]:
        """What to install under the commit. A project's own install command decides on what is there."""
        if not self._installs_by_default and _installs_alone(self._project.conf.install_command):
            return []
        present = layers.distributions(self._folders_below([]))
        lines = [line for dist in layers.distributions(wheels).values() for line in dist.requires or ()]
        return sorted(
            line
            for line in set(lines)
            if "extra" not in line.partition(";")[2]
            and (self._installs_by_default or canonicalize_name(Requirement(line).name) not in present)
        )

    @property
    def _installs_by_default(self) -> bool:
        return self._project.conf.install_command == DEFAULT_INSTALL

    def _with_requirements(self, requirements: Sequence[str]) -> Path:
        """Commits with the same requirements share this layer, and so the same versions."""
        if not requirements:
            return self._shared
        prefix = self._folder / "requires" / _key(requirements)
        if not (prefix / STAMP).exists() or _stamp(prefix)["failed_in"] not in (None, self._run):
            self._new_layer(prefix)
            failed_in = None
            layer = hooks.Layer(self._project.conf, self._env, prefix)
            try:
                with _quiet_asv():
                    layer.install(requirements, show_error=self._installs_by_default)
            except ProcessError as error:
                if self._installs_by_default or error.retcode < 0:
                    raise BuildFailed(f"pip cannot install {', '.join(requirements)}") from None
                failed_in = self._run  # the project's own command may do without, or will say why not
            layers.offer_files(self._shared, prefix)
            _write_stamp(prefix, run=self._run, failed_in=failed_in)
        return prefix

    def _with_tools(self, requirements: Sequence[str]) -> Path:
        """Commits that ask for the same build tools get the same versions, and so comparable extensions."""
        prefix = self._folder / "tools" / _key(requirements)
        if not (prefix / STAMP).exists():
            self._new_layer(prefix)
            if requirements:
                layer = hooks.Layer(self._project.conf, self._env, prefix)
                layer.install(["--ignore-installed", *requirements], show_error=False)
            layers.isolate(prefix)
            _write_stamp(prefix)
        return prefix

    def _folders_below(self, requirements: Sequence[str]) -> list[Path]:
        stack = self._with_requirements(requirements), self._shared
        return [*map(layers.packages, stack), self._shared / "links"]

    def _new_layer(self, prefix: Path) -> None:
        shutil.rmtree(prefix, ignore_errors=True)
        layers.create(self._python, prefix)
        layers.lay_over(prefix, layers.packages(self._shared))

    def _forget_old_builds(self) -> None:
        builds = list((self._folder / "builds").iterdir())
        whole = [build for build in builds if (build / STAMP).exists()]
        kept: list[Path] = []
        total = 0
        for build in sorted(whole, key=lambda build: -(build / STAMP).stat().st_mtime_ns)[:_MOST_KEPT]:
            total += _stamp(build)["bytes"]
            if len(kept) < _FEWEST_KEPT or total <= _KEPT_BYTES:
                kept.append(build)
        used = {_key(_stamp(build)["requirements"]) for build in kept}
        unused = [layer for layer in self._folder.glob("requires/*") if layer.name not in used]
        for layer in (*(set(builds) - set(kept)), *unused):
            (layer / STAMP).unlink(missing_ok=True)
            shutil.rmtree(layer, ignore_errors=True)


def _installs_alone(commands: str | Sequence[str]) -> bool:
    """Whether the commands install the project's wheel without its requirements."""
    own = [line for line in ([commands] if isinstance(commands, str) else commands) if "{wheel_file}" in line]
    return bool(own) and all("--no-deps" in line.split() for line in own)


def _stamp(layer: Path) -> dict[str, Any]:
    return json.loads((layer / STAMP).read_text())


def _write_stamp(layer: Path, **facts: object) -> None:
    with replacing_file(layer / STAMP) as staged:
        staged.write_text(json.dumps(facts))


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


@contextlib.contextmanager
def _quiet_asv() -> Iterator[None]:
    """Only asv's errors, which hold a failed build's output, and not among the results."""
    with log.set_level(logging.WARNING), contextlib.redirect_stdout(sys.stderr):
        try:
            yield
        finally:
            log.flush()
