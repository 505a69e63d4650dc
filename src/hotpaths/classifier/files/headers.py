"""Header files of every format, whole or in pieces."""

from collections.abc import Iterator
from typing import Literal

from hotpaths.classifier.files import captures, traces
from hotpaths.classifier.files.source import PathLike, Progress, opened
from hotpaths.classifier.model import Headers, join

Numbers = Literal["decimal", "hex"]


def read_headers(path: PathLike, numbers: Numbers | None = None) -> Headers:
    """Read a ClassBench trace, hexadecimal headers, CSV, pcap or pcapng.

    `numbers` says how a text file writes its numbers, for the rare file that could be either.
    """
    return join(list(stream_headers(path, numbers)))


def stream_headers(
    path: PathLike, numbers: Numbers | None = None, progress: Progress | None = None
) -> Iterator[Headers]:
    """As `read_headers`, in pieces of bounded size. `progress` is called with each number of bytes read."""
    if numbers not in (None, "decimal", "hex"):
        raise ValueError(f"numbers must be 'decimal' or 'hex', not {numbers!r}")
    with opened(path, progress) as file:
        if file.peek(4)[:4] in captures.MAGIC:
            yield from captures.read(path, file)
        else:
            yield from traces.read(path, file, numbers and {"decimal": 10, "hex": 16}[numbers])
