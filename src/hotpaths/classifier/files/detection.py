"""Work out from its first lines how a text file of headers is laid out.

A line above the first row is skipped only if it can be neither a faulty row nor the names of columns.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from hotpaths.classifier.files import lines, tshark
from hotpaths.classifier.files.columns import ADVICE, IN_ORDER, OTHER, Columns, count_hints, name_columns
from hotpaths.classifier.files.layouts import (
    NFDUMP_FLOW,
    NFDUMP_HEADING,
    ZEEK_NAMES,
    JsonObjects,
    NfdumpText,
    RowFormat,
    Table,
    columns_in,
    names_in,
)
from hotpaths.classifier.files.values import PROTOCOLS, is_address
from hotpaths.classifier.model import FIELDS, MAXIMA

_EXPECTED = f"expected five fields or their column names: {', '.join(FIELDS)}"
_KEYWORD = re.compile(r"src|source|dst|dest|proto", re.IGNORECASE)
_SAMPLE = 1000  # rows that may settle the base
_HEXADECIMAL_ROW = re.compile(
    r"(?=.*([a-f]|\b0))[\da-f]{8} [\da-f]{8} [\da-f]{4} [\da-f]{4} [\da-f]{2}", re.I
)

_ADDRESS, _DATE = r"(\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f]*:[\da-f:.]*)", r"[-\d]+ [\d:.]+"
_ZEEK = "id.orig_h id.orig_p id.resp_h id.resp_p proto"
_AWS = "version account interface src dst sport dport proto"
_AWS_ROW = r"2,\w+,eni-\w+(,[^,]+){10},(ok|nodata|skipdata)"
# Exports that are known by their first row, with commas between its cells, and the names that they lack.
_UNNAMED = {
    _AWS_ROW: _AWS,
    rf"[^,]+,{_AWS_ROW}": f"time {_AWS}",  # from CloudWatch
    rf"{_ADDRESS},\d+,{_ADDRESS},\d+,[a-z_]+(,.*)?": _ZEEK,
    rf"[^,]+,c\w+,{_ADDRESS},\d+,{_ADDRESS},\d+,[a-z_]+(,.*)?": f"ts uid {_ZEEK}",
    rf"{_DATE},{_DATE},[\d.]+,{_ADDRESS},{_ADDRESS},.*": "ts te td sa da sp dp pr",
    rf"{_DATE},[\d.]+,\w+,{_ADDRESS},\d+,{_ADDRESS},.*": (
        "firstSeen duration proto srcAddr srcPort dstAddr dstPort"
    ),
    rf"{_ADDRESS},{_ADDRESS},(\d+,\d+,,,6|,,\d+,\d+,17|,,,,\d+)": (
        "ip.src ip.dst tcp.srcport tcp.dstport udp.srcport udp.dstport ip.proto"
    ),
}


class LineError(ValueError):
    """A fault at one of the lines given, by its index."""

    def __init__(self, index: int, cause: object) -> None:
        super().__init__(str(cause))
        self.index = index


def detect(
    text: Sequence[str], ended: bool, base: int | None, given: Columns | None
) -> tuple[int, RowFormat] | None:
    """How many lines lie above the rows, and their layout. None if these lines do not tell yet."""
    titles: dict[int, str] = {}
    comments: dict[int, str] = {}
    for index, line in enumerate(text):
        if lines.is_blank(line):
            continue
        if (remark := lines.comment(line)) is not None:
            comments[index] = remark
        elif layout := _not_a_table(line):
            return next(
                (above for above, title in titles.items() if not lines.is_words(title)), index
            ), layout
        elif (columns := columns_in(line)) and not given:
            table = Table(columns, lines.separator_of(line))
            return _with_base(table, text, index + 1, ended, base, presumed=10)
        elif not columns and (_is_row(line) or (given and not lines.is_words(line))):
            return _without_heading(text, index, titles, comments, ended, base, given)
        else:
            titles[index] = line
            if len(titles) > lines.MOST_TITLES:
                break
    if titles and (ended or len(titles) > lines.MOST_TITLES) and not (given and len(titles) == 1):
        for index, title in titles.items():
            if count_hints(title) >= 2:
                _check_names(index, title)
        raise LineError(min(titles), _EXPECTED)
    return None


def _not_a_table(line: str) -> RowFormat | None:
    if re.match(r"\s*(\{|\[\s*(\{|$))", line):
        return JsonObjects()
    return NfdumpText() if NFDUMP_HEADING.fullmatch(line) or NFDUMP_FLOW.search(line) else None


def _is_row(line: str) -> bool:
    addresses, numbers = lines.count_values(line)
    hexadecimal = re.match(r'(?i)[\s"]*([\da-f]+[\s,;|"]+){4}', line) and count_hints(line) < 3
    no_flow = re.search(r"\b(NODATA|SKIPDATA)\b|^(-[\s,;|]+){4}-", line)
    return bool(
        addresses >= 2 or (numbers >= 4 and 2 * numbers > len(lines.tokens(line))) or hexadecimal or no_flow
    )


def _without_heading(
    text: Sequence[str],
    first: int,
    titles: dict[int, str],
    comments: dict[int, str],
    ended: bool,
    base: int | None,
    given: Columns | None,
) -> tuple[int, RowFormat] | None:
    """The columns are given, or named in a comment, or known from the row at `first`, or else in order."""
    row = lines.without_remark(text[first])
    try:
        separator = _separator_of_row(row)
        cells = lines.split_at_tabs(row) if separator == "\t" else lines.split(row, separator)
    except ValueError as error:
        raise LineError(first, error) from None
    columns = given or _commented(comments, len(cells)) or _recognised(cells)
    for index, title in titles.items():
        _check_title(index, title, separator, len(cells), settled=bool(given))
    if not columns:
        for index, remark in comments.items():
            if _may_name_columns(remark, separator, len(cells)):
                _check_names(index, remark)
        _check_in_order(first, cells)
    if columns and columns.tool and "\t" in row:
        separator, cells = "\t", text[first].split("\t")
    table = Table(
        (columns or IN_ORDER).widened(len(columns.names if columns and columns.tool == "tshark" else cells)),
        separator,
        named=bool(columns and columns.tool),
        maybe_tshark=not (columns or titles) and is_address(cells[0]) and cells[4].isdecimal(),
    )
    # A comment that names columns is not read again, but any other may be a row that starts as one does.
    start = (
        max([*titles, *(index for index, remark in comments.items() if columns_in(remark))], default=-1) + 1
    )
    presumed = 10 if len(list(filter(None, cells))) > 5 else None  # ClassBench's traces are decimal
    return _with_base(table, text, start, ended, base, presumed)


def _separator_of_row(row: str) -> str:
    """Tabs only align a trace's numbers, but in an export two of them enclose an empty cell."""
    separator, cells = lines.separator_of(row), row.split("\t")
    if separator != "\t":
        return separator
    exported = len(cells) >= 5 and cells[1] and (lines.count_values(row)[0] if cells[2] else not cells[3])
    return separator if exported else lines.WHITESPACE


def _commented(comments: dict[int, str], width: int) -> Columns | None:
    """The columns that the nearest comment names. A sentence that lists the five in order changes nothing."""
    for index, remark in reversed(comments.items()):
        if remark.startswith(ZEEK_NAMES):
            _check_names(index, remark)
        if columns := columns_in(remark):
            if columns.tool or len(columns.names) == width or (len(columns.names) == 5 and width > 5):
                return columns
            named = columns.fields[:5] if width > 5 else [field for field in columns.fields if field != OTHER]
            if tuple(named) != IN_ORDER.fields:
                raise LineError(index, f"this names {len(columns.names)} columns, but the rows have {width}")
    return None


def _recognised(cells: list[str]) -> Columns | None:
    row = ",".join(cells).lower()
    return next(
        (name_columns(tuple(names.split())) for shape, names in _UNNAMED.items() if re.fullmatch(shape, row)),
        None,
    )


def _check_title(index: int, title: str, separator: str, width: int, settled: bool) -> None:
    cells = title.split(None if separator == lines.WHITESPACE else separator)
    filled = [text for cell in cells if (text := cell.strip('" ').lower())]
    as_wide = len(cells) == width if separator == lines.WHITESPACE else len(cells) >= 5 and len(filled) >= 3
    valued = any(cell.isdecimal() or cell in PROTOCOLS for cell in filled[2:5])
    if not lines.is_words(title) or (as_wide and valued):
        raise LineError(index, f"this is not a row of {', '.join(FIELDS)}. If it is a title, start it with #")
    if not settled and (as_wide or count_hints(title) >= 3):
        _check_names(index, title)


def _may_name_columns(remark: str, separator: str, width: int) -> bool:
    """Whether a comment could give the columns another order than the usual one."""
    if [word[0].lower() for word in _KEYWORD.findall(remark)] == list("sdsdp"):
        return False
    hints, words = count_hints(remark), len(lines.tokens(remark))
    separated = separator != lines.WHITESPACE and remark.count(separator) == width - 1
    return lines.is_words(remark) and (separated or (hints >= 3 and (words == width or 2 * hints >= words)))


def _check_names(index: int, line: str) -> None:
    """Refuse names that are not understood: reading by position could swap the two ends."""
    try:
        name_columns(names_in(line))
    except ValueError as error:
        raise LineError(index, f"{error}. If this line names no columns, delete it") from None


def _check_in_order(index: int, cells: list[str]) -> None:
    if "→" in cells:
        raise LineError(index, f"tshark's summary does not hold the 5-tuple. {tshark.ADVICE}")
    if len(cells) < 5:
        raise LineError(index, _EXPECTED)
    if is_address(cells[0]) and cells[2] in ("6", "17") and cells[4].lower() not in ("6", "17", "tcp", "udp"):
        raise LineError(
            index, f"the protocol could be the third field or the fifth, so name the columns. {ADVICE}"
        )


def _with_base(
    table: Table, text: Sequence[str], start: int, ended: bool, base: int | None, presumed: int | None
) -> tuple[int, RowFormat] | None:
    if base is None and not table.columns.tool:
        rows = _rows(table, text, start)
        if first := next(rows, None):
            index, five = first
            if re.search("[.:xX-]", five[0]):
                base = 10
            elif presumed:
                base = 16 if _HEXADECIMAL_ROW.fullmatch(" ".join(five)) else presumed
            else:
                base = _vote(index, [five, *(five for _, five in itertools.islice(rows, _SAMPLE - 1))], ended)
        if base is None and not ended:
            return None
    return start, dataclasses.replace(table, base=base or 10)


def _rows(table: Table, text: Sequence[str], start: int) -> Iterator[tuple[int, list[str]]]:
    """The five fields of each row, with its index. A faulty row is reported when it is read."""
    for index in range(start, len(text)):
        if not lines.is_blank(text[index]) and lines.comment(text[index]) is None:
            try:
                yield index, table.columns.five(table.cells(text[index]))
            except ValueError:
                yield index, ["-"] * 5


def _vote(index: int, rows: list[list[str]], ended: bool) -> int | None:
    """Five bare numbers may be decimal or hexadecimal. None if later rows may tell."""
    fields = [(text, top) for row in rows for text, top in zip(row, MAXIMA, strict=True)]
    numbers = [(text, top) for text, top in fields if re.fullmatch("[0-9a-fA-F]+", text)]
    # Counted, so that one mistyped field is reported as such and does not turn the whole file.
    for_hex = sum(not text.isdigit() or (text[0] == "0" and len(text) > 1) for text, _ in numbers)
    for_decimal = sum(text.isdigit() and int(text, 16) > top for text, top in numbers)
    if for_hex != for_decimal:
        return 16 if for_hex > for_decimal else 10
    if not ended and len(rows) < _SAMPLE:
        return None
    if ended and len(rows) < _SAMPLE and all(len(text) == 1 for text, _ in numbers):
        return 10
    raise LineError(
        index, "the numbers could be decimal or hexadecimal. Say which with --numbers, or numbers="
    )
