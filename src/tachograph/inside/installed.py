"""Make sure that what runs is the commit that was installed."""

from __future__ import annotations

import functools
import os
import re
import shutil
import site
import sys
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote


def versions() -> dict[str, str]:
    """Every installed distribution's version. Where one is installed twice, the one that Python finds."""
    found = reversed(list(metadata.distributions()))
    return dict(sorted({d.metadata["Name"]: d.version for d in found if d.metadata["Name"]}.items()))


def sites(project: list[str]) -> dict[str, list[str]]:
    """The entries of each site-packages folder, less the project's own.

    `project` is its name, then the folders from which it may have been installed under another name.
    """
    name, *sources = project
    folders = site.getsitepackages() + [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)
    found = {}
    for folder in filter(os.path.isdir, folders):
        own: set[str] = set()
        others: set[str] = set()
        for dist in metadata.distributions(path=[folder]):
            origin = unquote(dist.read_text("direct_url.json") or "")
            is_project = _normal(dist.metadata["Name"] or "") == _normal(name) or any(
                f'"file://{source}{end}' in origin for source in sources for end in '/"'
            )
            record = dist.read_text("RECORD") or ""
            (own if is_project else others).update(re.findall(r"^[^/,]+", record, re.MULTILINE))
        found[folder] = sorted(set(os.listdir(folder)) - (own - others))
    return found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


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
    for name in _project_packages(os.environ.get("ASV_PROJECT", "")):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(environment).resolve() not in Path(file).resolve().parents:
            raise RuntimeError(
                f"{name} was imported from {file}, not from the commit installed in {environment}. "
                "Stop the benchmarks from putting that folder on sys.path."
            )


@functools.lru_cache(maxsize=None)
def _project_packages(project: str) -> set[str]:
    names = {project.replace("-", "_")}
    for distribution in metadata.distributions(name=project):
        names.update(file.parts[0].partition(".")[0] for file in distribution.files or ())
    # Some wheels ship their benchmarks, but asv always takes those from the working tree.
    return names - {os.environ.get("TACHOGRAPH_SUITE", "")}
