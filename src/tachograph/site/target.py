"""The folder that a site goes into. Only what we or asv wrote there is ever replaced or removed."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from tachograph.asv_compat.viewer import viewer_files, viewer_template
from tachograph.errors import TachographError
from tachograph.files import locked_folder, read_text, replacing_file

MANIFEST = "tachograph/files.txt"
_STAGING = ".tachograph.partial"
_INDEX = "tachograph/data/index.js"
_PAGES = ("asv.html", "index.html")
_LOADS_A_SITE = re.compile(rb"""<script[^>]* src=["'](asv|tachograph/app)\.js""")
# What a folder may hold before it is a site: the files of a repository or of a web host.
_BESIDE_A_SITE = re.compile(
    r"[._].*|CNAME|robots\.txt|404\.html|favicon\.ico|Thumbs\.db|(README|LICEN[CS]E)(\..*)?", re.IGNORECASE
)
# A site of ours without a manifest has these, and numbered data files.
_UNLISTED = ("app.js", "benchmark.js", "charts.js", "common.js", "compare.js", "overview.js")
_UNLISTED_ASSETS = ("icon.svg", "plotly.min.js", "style.css")


def check_folder(site: Path, inputs: Sequence[Path], with_viewer: bool) -> None:
    """Refuse a folder that is no place for a site. `inputs` are folders that it must not hold."""
    nearest = next(path for path in (site, *site.resolve().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise TachographError(f"{nearest} is a file, not a site: name a folder to publish into")
    if not os.access(nearest, os.W_OK):
        raise TachographError(f"cannot publish into {site}: you may not write to {nearest}")
    for folder in inputs:
        if folder.resolve().is_relative_to(site.resolve()):
            raise TachographError(f"{site} is not a site, since it holds {folder}: choose another folder")
    if not site.is_dir():
        return
    written = _written(site)
    others = sorted(
        entry.name
        for entry in site.iterdir()
        if not _BESIDE_A_SITE.fullmatch(entry.name) and (entry.is_file() or _holds_files(entry))
    )
    if others and not written:
        raise TachographError(
            f"{site} is not a site, and holds {others[0]}: move that away, or publish into another folder"
        )
    names = ["index.html", "regressions.xml", _INDEX, *([*_PAGES, *viewer_template()] if with_viewer else [])]
    _refuse_overwriting(site, names, written)


@contextlib.contextmanager
def staged_site(site: Path) -> Iterator[Path]:
    """Yield a path at which to build. Its files move into `site` if the block succeeds."""
    site = site.resolve()
    staged = site / _STAGING
    with locked_folder(site):
        is_new = not site.exists()
        site.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(staged, ignore_errors=True)  # left by a process that was killed
        try:
            yield staged
            _move_in(staged, site)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
            if is_new and not any(site.iterdir()):
                site.rmdir()


def _move_in(staged: Path, site: Path) -> None:
    """The manifest always lists all that is ours, and the pages go last, so a kill harms nothing."""
    new = {path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()}
    old = _written(site)
    _refuse_overwriting(site, [*new, MANIFEST], old)
    _write_manifest(site, old | new)
    for name in sorted(new, key=lambda name: (name in _PAGES, name == _INDEX, name)):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(site / name)
    same_but_for_case = {name.casefold(): name for name in new}
    for name in old - new - {MANIFEST}:
        current = same_but_for_case.get(name.casefold())
        if current and (site / name).samefile(site / current):  # on a file system that ignores case
            continue
        (site / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # the first folder that is not empty
            for folder in PurePosixPath(name).parents[:-1]:
                (site / folder).rmdir()
    _write_manifest(site, new)


def _write_manifest(site: Path, names: set[str]) -> None:
    with replacing_file(site / MANIFEST) as staged:
        staged.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")


def _refuse_overwriting(site: Path, names: Iterable[str], written: set[str]) -> None:
    ours = {name.casefold() for name in written}
    for name in sorted(names):
        in_the_way = [name] if os.path.lexists(site / name) and name.casefold() not in ours else []
        in_the_way += [
            str(folder)
            for folder in PurePosixPath(name).parents[:-1]
            if (site / folder).is_symlink() or (site / folder).is_file()
        ]
        if in_the_way:
            raise TachographError(
                f"publishing would replace {site / in_the_way[0]}, which neither tachograph nor asv wrote: "
                "move it away, or publish into another folder"
            )


def _written(site: Path) -> set[str]:
    """The files in `site` that we or asv wrote."""
    if (site / MANIFEST).is_file():
        names = {MANIFEST, *read_text(site / MANIFEST).splitlines()}
    else:
        names = _unlisted_files(site)
    names |= viewer_files(site)
    root = site.resolve()
    # A link, or a name that leads out of the folder, is not something that we wrote.
    names = {
        name
        for name in names
        if (root / name).is_file() and (root / name).resolve() == root / name and not os.path.isabs(name)
    }
    pages = {name for name in _PAGES if (site / name).is_file() and not (site / name).is_symlink()}
    ours = {name for name in pages if names and _LOADS_A_SITE.search((site / name).read_bytes())}
    return names - pages | ours


def _unlisted_files(site: Path) -> set[str]:
    def is_data(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(40).startswith(f'loaded["{path.stem}"] = '.encode())

    data = [path for path in site.glob("tachograph/data/*.js") if path.is_file() and is_data(path)]
    fixed = {f"tachograph/{name}" for name in (*_UNLISTED, *_UNLISTED_ASSETS)}
    return fixed | {path.relative_to(site).as_posix() for path in data} if data else set()


def _holds_files(folder: Path) -> bool:
    return any(not path.is_dir() and not path.name.endswith(".partial") for path in folder.rglob("*"))
