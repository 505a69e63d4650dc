"""Write a file whole or not at all."""

import contextlib
import os
import secrets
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
    """Yield a file that takes the place of `path` once the block has ended without an error."""
    target = path.resolve()
    staged = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with staged.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        staged.replace(target)
    except OSError as error:
        raise type(error)(f"{path}: cannot write it: {error.strerror or error}") from None
    finally:
        staged.unlink(missing_ok=True)
