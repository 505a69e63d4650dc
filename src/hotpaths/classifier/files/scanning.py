"""Read the ordinary rows of a table in compiled code.

This is only a short cut. A row that it reads is one that `Table.read` reads alike; any other line, faulty or
not, is left to that.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.files import tshark
from hotpaths.classifier.files.layouts import RowFormat, Table
from hotpaths.classifier.files.lines import COMMENT_STARTS, WHITESPACE
from hotpaths.classifier.files.octets import Bytes, Pointer, byte, helper, pointer
from hotpaths.classifier.files.values import EXTENSIONS, PROTOCOLS, WITH_PORTS
from hotpaths.classifier.model import ADDRESS6, IPV6, MAXIMA

_NEWLINE, _TAB, _SPACE, _QUOTE, _HASH, _DASH, _DOT, _COLON, _ZERO, _X = b'\n\t "#-.:0x'
_COMMENT_STARTS = tuple(COMMENT_STARTS)
_DIGIT = np.array(
    [int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else 99 for c in range(256)], np.uint8
)
_NAMED = np.array([(int.from_bytes(name.encode()), n) for name, n in PROTOCOLS.items() if len(name) < 8])
_MAXIMA = np.array(MAXIMA)
_ICMP = PROTOCOLS["icmp"]
# In place of a field's value.
_EMPTY, _UNUSUAL, _WIDE = -1, -2, 1 << 32


class Scan(NamedTuple):
    """A row of `words` and `addresses6` for each line that is not empty."""

    words: NDArray[np.uint32]
    addresses6: NDArray[np.bytes_]
    left: NDArray[np.int32]  # for each line that was not read: its row, its index and where it starts


def scan(text: bytes, line_count: int, layout: RowFormat) -> Scan:
    words, addresses6 = np.empty((line_count, 4), np.uint32), np.empty((line_count, 2), ADDRESS6)
    left = np.empty((line_count, 3), np.int32)
    columns, settings = np.empty((0, 2), np.int64), (_SPACE, 10, False)
    if isinstance(layout, Table):
        names, fields, tool = layout.columns
        protocols = [tshark.PROTOCOL_OF.get(name, _EMPTY) if tool == "tshark" else _EMPTY for name in names]
        columns = np.array(list(zip(fields, protocols, strict=True)), np.int64)
        settings = ord(layout.separator), layout.base, tool is not None
        if tool == "tshark" and layout.separator == WHITESPACE:  # every space counts there
            columns = columns[:0]
    data = np.frombuffer(text, np.uint8)
    rows, unread = _scan(data, columns, *settings, words, addresses6.view(np.uint8), left)
    return Scan(words[:rows], addresses6[:rows], left[:unread])


@jit
def _scan(
    text: Bytes,
    columns: NDArray[np.int64],
    separator: int,
    base: int,
    from_tool: bool,
    words: NDArray[np.uint32],
    addresses6: Bytes,
    left: NDArray[np.int32],
) -> tuple[int, int]:
    """`columns` has each one's field, and the protocol that a port in it belongs to, if only one.

    Every loop over bytes stops at a newline, and `text` ends in one. Returns the rows filled, and those left.
    """
    data, wide, five = pointer(text), pointer(addresses6), np.empty(5, np.int64)
    other_separator = _TAB if separator == _SPACE else separator
    at = row = unread = 0
    for line in range(len(words)):
        start = at
        if byte(data, at) == _NEWLINE:
            at += 1
            continue
        five[0] = five[1] = five[2] = five[3] = five[4] = ports_of = _EMPTY
        at = _skip_blanks(data, at, separator)
        usual = len(columns) > 0 and byte(data, at) not in _COMMENT_STARTS
        for column in range(len(columns)):
            field, quoted = columns[column, 0], byte(data, at) == _QUOTE
            usual &= byte(data, at) != _NEWLINE or separator != _SPACE
            if field < 0:
                at, plain = _skip_cell(data, at + quoted, quoted, separator, other_separator)
                usual &= plain
            else:
                value, after = _value(data, at + quoted, field, base)
                if field < 2 and (value < 0 or byte(data, after) == _COLON or _DIGIT[byte(data, after)] < 16):
                    value, after = _address6(data, at + quoted, wide, 32 * row + 16 * field, value, after)
                at = after
                if value != _EMPTY:
                    usual &= value != _UNUSUAL and five[field] == _EMPTY
                    five[field] = value
                    if columns[column, 1] != _EMPTY:
                        usual &= ports_of in (_EMPTY, columns[column, 1])
                        ports_of = columns[column, 1]
            if quoted:
                usual &= byte(data, at) == _QUOTE
                at += byte(data, at) == _QUOTE
            after = _skip_blanks(data, at, separator)
            if column + 1 == len(columns):
                usual &= byte(data, after) == _NEWLINE
            elif separator == _SPACE:
                usual &= after > at
            elif byte(data, after) == separator:
                after = _skip_blanks(data, after + 1, separator)
            else:
                usual = False
            at = after
            if not usual:
                break

        src, dst, sport, dport, protocol = five[0], five[1], five[2], five[3], five[4]
        usual = usual and min(src, dst, protocol) >= 0 and (src == _WIDE) == (dst == _WIDE)
        if usual and WITH_PORTS[protocol]:
            usual = min(sport, dport) >= 0 and ports_of in (_EMPTY, protocol)
        elif usual:
            sport, dport = (0, 0) if from_tool else (max(sport, 0), max(dport, 0))
            usual = not (src == _WIDE and (protocol == _ICMP or protocol in EXTENSIONS))
        if usual:
            words[row, 0], words[row, 1], words[row, 2] = src, dst, sport | dport << 16
            words[row, 3] = protocol + IPV6 * (src == _WIDE)
        else:
            left[unread, 0], left[unread, 1], left[unread, 2] = row, line, start
            unread += 1
            while byte(data, at) != _NEWLINE:
                at += 1
        at, row = at + 1, row + 1
    return row, unread


@helper
def _skip_blanks(data: Pointer, at: int, separator: int) -> int:
    while byte(data, at) == _SPACE or (byte(data, at) == _TAB and separator != _TAB):
        at += 1
    return at


@helper
def _skip_cell(
    data: Pointer, at: int, quoted: bool, separator: int, other_separator: int
) -> tuple[int, bool]:
    """Where a cell's text ends, and whether it is free of anything that may start a comment."""
    if quoted:
        separator = other_separator = _QUOTE
    plain = True
    while True:
        character = byte(data, at)
        if (character == _NEWLINE) | (character == separator) | (character == other_separator):
            return at, plain
        plain, at = plain & (character != _HASH), at + 1


@helper
def _value(data: Pointer, at: int, field: int, base: int) -> tuple[int, int]:
    """A number, a dotted address or a protocol's name, and where it ends."""
    start = at
    if byte(data, at) == _ZERO and byte(data, at + 1) | 32 == _X:
        start, base = at + 2, 16
    value, end = _digits(data, start, base)
    if end == at and byte(data, at) == _DASH:
        return _EMPTY, at + 1
    if field == 4 and ord("a") <= byte(data, end) | 32 <= ord("z"):
        return _protocol(data, at)
    if end == start:
        return _EMPTY if start == at else _UNUSUAL, end
    if byte(data, end) == _DOT and base == 10:
        if field < 2:
            return _dotted(data, start, value, end)
        end += 2 * (byte(data, end + 1) == _ZERO)  # as pandas writes a column that has gaps
    return value if end - start < 14 and value <= _MAXIMA[field] else _UNUSUAL, end


@helper
def _digits(data: Pointer, at: int, base: int) -> tuple[int, int]:
    value = 0
    while True:
        digit = _DIGIT[data[at]]
        if digit >= base:
            return value, at
        value, at = value * base + digit, at + 1


@helper
def _dotted(data: Pointer, start: int, octet: int, end: int) -> tuple[int, int]:
    """The address whose first octet has been read. A leading zero could mean octal, so none may have one."""
    value, good = 0, True
    for part in range(4):
        if part:
            if byte(data, end) != _DOT:
                return _UNUSUAL, end
            start = end + 1
            octet, end = _digits(data, start, 10)
        good &= (octet < 256) & (end - start == 1 + (octet > 9) + (octet > 99))
        value = value << 8 | octet
    return value if good else _UNUSUAL, end


@helper
def _protocol(data: Pointer, at: int) -> tuple[int, int]:
    name, end = 0, at
    while end < at + 7 and (ord("a") <= byte(data, end) | 32 <= ord("z") or _DIGIT[byte(data, end)] < 10):
        name, end = name << 8 | byte(data, end) | 32, end + 1
    for i in range(len(_NAMED)):
        if _NAMED[i, 0] == name:
            return _NAMED[i, 1], end
    return _UNUSUAL, end


@helper
def _address6(
    data: Pointer, at: int, out: Pointer, to: int, otherwise: int, other_end: int
) -> tuple[int, int]:
    """Write an IPv6 address to `out[to:]`, and return _WIDE and its end; or else the last two."""
    size, gap = 0, -1
    if byte(data, at) == _COLON and byte(data, at + 1) == _COLON:
        gap, at = 0, at + 2
    while size < 16:
        group, end = _digits(data, at, 16)
        if end == at and gap == size:
            break
        if not 0 < end - at <= 4:
            return otherwise, other_end
        out[to + size], out[to + size + 1] = group >> 8, group & 255
        size, at = size + 2, end
        if byte(data, at) != _COLON or size == 16:
            break
        at += 1
        if byte(data, at) == _COLON and gap < 0:
            gap, at = size, at + 1
    if (gap < 0) != (size == 16):
        return otherwise, other_end
    if gap >= 0:
        for i in range(15, gap - 1, -1):  # move the groups after the gap to the end
            out[to + i] = out[to + i - 16 + size] if i - 16 + size >= gap else 0
    return _WIDE, at
