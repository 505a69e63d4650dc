"""Make sure that what runs is the commit that was installed."""

from __future__ import annotations

import os
import shutil
import sys
from importlib import metadata
from pathlib import Path


def versions() -> dict[str, str]:
    """Every installed distribution's version. Where one is installed twice, the one that Python finds."""
    found = reversed(list(metadata.distributions()))
    return dict(sorted({d.metadata["Name"]: d.version for d in found if d.metadata["Name"]}.items()))


def use_own_numba_cache() -> None:
    """Give the installed commit an empty numba cache.

    numba's cache survives an uninstall and misses changes to a callee in another file.
    """
    environment, commit = os.environ.get("ASV_ENV_DIR"), os.environ.get("ASV_COMMIT")
    if environment and commit:
        cache = Path(environment, "numba-cache", commit)
        if not cache.exists():
            shutil.rmtree(cache.parent, ignore_errors=True)
            cache.mkdir(parents=True, exist_ok=True)
        os.environ["NUMBA_CACHE_DIR"] = str(cache)


def check_origin() -> None:
    """Fail if a package of the project was imported from outside the environment."""
    environment = os.environ.get("ASV_ENV_DIR")
    if not environment:  # an existing environment measures whatever it has
        return
    for name in _project_packages():
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(environment).resolve() not in Path(file).resolve().parents:
            raise RuntimeError(
                f"{name} was imported from {file}, not from the commit installed in {environment}. "
                "Stop the benchmarks from putting that folder on sys.path."
            )


def _project_packages() -> set[str]:
    project = os.environ.get("ASV_PROJECT", "")
    names = {project.replace("-", "_")}
    for distribution in metadata.distributions(name=project):
        names.update(file.parts[0].partition(".")[0] for file in distribution.files or ())
    # Some wheels ship their benchmarks, but asv always takes those from the working tree.
    return names - {os.environ.get("TACHOGRAPH_SUITE", "")}
