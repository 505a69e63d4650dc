"""Text files of headers: ClassBench traces, hexadecimal and CSV.

A compiled scanner splits the lines, and reads plain numbers and dotted addresses. What it cannot read, such
as an IPv6 address, a protocol's name or a fault, it leaves to `values`.
"""

from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.files import columns, values
from hotpaths.classifier.files.source import InputError, PathLike, pieces
from hotpaths.classifier.model import ADDRESS6, FIELDS, IPV6, MAXIMA, Headers, pack

_NEWLINE, _TAB, _SPACE, _QUOTE, _HASH, _DOT, _ZERO, _X = b'\n\t "#.0x'
_DIGIT = np.array(
    [int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else 99 for c in range(256)], np.int8
)
_UNREAD = -1
_OPEN_QUOTE = -1  # in place of a line's number of fields
_PORT_PROTOCOLS = (6, 17, 132)


def read(path: PathLike, file: IO[bytes], base: int | None) -> Iterator[Headers]:
    layout = None
    for first, text in pieces(path, file):
        if layout is None:
            layout = columns.detect(path, first, text.decode(errors="replace").split("\n"), base)
            if layout is None:
                continue
            first, text = first + layout.skip, text.split(b"\n", layout.skip)[-1]
        yield _parse(path, first, text, layout)


def _parse(path: PathLike, first: int, text: bytes, layout: columns.Layout) -> Headers:
    field_of_column = np.full(layout.width, -1)
    field_of_column[list(layout.columns)] = range(5)
    data = np.frombuffer(text, np.uint8)
    lines, widths, spans = _scan(
        data, text.count(b"\n"), ord(layout.separator), field_of_column, not layout.named
    )
    table = _read_numbers(data, spans, layout.base)

    wide = None
    for row in np.flatnonzero((widths != layout.width) | (table == _UNREAD).any(axis=0)).tolist():
        try:
            if widths[row] == _OPEN_QUOTE:
                raise ValueError("a quotation mark is not closed on this line")
            if widths[row] != layout.width:
                raise ValueError(f"found {widths[row]} fields, where the file began with {layout.width}")
            fields = [text[start:end].decode(errors="replace") for start, end in spans[row].tolist()]
            numbers = _read_slowly(fields, layout.base)
        except ValueError as error:
            raise InputError(path, f"line {first + lines[row]}", str(error)) from None
        if numbers[4] & IPV6:
            wide = np.zeros((len(lines), 2), ADDRESS6) if wide is None else wide
            wide[row], numbers[:2] = [address.to_bytes(16) for address in numbers[:2]], (0, 0)
        table[:, row] = numbers
    return Headers(pack(table, len(lines)), wide)


def _read_slowly(fields: list[str], base: int) -> list[int]:
    (src, bits), (dst, dst_bits) = (values.address(fields[i], FIELDS[i], base) for i in (0, 1))
    values.check_family(bits, dst_bits)
    protocol = values.number(fields[4], FIELDS[4], 255, base)
    blank = "" if protocol in _PORT_PROTOCOLS else "0"  # ICMP, say, has no ports
    ports = [values.number(fields[i] or blank, FIELDS[i], 65535, base) for i in (2, 3)]
    return [src, dst, *ports, protocol + IPV6 * (bits == 128)]


@jit
def _scan(
    data: NDArray[np.uint8], most: int, separator: int, field_of_column: NDArray, trailing_comments: bool
) -> tuple[NDArray, NDArray, NDArray]:
    """For each line that is not blank: its index, its number of fields, and where the five start and end."""
    lines, widths, spans = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.zeros((most, 5, 2), np.int32),
    )
    row = at = 0
    for line in range(most):
        width, filled, quoted = 0, False, False
        while True:
            while data[at] == _SPACE or (data[at] == _TAB and separator != _TAB):
                at += 1
            if data[at] == _HASH and (trailing_comments or width == 0):
                while data[at] != _NEWLINE:
                    at += 1
            if data[at] == _NEWLINE and separator == _SPACE:
                break
            start = at
            while data[at] != _NEWLINE and (
                quoted or not (data[at] == separator or (data[at] == _TAB and separator == _SPACE))
            ):
                quoted ^= data[at] == _QUOTE and data[start] == _QUOTE
                at += 1
            end = at
            while end > start and data[end - 1] <= _SPACE:
                end -= 1
            if end - start > 1 and data[start] == _QUOTE and data[end - 1] == _QUOTE:
                start, end = start + 1, end - 1
            filled |= end > start
            if width < len(field_of_column) and field_of_column[width] >= 0:
                spans[row, field_of_column[width], 0], spans[row, field_of_column[width], 1] = start, end
            if end > start or width < len(field_of_column):  # a spreadsheet may add empty cells
                width += 1
            if data[at] == _NEWLINE:
                break
            at += 1
        at += 1
        if filled:
            lines[row], widths[row] = line, _OPEN_QUOTE if quoted else width
            row += 1
    return lines[:row], widths[:row], spans[:row]


@jit
def _read_numbers(data: NDArray[np.uint8], spans: NDArray, base: int) -> NDArray[np.int64]:
    """(5, lines) values, each within its field's range or else _UNREAD."""
    table = np.empty((5, len(spans)), np.int64)
    for row in range(len(spans)):
        for field in range(5):
            start, end, radix = spans[row, field, 0], spans[row, field, 1], base
            if end - start > 2 and data[start] == _ZERO and data[start + 1] | 32 == _X:
                start, radix = start + 2, 16
            value = octets = dots = digits = 0
            good = end - start < 16
            for at in range(start, end):
                if data[at] == _DOT:
                    good &= digits > 0 and value < 256
                    octets, value, dots, digits = octets * 256 + value, 0, dots + 1, 0
                else:
                    # Some tools read an octet with a leading zero as octal, so that is left to be refused.
                    good &= _DIGIT[data[at]] < radix and not (dots > 0 and digits == 1 and value == 0)
                    value, digits = value * radix + _DIGIT[data[at]], digits + 1
            if dots:
                good &= dots == 3 and field < 2 and radix == 10 and value < 256
                good &= data[start] != _ZERO or data[start + 1] == _DOT
                value += octets * 256
            table[field, row] = value if good and digits > 0 and value <= MAXIMA[field] else _UNREAD
    return table
