"""Read files with clear errors, and replace them so that nobody meets a half-written one."""

import contextlib
import hashlib
import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tachograph.errors import TachographError

RUNS_SUFFIX = ".runs.jsonl"  # beside a results file; not .json, which asv would read as a result
MAX_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TachographError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TachographError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (RecursionError, ValueError) as error:
        raise TachographError(f"{path} is not valid JSON: {error}") from None


def read_typed[Document](path: Path, kind: type[Document], source: str) -> Document:
    """A JSON file of version 1 as a dataclass. `source` is the command that writes such files."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    optional: Any = kind | None  # pydantic takes no `config` for a dataclass itself
    adapter = TypeAdapter(optional, config=ConfigDict(allow_inf_nan=False))
    try:
        document = adapter.validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise TachographError(f"{path} is not from {source}: {where}{first['msg']}") from None
    if document is None or document.version != 1:
        raise TachographError(f"{path} is not a version 1 report: upgrade tachograph")
    return document


def read_runs(path: Path) -> list[dict[str, Any]]:
    """The records in a runs file, less any line that was cut short."""
    records = []
    for line in read_text(path).splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError):
            records.append(json.loads(line))
    return [record for record in records if isinstance(record, dict)]


def append_run(path: Path, record: dict[str, Any]) -> None:
    lines = [json.dumps(each) + "\n" for each in (*read_runs(path), record)]
    with replacing_file(path) as staged:
        staged.write_text("".join(lines), encoding="utf-8")


def strict_json(data: Any, indent: int | None = None) -> str:
    """JSON has no NaN or infinity, so they become null."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(clean, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(clean(data), indent=indent, separators=None if indent else (",", ":"))


def write_json(path: Path, data: dict[str, Any]) -> None:
    write_text(path, strict_json({"version": 1, **data}, indent=1) + "\n")


def write_text(path: Path, text: str) -> None:
    with replacing_file(path) as staged:
        staged.write_text(text, encoding="utf-8")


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
    except OSError as error:
        error.filename = str(path)  # a full disk's error names no file
        raise
    finally:
        staged.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Remove what `replacing_file` was writing when its process was killed."""
    import psutil

    for path in folder.glob(".*.partial"):
        if path.stem[1:].isdecimal() and not psutil.pid_exists(int(path.stem[1:])):
            path.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Yield a path at which to make a folder. It becomes `path` if the block succeeds.

    Two processes take turns, and each first undoes what a killed one left.
    """
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.name}.partial")
    new, old = scratch / "new", scratch / "old"

    def tidy() -> None:
        if old.exists() and not target.exists():
            old.rename(target)
        if scratch.exists():
            shutil.rmtree(scratch)

    with locked_folder(target):
        tidy()
        scratch.mkdir(parents=True)
        try:
            yield new
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            tidy()


def locked_folder(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Take turns at writing a folder, without leaving a lock file in or beside it."""
    lock = private_folder() / f"{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]}.lock"
    return locked(lock, f"the other process that is writing {folder}")


@contextlib.contextmanager
def locked(path: Path, holder: str) -> Iterator[None]:
    """Hold a lock that ends with this process, however it ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for {holder}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def private_folder() -> Path:
    """This user's folder among this machine's temporary files."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows has a temporary folder for each user
    folder = Path(tempfile.gettempdir(), "tachograph" if user is None else f"tachograph-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if user is not None and folder.lstat().st_uid != user:
        raise TachographError(f"{folder} belongs to another user: set TMPDIR to another folder")
    return folder


def check_writable(*paths: Path | None) -> None:
    """Fail now, rather than after the work, if an output cannot be written."""
    for path in filter(None, paths):
        nearest = next(folder for folder in (path, *path.resolve().parents) if folder.exists())
        if path.is_dir() or (nearest != path and not nearest.is_dir()) or not os.access(nearest, os.W_OK):
            raise TachographError(f"cannot write {path}: name a file in a folder that you may write to")
