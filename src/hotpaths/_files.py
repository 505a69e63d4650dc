"""Write a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def check_writable(path: Path) -> None:
    """Fail now, rather than after the work."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    writable = os.access(path if path.exists() else path.parent, os.W_OK)
    if path.is_dir() or not (writable and path.parent.is_dir()):
        raise ValueError(f"cannot write {path}: name a file in a folder that you may write to")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error.

    Nobody can read it who could not read the file that it replaces.
    """
    target = path.resolve()
    staged = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        mode = 0o600 if target.exists() else 0o666
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            _copy_permissions(target, staged)
        staged.replace(target)
    except OSError as error:
        raise type(error)(f"{path}: cannot write it: {error.strerror or error}") from None
    finally:
        staged.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    wanted = old.stat()
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(new, -1, wanted.st_gid)
            os.chown(new, wanted.st_uid, -1)
    shutil.copystat(old, new)  # with its access lists
    os.utime(new)
    if new.stat().st_gid != wanted.st_gid:
        new.chmod(wanted.st_mode & ~0o070)
