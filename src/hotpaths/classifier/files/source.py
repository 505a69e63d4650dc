"""Open an input, take its bytes as they come, and cut text into pieces of whole lines."""

import codecs
import contextlib
import gzip
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

PathLike = str | os.PathLike[str]
Progress = Callable[[int], object]
FaultHandler = Callable[
    [str, str], object
]  # hears the place and the cause of a fault that reading goes on after

MAX_LINE = 1 << 16
_PIECE = 1 << 20


class InputError(ValueError):
    """A fault in a file, at a line or a packet."""

    def __init__(self, path: PathLike, place: str, cause: str) -> None:
        super().__init__(f"{path}, {place}: {cause}")


class Window:
    """The bytes of a file that have been read and not yet dropped."""

    def __init__(self, file: Any, progress: Progress | None = None) -> None:
        self._file, self._progress = file, progress
        self._buffer, self._start, self._end = memoryview(bytearray(_PIECE)), 0, 0

    @property
    def data(self) -> memoryview:
        """Valid until more is read."""
        return self._buffer[self._start : self._end]

    def drop(self, size: int) -> None:
        self._start += size

    def extend(self) -> bool:
        """Add what the file has ready, waiting only if that is nothing. False at its end."""
        held = self.data
        if 2 * len(held) > len(self._buffer):
            self._buffer = memoryview(bytearray(2 * len(self._buffer)))
        self._buffer[: len(held)] = held
        count = self._file.readinto1(self._buffer[len(held) :])
        self._start, self._end = 0, len(held) + count
        if self._progress:
            self._progress(count)
        return count > 0

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or fewer if the file ends first."""
        while len(self.data) < size and self.extend():
            pass
        return bytes(self.data[:size])

    def read(self, size: int) -> bytes:
        """For gzip, which takes a short read of anything but its two magic bytes."""
        self.peek(min(size, 2))
        taken = bytes(self.data[:size])
        self.drop(len(taken))
        return taken


@contextlib.contextmanager
def opened(path: PathLike, progress: Progress | None = None) -> Iterator[Window]:
    """A file, or standard input for "-", unpacked if it is gzip. `progress` hears of each read's size."""
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        window: Any = Window(file, progress)
        try:
            yield (
                Window(gzip.GzipFile(fileobj=window, mode="rb")) if window.peek(2) == b"\x1f\x8b" else window
            )
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None


def pieces(path: PathLike, window: Window) -> Iterator[tuple[range, bytes]]:
    """Each piece's line numbers, and its lines, all ending in a bare newline."""
    if window.peek(3) == codecs.BOM_UTF8:
        window.drop(3)
    number, more, after_return = 1, True, False
    while more or window.data:
        text = bytes(window.data)
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 if more else len(text)
        window.drop(end)
        if end:
            text = text[after_return and text.startswith(b"\n") : end] + b"\n" * (not more)
            after_return = text.endswith(b"\r")  # which may be half of \r\n
            if b"\r" in text:
                text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if binary := b"\0" in text:
                text = text[: text.rfind(b"\n", 0, text.index(b"\0")) + 1]
            numbers = range(number, number := number + text.count(b"\n"))
            yield numbers, text
            if binary:
                cause = "this is not UTF-8 text. If it is UTF-16, save it as UTF-8"
                raise InputError(path, f"line {number}", cause)
        if len(window.data) > MAX_LINE:
            raise InputError(path, f"line {number}", f"the line is longer than {MAX_LINE:,} bytes")
        more = more and window.extend()
