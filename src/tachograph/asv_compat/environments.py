"""Choose and create the environments that a configuration asks for, or say which flag gets past it."""

import copy
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from asv import environment
from asv.util import ProcessError, UserError
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name

from tachograph.asv_compat import hooks
from tachograph.asv_compat.project import work_folder
from tachograph.errors import TachographError

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_SECTIONS = ("req", "env", "env_nobuild")
FLAGS = (
    f"Use -E virtualenv:{THIS_PYTHON} for another tool or Python, --pin NAME=VERSION (or NAME= for the "
    "newest) to replace a pin, or, when comparing commits, -E existing to build against the packages of "
    "the current environment."
)


def select(
    conf: Any, specs: Sequence[str] = (), pins: Sequence[str] = (), side_pins: Sequence[str] = ()
) -> list[Any]:
    """asv environments for each `-E TYPE:PYTHON`, or for the whole matrix when there is none."""
    conf = _with_pins(_with_pins(conf, pins), side_pins)
    # Apart from asv's own, into which it installs one commit and whatever that commit requires.
    conf.env_dir = str(work_folder(conf) / "environments")
    chosen = {}
    for spec in specs or [""]:
        kind, _, python = spec.partition(":")
        for env in _environments(conf, kind or conf.environment_type or "virtualenv", python):
            chosen[env.name] = env
    return list(chosen.values())


def with_python(specs: Sequence[str], python: str | None) -> Sequence[str]:
    """`python` is a version, or else `same` or a path, for an existing environment."""
    if python is None:
        return specs
    if python == "same" or "/" in python:
        return [f"existing:{python}"]
    kinds = dict.fromkeys(spec.partition(":")[0] for spec in specs or [""])
    return [f"{'' if kind == 'existing' else kind}:{python}" for kind in kinds]


def with_own_matrix(conf: Any, own: Any, other: Any) -> Any:
    """`conf`, with the entries of `own` wherever that differs from `other`."""
    conf = _with_pins(conf, ())
    for key in ("pythons", "include", "exclude"):
        if getattr(own, key) != getattr(other, key):
            setattr(conf, key, getattr(own, key))
    for section in _SECTIONS:
        ours, theirs = (_sections(side.matrix).get(section, {}) for side in (own, other))
        for name in (name for name in {**ours, **theirs} if ours.get(name, ()) != theirs.get(name, ())):
            entries = conf.matrix.setdefault(section, {})
            entries[name] = ours.get(name)
            if name not in ours:
                del entries[name]
    return conf


def with_versions(conf: Any, env: Any, versions: Mapping[str, str | None]) -> Any:
    """An environment like `env` in `conf.env_dir`, with these packages' versions. None leaves one out."""
    keys = {_package(key): key for key in env.requirements}
    requirements = {key: pin for key, pin in env.requirements.items() if _package(key) not in versions}
    requirements |= {keys.get(name, f"pip+{name}"): version for name, version in versions.items() if version}
    return _construct(conf, env.tool_name, env.python, requirements, hooks.tagged_variables(env))


def pins_of(env: Any) -> dict[str, str]:
    return {_package(key): version or "unpinned" for key, version in env.requirements.items()}


def unmet(pins: Sequence[str], installed: Mapping[str, str]) -> dict[str, str]:
    """The pinned version of each package that is installed in another."""
    wanted = {_package(key): version for key, version in _parse_pins(pins).items() if version}
    return {
        name: version
        for name, version in wanted.items()
        # conda reads 1.26 as 1.26.*
        if name in installed
        and not f"{installed[name]}.".startswith(f"{version}.")
        and not Specifier(f"=={version}").contains(installed[name], prereleases=True)
    }


def create(env: Any) -> None:
    try:
        env.create()
    except (ProcessError, OSError, RuntimeError, UserError) as error:
        raise TachographError(f"cannot create the environment {env.name}: {error}\n{FLAGS}") from None


def python_version(env: Any) -> str:
    """Such as "3.12". For an existing environment, asv's `python` is a path."""
    if env.can_install_project():
        return env.python
    code = "import sys; print(*sys.version_info[:2], sep='.')"
    return subprocess.run([hooks.interpreter(env), "-c", code], capture_output=True, text=True).stdout.strip()


def _environments(conf: Any, kind: str, python: str) -> list[Any]:
    conf = copy.copy(conf)
    conf.environment_type = kind
    if kind == "existing":
        return [_construct(conf, kind, python or "same", {}, _first_variables(conf))]
    if python:
        conf.pythons, conf.include = [python], []
    rows = environment.iter_matrix(kind, conf.pythons, conf, explicit_selection=bool(python))
    found = [_construct(conf, kind, *hooks.split_matrix_row(row)) for row in rows]
    if not found:
        raise TachographError(f"the configuration's `exclude` leaves no {kind} environment. {FLAGS}")
    return found


def _first_variables(conf: Any) -> dict[Any, str]:
    """The matrix's variables, such as thread counts, which asv drops for an existing environment."""
    rows = environment.iter_matrix("existing", [THIS_PYTHON], conf, explicit_selection=True)
    return hooks.split_matrix_row(next(rows))[2]


def _construct(conf: Any, kind: str, python: str, requirements: dict[str, str], variables: Any) -> Any:
    # asv installs the newest asv_runner unless told. This key is not part of the environment's name.
    if not any("asv-runner" in canonicalize_name(name) for name in requirements):
        requirements["pip+asv_runner"] = metadata.version("asv_runner")
    try:
        env = environment.get_environment_class_by_name(kind)(conf, python, requirements, variables)
        hooks.use_interpreter(env, _working_python)
    except (environment.EnvironmentUnavailable, OSError) as error:
        cause = str(error).partition(" Allowed values")[0].rstrip(". ") or "it does not run"
        raise TachographError(
            f"{kind} with Python {python} is not available here: {cause}.\n{FLAGS}"
        ) from None
    return env


def _working_python(version: str, candidate: str) -> str:
    """pyenv's shim runs only for a selected version, though the others are installed beside it."""
    installed = Path(candidate).parent.parent.glob(f"versions/{version}*/bin/python{version}")
    for python in (candidate, *map(str, sorted(installed, reverse=True))):
        if subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return python
    raise OSError(f"{candidate} does not run")


def _with_pins(conf: Any, pins: Sequence[str]) -> Any:
    conf = copy.deepcopy(conf)
    conf.matrix = _sections(conf.matrix)
    for name, version in _parse_pins(pins).items():
        for row in (conf.matrix, *conf.include):
            requirements = row.get("req", row)
            for key in [k for k in requirements if _package(k) == _package(name)]:
                del requirements[key]
                requirements[key] = version
        matrix = conf.matrix.setdefault("req", {})
        if _package(name) not in map(_package, matrix):
            matrix[name] = version
    return conf


def _sections(matrix: dict[str, Any]) -> dict[str, Any]:
    """In asv's older form, the matrix holds only requirements."""
    return matrix if matrix.keys() & _SECTIONS else {"req": matrix}


def _parse_pins(pins: Sequence[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for pin in pins:
        found = re.fullmatch(r"\s*((?:pip\+)?[\w.-]+)\s*(?:==?\s*([\w.+!*-]*))?\s*", pin)
        if not found:
            raise TachographError(
                f"--pin takes NAME=VERSION with an exact version, or NAME= for the newest; got {pin!r}"
            )
        if _package(found[1]) in map(_package, versions):
            raise TachographError(
                f"{found[1]} is pinned twice. To compare two versions, give `continuous` one as --base-pin "
                "and the other as --head-pin."
            )
        versions[found[1]] = found[2] or ""
    return versions


def _package(key: str) -> str:
    return canonicalize_name(key.removeprefix("pip+"))
