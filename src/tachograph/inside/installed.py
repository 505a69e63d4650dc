"""Make sure that what runs is the commit that was installed."""

from __future__ import annotations

import os
import re
import shutil
import site
import sys
from importlib import metadata
from pathlib import Path
from typing import Container
from urllib.parse import unquote

_NOT_MEASURED = ("test", "tests", "conftest", "setup", "tools", "examples")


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
            (own if is_project else others).update(_top_level(dist))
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


def check_origin(exempt: Container[str] = ()) -> None:
    """Fail if a module that the commit installed was imported from somewhere else."""
    environment = os.environ.get("ASV_ENV_DIR")
    if not environment:  # an existing environment measures whatever it has
        return
    prefix = Path(environment).resolve()
    # Some wheels ship their benchmarks, but asv takes those from the suite's folder.
    suite = os.environ.get("TACHOGRAPH_SUITE")
    folders = project_folders(prefix)
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        is_measured = top in folders and top != suite and name not in exempt
        file = vars(module).get("__file__") if is_measured and module else None
        if file and prefix not in Path(file).resolve().parents and _provides(folders[top], name):
            raise RuntimeError(
                f"{name} was imported from {file}, not from the commit installed in {environment}. "
                "Stop the benchmarks from putting that folder on sys.path."
            )


def project_folders(prefix: Path) -> dict[str, Path]:
    """The folder that holds each of the project's top-level packages, whatever the project is called."""
    checkout = prefix / "project"
    project = _normal(os.environ.get("ASV_PROJECT", ""))
    on_path = [path for path in (Path(entry).resolve() for entry in sys.path) if path.is_dir()]
    folders: dict[str, Path] = {}
    for packages in (path for path in on_path if prefix in path.parents and path.name == "site-packages"):
        others: set[str] = set()
        for dist in metadata.distributions(path=[str(packages)]):
            if not dist.read_text("direct_url.json") and _normal(dist.metadata["Name"] or "") != project:
                others.update(name.partition(".")[0] for name in _top_level(dist))
        folders.update((name, packages) for name in _importable(packages) - others)
    if not folders:  # an editable install, or a build in place
        sources = [path for path in on_path if path == checkout or checkout in path.parents]
        for source in (checkout, checkout / "src", *sources):
            folders.update((name, source) for name in _importable(source) if name not in _NOT_MEASURED)
    return folders


def _importable(folder: Path) -> set[str]:
    entries = os.listdir(folder) if folder.is_dir() else []
    names = {re.sub(r"\.py$|(\..*)?\.(so|pyd)$", "", entry) for entry in entries}
    return {name for name in names if name.isidentifier() and not name.startswith(("__", "_virtualenv"))}


def _provides(folder: Path, module: str) -> bool:
    """A namespace package is shared with other distributions, so each module is looked for."""
    path = folder.joinpath(*module.split("."))
    if path.is_dir():
        return (path / "__init__.py").exists()
    return path.name in _importable(path.parent)


def _top_level(dist: metadata.Distribution) -> set[str]:
    return set(re.findall(r"^[^/,]+", dist.read_text("RECORD") or "", re.MULTILINE))
