"""Text files of headers. Every row gives one header, in order; a faulty line ends the file there."""

import itertools
from collections.abc import Generator, Iterator

import numpy as np

from hotpaths.classifier.files.columns import Columns
from hotpaths.classifier.files.detection import LineError, detect
from hotpaths.classifier.files.layouts import JsonObjects, NewColumns, RowFormat
from hotpaths.classifier.files.scanning import scan
from hotpaths.classifier.files.source import FaultHandler, InputError, PathLike, Window, pieces
from hotpaths.classifier.files.values import Header, UnreadError
from hotpaths.classifier.model import IPV6, UNREAD, Headers, with_addresses6


def read(
    path: PathLike, window: Window, base: int | None, given: Columns | None, report: FaultHandler
) -> Iterator[Headers]:
    layout, numbers, text = None, range(1, 1), b""  # the lines that are waiting for a layout
    try:
        for piece in itertools.chain(pieces(path, window), [None]):
            if piece:
                numbers, text = range(numbers.start, piece[0].stop), text + piece[1]
            while numbers:
                if layout:
                    done = yield from _read_rows(numbers, text, layout, report)
                    layout = layout if done == len(numbers) else None
                elif found := detect(text.decode(errors="replace").split("\n"), not piece, base, given):
                    done, layout = found
                else:
                    break
                numbers = range(numbers.start + done, numbers.stop)
                text = text.split(b"\n", done)[-1] if numbers else b""
        if isinstance(layout, JsonObjects) and layout.unfinished:
            raise LineError(-1, "the file ends in the middle of a JSON object")
    except LineError as error:
        raise InputError(path, f"line {numbers.start + error.index}", str(error)) from None


def _read_rows(
    numbers: range, text: bytes, layout: RowFormat, report: FaultHandler
) -> Generator[Headers, None, int]:
    """Returns how many lines were read: all, unless one of them names new columns."""
    words, addresses6, left = scan(text, len(numbers), layout)
    kept, done, fault = np.ones(len(words), bool), len(numbers), None
    for row, index, start in left.tolist():
        try:
            header = layout.read(
                text[start : text.index(b"\n", start)].decode(errors="replace").lstrip("\ufeff")
            )
        except UnreadError as error:
            report(f"line {numbers[index]}", str(error))
            header = Header(0, 0, 0, 0, UNREAD)
        except (NewColumns, ValueError) as error:
            kept[row:], done = False, index
            fault = LineError(index, error) if isinstance(error, ValueError) else None
            break
        if header is None:
            kept[row] = False
            continue
        src, dst, sport, dport, protocol = header
        if protocol & IPV6:
            addresses6[row], src, dst = (src.to_bytes(16), dst.to_bytes(16)), 0, 0
        words[row] = src, dst, sport | dport << 16, protocol
    if kept.any():
        yield (
            with_addresses6(words, addresses6)
            if kept.all()
            else with_addresses6(words[kept], addresses6[kept])
        )
    if fault:
        raise fault
    return done
