"""Header files of every format, whole or in pieces."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from hotpaths.classifier.files import captures, traces
from hotpaths.classifier.files.columns import name_columns
from hotpaths.classifier.files.source import InputError, PathLike, Progress, opened
from hotpaths.classifier.model import Headers, join

Numbers = Literal["decimal", "hex"]


class UnreadHeaderWarning(UserWarning):
    """A packet or a row does not hold its whole 5-tuple, or a capture is cut off."""


def read_headers(
    path: PathLike, numbers: Numbers | None = None, *, columns: Sequence[str] | str | None = None
) -> Headers:
    """Read a capture, a trace, CSV, or an export of Zeek, nfdump, tshark or AWS: a header for each row.

    `numbers` says how a text file writes its numbers, for the rare file that could be either. `columns`
    names its columns in order, in place of any names that it has.
    """
    return join(list(stream_headers(path, numbers, columns=columns)))


def stream_headers(
    path: PathLike,
    numbers: Numbers | None = None,
    progress: Progress | None = None,
    *,
    columns: Sequence[str] | str | None = None,
    on_unread: Callable[[str], object] | None = None,
) -> Iterator[Headers]:
    """As `read_headers`, in pieces of bounded size, each as soon as it has arrived.

    `progress` is called with each number of bytes read. `on_unread` is given the message for the first
    unread header of each cause, in place of an UnreadHeaderWarning.
    """
    if numbers not in (None, "decimal", "hex"):
        raise ValueError(f"numbers must be 'decimal' or 'hex', not {numbers!r}")
    base = numbers and {"decimal": 10, "hex": 16}[numbers]
    if isinstance(columns, str):
        columns = columns.split(",")
    given = None if columns is None else name_columns(tuple(columns))
    causes = set()

    def report(place: str, cause: str) -> None:
        if cause not in causes:
            causes.add(cause)
            (on_unread or _warn)(str(InputError(path, place, cause)))

    with opened(path, progress) as window:
        if window.peek(4) in captures.MAGIC:
            yield from captures.read(path, window, report)
        else:
            yield from traces.read(path, window, base, given, report)


def _warn(message: str) -> None:
    warnings.warn(message, UnreadHeaderWarning, stacklevel=1)
