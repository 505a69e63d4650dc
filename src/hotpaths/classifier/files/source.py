"""Open an input, and cut text into pieces of whole lines."""

import codecs
import contextlib
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

PathLike = str | os.PathLike[str]
Progress = Callable[[int], object]

MAX_LINE = 1 << 16
_PIECE = 1 << 20


class InputError(ValueError):
    """A fault in a file, at a line or a packet."""

    def __init__(self, path: PathLike, place: str, cause: str) -> None:
        super().__init__(f"{path}, {place}: {cause}")


@contextlib.contextmanager
def opened(path: PathLike, progress: Progress | None = None) -> Iterator[Any]:
    """A file, or standard input for "-", unpacked if it is gzip. `progress` hears of each read's size."""
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as raw:
        file = io.BufferedReader(_Counted(raw, progress), _PIECE)
        if file.peek(2)[:2] != b"\x1f\x8b":
            yield file
            return
        try:
            yield io.BufferedReader(_Counted(gzip.GzipFile(fileobj=file), None), _PIECE)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None


def pieces(path: PathLike, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each piece's first line number, and its lines, all ending in a bare newline."""
    number, held = 1, file.read(3).removeprefix(codecs.BOM_UTF8)
    while (more := file.read(_PIECE)) or held:
        text = held + (more or b"\n")
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1  # a final \r may be half of \r\n
        text, held = text[:end], text[end:]
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if (zero := text.find(b"\0")) >= 0:
            line = number + text.count(b"\n", 0, zero)
            raise InputError(
                path, f"line {line}", "this is not UTF-8 text. If it is UTF-16, save it as UTF-8"
            )
        if text:
            yield number, text
        number += text.count(b"\n")
        if len(held) > MAX_LINE:
            raise InputError(path, f"line {number}", f"the line is longer than {MAX_LINE:,} bytes")


def is_title(line: str) -> bool:
    """Whether a line above the data is words. One with several numbers is faulty data, and is not skipped."""
    tokens = re.findall(r"[^\s,;|\"]+", line)
    numbers = [
        token for token in tokens if re.fullmatch(r"[@\d.:/a-fx]*\d[\d.:/a-fx]*", token, re.IGNORECASE)
    ]
    return len(numbers) < 3 and not line.lstrip('" \t').startswith("@") and len(numbers) < len(tokens)


class _Counted(io.RawIOBase):
    def __init__(self, file: Any, progress: Progress | None) -> None:
        self._file, self._progress = file, progress

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        if self._progress:
            self._progress(count)
        return count
