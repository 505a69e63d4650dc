"""Choose and create the environments that a configuration asks for, or say which flag gets past it."""

import copy
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from asv import environment
from asv.util import ProcessError, UserError
from packaging.utils import canonicalize_name

from tachograph.asv_compat import hooks
from tachograph.asv_compat.project import work_folder
from tachograph.errors import TachographError

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
FLAGS = (
    f"Use -E virtualenv:{THIS_PYTHON} for another tool or Python, --pin NAME=VERSION (or NAME= for the "
    "newest) to replace a pin, or, when comparing commits, -E existing to build against the packages of "
    "the current environment."
)


def select(conf: Any, specs: Sequence[str] = (), pins: Sequence[str] = ()) -> list[Any]:
    """asv environments for each `-E TYPE:PYTHON`, or for the whole matrix when there is none."""
    conf = _with_pins(conf, pins)
    # Apart from asv's own, into which it installs one commit and whatever that commit requires.
    conf.env_dir = str(work_folder(conf) / "environments")
    chosen = {}
    for spec in specs or [""]:
        kind, _, python = spec.partition(":")
        for env in _environments(conf, kind or conf.environment_type or "virtualenv", python):
            chosen[env.name] = env
    return list(chosen.values())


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
    if not {"req", "env", "env_nobuild"} & set(conf.matrix):
        conf.matrix = {"req": conf.matrix}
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


def _parse_pins(pins: Sequence[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for pin in pins:
        found = re.fullmatch(r"\s*((?:pip\+)?[\w.-]+)\s*(?:==?\s*([\w.+!*-]*))?\s*", pin)
        if not found:
            raise TachographError(
                f"--pin takes NAME=VERSION with an exact version, or NAME= for the newest; got {pin!r}"
            )
        if _package(found[1]) in map(_package, versions):
            raise TachographError(f"--pin names {found[1]} twice, but both commits get the same version")
        versions[found[1]] = found[2] or ""
    return versions


def _package(key: str) -> str:
    return canonicalize_name(key.removeprefix("pip+"))
