"""Replace files and folders so that a reader, or a kill, never meets a half-written one."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tachograph.errors import TachographError


@contextlib.contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yield a path to write. It becomes `path` if the block succeeds."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".{os.getpid()}.partial")
    try:
        yield staged
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Yield a path at which to make a folder. It becomes `path` if the block succeeds."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        yield Path(scratch, "new")
        old = Path(scratch, "old")
        try:
            if target.exists():
                target.rename(old)
            Path(scratch, "new").rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def check_writable(*paths: Path | None) -> None:
    """Fail now, rather than after the work, if an output cannot be written."""
    for path in filter(None, paths):
        nearest = next(folder for folder in (path, *path.resolve().parents) if folder.exists())
        if path.is_dir() or (nearest != path and not nearest.is_dir()) or not os.access(nearest, os.W_OK):
            raise TachographError(f"cannot write {path}: name a file in a folder that you may write to")
