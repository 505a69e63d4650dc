"""Write a file whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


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
