"""Work out from its first lines how a text file of headers is laid out."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from hotpaths.classifier.files.source import InputError, PathLike, is_title
from hotpaths.classifier.model import FIELDS, MAXIMA

_SOURCE, _DESTINATION = "(s|src|source|idorigh?)", "(d|dst|dest|destination|idresph?)"
_ADDRESS = "(a|ip|ipv[46])?(addr|address)?"
# Column names, in lower case and without punctuation.
_NAMES = tuple(
    re.compile(pattern)
    for pattern in (
        f"(ip|ipv[46])?{_SOURCE}{_ADDRESS}",
        f"(ip|ipv[46])?{_DESTINATION}{_ADDRESS}",
        f"(tcp|udp|l4)?{_SOURCE}(p|pt|port)|portsrc",
        f"(tcp|udp|l4)?{_DESTINATION}(p|pt|port)|portdst",
        "(ip|l4)?(pr|prot|proto|protocol)(number|id)?",
    )
)
_MOST_TITLE_LINES = 10


class Layout(NamedTuple):
    skip: int  # lines above the data
    separator: str  # a space stands for any run of spaces and tabs
    width: int  # fields to a line
    columns: Sequence[int]  # which of them are the five
    base: int
    named: bool


def detect(path: PathLike, first: int, lines: list[str], base: int | None) -> Layout | None:
    """None if the lines are all blank or comments."""
    content = [(i, line) for i, line in enumerate(lines) if line.strip(' \t,;|"') and line.lstrip()[0] != "#"]
    for position, (i, line) in enumerate(content):
        separator = max(",;|", key=line.count) if re.search("[,;|]", line.partition("#")[0]) else " "
        try:
            if named := _named(line, separator):
                return Layout(i + 1, *named, base or 10, True)
            if is_title(line) and position < min(_MOST_TITLE_LINES, len(content) - 1):
                continue
            rows = [_split(text.partition("#")[0], separator) for _, text in content[position:][:1000]]
            if len(rows[0]) < 5 or is_title(line):
                raise ValueError(f"expected five fields or their column names: {', '.join(FIELDS)}")
            return Layout(i, separator, len(rows[0]), range(5), base or _base(rows), False)
        except (ValueError, csv.Error) as error:
            raise InputError(path, f"line {first + i}", str(error)) from None
    return None


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    return [
        field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]


def _named(line: str, separator: str) -> tuple[str, int, list[int]] | None:
    """The separator, the width and the five columns, if this line names them."""
    separator = "\t" if separator == " " and "\t" in line else separator
    names = [re.sub("[^a-z0-9]", "", name.lower()) for name in _split(line, separator)]
    found = [[i for i, name in enumerate(names) if pattern.fullmatch(name)] for pattern in _NAMES]
    if sum(map(bool, found)) < 2 or len(names) < 4:
        return None
    for field, columns in zip(FIELDS, found, strict=True):
        if len(columns) != 1:
            problem = "several columns could be" if columns else "no column is named as"
            raise ValueError(f"{problem} the {field}. Names such as src, dst, sport, dport and proto work")
    return separator, len(names), [columns[0] for columns in found]


def _base(rows: list[list[str]]) -> int:
    """ClassBench traces are decimal, with six or more fields. Five bare numbers may be hexadecimal."""
    if len([field for field in rows[0] if field]) > 5 or re.search("[.:xX]", rows[0][0]):
        return 10
    fields = [(text, top) for row in rows for text, top in zip(row, MAXIMA, strict=False)]
    numbers = [(text, top) for text, top in fields if re.fullmatch("[0-9a-fA-F]+", text)]
    # Counted, so that one mistyped field is reported as such and does not turn the whole file.
    for_hex = sum(not text.isdigit() or (text[0] == "0" and len(text) > 1) for text, _ in numbers)
    for_decimal = sum(text.isdigit() and int(text, 16) > top for text, top in numbers)
    if for_hex == for_decimal and any(len(text) > 1 for text, _ in numbers):
        raise ValueError("the numbers could be decimal or hexadecimal. Say which with --numbers, or numbers=")
    return 16 if for_hex > for_decimal else 10
