"""What a line of text is: blank, a comment, a title or data; and how it splits into cells."""

import csv
import re

from hotpaths.classifier.files.values import is_address

WHITESPACE = " "  # as a separator, any run of spaces and tabs
COMMENT_STARTS = b"#;/"
MOST_TITLES = 10

_BLANK = re.compile(r'[\s,;|"]*|[\s|+:]*(---|===)[-=\s|+:]*')  # or a table's horizontal rule
_SPREADSHEET_ERROR = r"#(N/A|REF!|NAME\?|VALUE!|NUM!|DIV/0!|###+[,;\t]+[^,;\t])"
_COMMENT = re.compile(rf"\s*((?!{_SPREADSHEET_ERROR})#+|//+|;(?!([^;]*;){{3}}))")
_NUMBER = re.compile(r"(0x)?[0-9a-f]*\d[0-9a-f]*(\.0)?|f+", re.IGNORECASE)


def is_blank(line: str) -> bool:
    return bool(_BLANK.fullmatch(line))


def comment(line: str) -> str | None:
    """The text of a comment. A semicolon starts one, unless it is also the line's separator."""
    match = _COMMENT.match(line)
    return line[match.end() :] if match else None


def without_remark(line: str) -> str:
    row, mark, _ = line.partition("#")
    return row.rstrip() if mark and row.strip() else line


def tokens(line: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', line)


def count_values(line: str) -> tuple[int, int]:
    """How many addresses, and how many numbers."""
    found = tokens(line)
    addresses = sum(is_address(token.lstrip("@").partition("/")[0]) for token in found)
    return addresses, sum(len(token) <= 40 and bool(_NUMBER.fullmatch(token)) for token in found)


def is_words(line: str) -> bool:
    """Whether a line could be a title. One with an address or several numbers is data, however faulty."""
    addresses, numbers = count_values(line)
    return (
        not addresses
        and numbers < 3
        and 2 * numbers <= len(tokens(line))
        and not re.search(r"(\d\.){3}", line)
    )


def separator_of(line: str) -> str:
    """The commonest separator outside quotes, if there are enough for a row."""
    bare = re.sub(r'"[^"]*"', "", line)
    separator = max(",;|\t", key=bare.count)
    return separator if bare.count(separator) >= 3 else WHITESPACE


def split_at_tabs(line: str) -> list[str]:
    """For a log that does not escape quotation marks."""
    return [cell.strip('" ') for cell in line.split("\t")]


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == WHITESPACE else [cell.strip() for cell in line.split(separator)]
    line = line if separator == "\t" else line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    if cells[-1].endswith("\n"):
        raise ValueError("a quotation mark is not closed on this line")
    return [cell.strip() for cell in cells]
