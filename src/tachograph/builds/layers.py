"""Virtual environments that lie over one another, so that each holds only what is its own."""

import os
import re
import shutil
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
lazy import virtualenv

_LINK_BELOW = "~tachograph.pth"
# What makes a folder an environment of its own, and asv's files about one.
_NOT_OFFERED = re.compile(
    r"lib\d*/(python|pypy)[\d.]+t?|bin/(python|pypy|pip)[\d.]*|bin/activate.*|conda-meta|project|asv-.*|links"
    r"|tachograph.*\.json"
)


def create(python: str, prefix: Path, with_pip: bool = False) -> None:
    options = ["--activators=python", "--no-periodic-update", *([] if with_pip else ["--no-seed"])]
    virtualenv.cli_run(["--python", python, *options, str(prefix)], setup_logging=False)
    if not with_pip:  # the pip script of the layer below would install into that one
        pip = prefix / "bin" / "pip"
        pip.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
        pip.chmod(0o755)
        shutil.copy(pip, pip.with_name("pip3"))


def packages(prefix: Path) -> Path:
    return next(prefix.glob("lib/*/site-packages"))


def lay_over(prefix: Path, folder: Path) -> None:
    """Let the layer import from `folder`, after its own packages."""
    # .pth files are read in order of name, and what the layer's own files add must come first.
    (packages(prefix) / _LINK_BELOW).write_text(f"import site; site.addsitedir({str(folder)!a})\n")


def isolate(prefix: Path) -> None:
    """Undo `lay_over`."""
    (packages(prefix) / _LINK_BELOW).unlink()


def offer_files(below: Path, prefix: Path, folder: Path = Path()) -> None:
    """Link the libraries, programs and data of `below` into `prefix`, where packages look for them.

    Call this after installing into `prefix`, as an installer would write through the links.
    """
    for name in os.listdir(below / folder) if os.access(below / folder, os.R_OK) else ():
        source, target = below / folder / name, prefix / folder / name
        if _NOT_OFFERED.fullmatch((folder / name).as_posix()):
            continue
        if not os.path.lexists(target):
            if not (folder.name == "bin" and _copy_script(source, target)):
                target.symlink_to(source)
        elif source.is_dir() and target.is_dir() and not target.is_symlink():
            offer_files(below, prefix, folder / name)


def _copy_script(source: Path, target: Path) -> bool:
    """If `source` is run by its own environment's Python, make a copy that the layer's runs."""
    if not (source.is_file() and os.access(source, os.R_OK)):
        return False
    python = os.fsencode(source.parent / "python")
    with source.open("rb") as file:
        start = file.read(len(python) + 40)  # a long path stands on the second line
        if not start.startswith(b"#!") or python not in start:
            return False
        target.write_bytes(start.replace(python, os.fsencode(target.parent / "python")) + file.read())
    shutil.copymode(source, target)
    return True


def distributions(folders: Iterable[Path]) -> dict[str, metadata.Distribution]:
    """By name. Where one is installed twice, the one in the earlier folder."""
    found = list(metadata.distributions(path=list(map(str, folders))))
    return {canonicalize_name(name): dist for dist in reversed(found) if (name := dist.name)}


def size(folder: Path) -> int:
    return sum(os.lstat(Path(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names)
