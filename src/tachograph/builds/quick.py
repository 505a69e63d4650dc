"""Do what the default build and install commands do, without pip's cost of seconds for each commit."""

import json
import os
import shutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from asv.util import ProcessError
lazy import installer
lazy from build import BuildBackendException, BuildException, ProjectBuilder
lazy from installer.destinations import SchemeDictionaryDestination
lazy from installer.sources import WheelFile
lazy from pyproject_hooks import BuildBackendWarning

from tachograph.asv_compat import hooks
from tachograph.builds import layers

_STEER_PIP = ("PIP_CONFIG_SETTINGS", "PIP_NO_BUILD_ISOLATION", "PIP_USE_PEP517")


def build(
    layer: hooks.Layer,
    source: Path,
    target: Path,
    tools_for: Callable[[list[str]], Path],
    asked_for: dict[bytes, set[str]],
) -> bool:
    """Build a wheel in an isolated environment that `tools_for` keeps. False leaves the job to pip.

    `asked_for` remembers which further tools a backend wants, where its settings alone decide that.
    """
    warnings.simplefilter("ignore", BuildBackendWarning)  # as pip hides them: old commits have many
    if any(name in os.environ or name in layer.build_env_vars for name in _STEER_PIP):
        return False

    def backend(requirements: set[str]) -> ProjectBuilder:
        tools = tools_for(sorted(requirements)) / "bin"

        def run(
            cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
        ) -> None:
            layer.run_build_step(cmd, cwd, extra_environ or {}, tools)

        return ProjectBuilder(source, str(tools / "python"), run)

    try:
        declared = ProjectBuilder(source).build_system_requires
        settings = _static_settings(source)
        if not settings or settings not in asked_for:
            asked_for[settings] = backend(declared).get_requires_for_build("wheel")
        backend(declared | asked_for[settings]).build("wheel", target)
    except (BuildBackendException, BuildException, ProcessError) as error:
        cause = getattr(error, "exception", error)
        if isinstance(cause, ProcessError) and cause.retcode < 0:  # killed, or out of time
            raise cause from None
        return False
    return True


def _static_settings(source: Path) -> bytes:
    """Empty unless setuptools builds the project, from files that run no code."""
    files = [source / name for name in ("pyproject.toml", "setup.cfg") if (source / name).is_file()]
    settings = b"".join(file.read_bytes() for file in files)
    runs_code = (source / "setup.py").exists() or b"backend-path" in settings
    return settings if b"setuptools.build_meta" in settings and not runs_code else b""


def install(wheels: Sequence[Path], prefix: Path) -> bool:
    """Modules are compiled to bytecode when first imported. False leaves the job to pip."""
    if len(wheels) != 1:
        return False
    site = layers.packages(prefix)
    try:
        with WheelFile.open(wheels[0]) as wheel:
            headers = prefix / "include" / "site" / site.parent.name / wheel.distribution
            folders = {
                "purelib": site,
                "platlib": site,
                "scripts": prefix / "bin",
                "data": prefix,
                "headers": headers,
            }
            scheme = {name: str(folder) for name, folder in folders.items()}
            destination = SchemeDictionaryDestination(scheme, str(prefix / "bin" / "python"), "posix")
            origin = {"url": wheels[0].absolute().as_uri(), "archive_info": {}}  # marks it as the project's
            installer.install(wheel, destination, {"direct_url.json": json.dumps(origin).encode()})
    except Exception:  # pip may accept what this library does not, and else says what is wrong
        for record in site.glob("*.dist-info"):
            shutil.rmtree(record)
        return False
    return True
