"""Get on without a tool or a Python that the configuration asks for and the machine lacks."""

import os
import re
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from tachograph.asv_compat import environments
from tachograph.asv_compat.packaging_files import PackagingFiles
from tachograph.errors import TachographError

# On PyPI, a conda package's name may belong to something else, or to a stranger.
_SAME_ON_PYPI = {
    *(
        "asv-runner",
        "build",
        "cffi",
        "cython",
        "h5py",
        "matplotlib",
        "meson",
        "meson-python",
        "ninja",
        "numba",
    ),
    *("numpy", "pandas", "pip", "psutil", "pybind11", "pytest", "scikit-learn", "scipy", "setuptools"),
    *("setuptools-scm", "six", "threadpoolctl", "wheel"),
}


def apply(conf: Any, specs: Sequence[str]) -> list[str]:
    """Change `conf`, and say what was changed. Whatever `-E TYPE:PYTHON` names is left as it is."""
    named = [spec.partition(":") for spec in specs or [""]]
    notes = []
    if any(not kind for kind, _, _ in named) and not _is_installed(conf.environment_type):
        notes.append(_without_the_tool(conf))
    if any(
        (kind or conf.environment_type or "virtualenv") == "virtualenv" and not python
        for kind, _, python in named
    ):
        notes += _with_the_pythons_here(conf)
    return notes


def _is_installed(tool: str | None) -> bool:
    if tool == "conda":
        return "CONDA_EXE" in os.environ or bool(shutil.which("conda"))
    if tool == "rattler":
        return bool(find_spec("rattler"))
    return bool(shutil.which("uv")) if tool == "uv" else tool != "mamba"  # asv no longer has that type


def _without_the_tool(conf: Any) -> str:
    tool = conf.environment_type
    if tool != "uv" and (obstacle := _needs_conda(conf)):
        raise TachographError(f"{tool} is not available here, and {obstacle}.\n{environments.FLAGS}")
    conf.environment_type = "virtualenv"
    # The rules that chose the tool's environments now choose these.
    for key in ("include", "exclude"):
        rules = [
            rule
            for rule in getattr(conf, key)
            if re.match(f"(?:{rule.get('environment_type', tool)})$", tool)
        ]
        setattr(conf, key, [{k: v for k, v in rule.items() if k != "environment_type"} for rule in rules])
    return f"{tool} is not available here, so virtualenv was used, with packages from PyPI."


def _needs_conda(conf: Any) -> str:
    file = conf.conda_environment_file or "environment.yml"
    if file != "IGNORE" and Path(file).exists():
        return f"pip cannot install {file}"
    rows = (
        row.get("req", {} if row.keys() & {"env", "env_nobuild"} else row)
        for row in (conf.matrix, *conf.include)
    )
    names = {canonicalize_name(key) for row in rows for key in row if not key.startswith("pip+")}
    names -= {*_SAME_ON_PYPI, "python", "environment-type", "sys-platform"}
    if names:
        declared = PackagingFiles(Path(conf.repo, conf.repo_subdir)).requirement_sets().values()
        names -= {canonicalize_name(requirement.name) for own in declared for requirement in own}
    return f"PyPI may have other packages under the names {', '.join(sorted(names))}" if names else ""


def _with_the_pythons_here(conf: Any) -> list[str]:
    asked = list(dict.fromkeys([*conf.pythons, *(row["python"] for row in conf.include if "python" in row)]))
    missing = [python for python in asked if not _can_use(conf, python)]
    kept = [python for python in conf.pythons if python not in missing]
    if not missing or (not kept and all(python.startswith("pypy") for python in missing)):
        return []
    conf.include = [row for row in conf.include if row.get("python") not in missing]
    conf.pythons = kept or [environments.THIS_PYTHON]
    return [
        f"Python {', '.join(missing)} cannot be used here, so this ran on {', '.join(conf.pythons)}. "
        "With uv installed, -E uv:VERSION fetches a missing Python."
    ]


def _can_use(conf: Any, python: str) -> bool:
    if python == environments.THIS_PYTHON:
        return True
    try:
        environments.select(conf, [f"virtualenv:{python}"])
    except TachographError:
        return False
    return not re.fullmatch(r"2(\..*)?|3\.[0-7](\..*)?", python)
