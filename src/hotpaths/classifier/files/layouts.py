"""The ways in which a line can hold a header. `read` gives None for a line that is no row."""

import json
import re
from dataclasses import dataclass

from hotpaths.classifier.files import lines, tshark
from hotpaths.classifier.files.columns import IN_ORDER, Columns, field_named, name_columns
from hotpaths.classifier.files.source import MAX_LINE
from hotpaths.classifier.files.values import Header, UnreadError

ZEEK_NAMES = "fields\t"  # starts the comment that has them
NFDUMP_HEADING = re.compile(r"(Date|Event time).* Src IP Addr:Port +Dst IP Addr:Port.*")
NFDUMP_FLOW = re.compile(r"\s(\S+) +([\da-f.:]+[:.]\d+) +<?-> +([\da-f.:]+[:.]\d+)(?:\s|$)")
_NFDUMP_ENDS = re.compile(r"(\d+(?:\.\d+){3}):([\d.]+)|(.*:.*?(?:\.\d+\.\d+\.\d+)?)\.([\d.]+)")
_NFDUMP_SUMMARY = re.compile(
    r"(Summary|No match(ing|ed) flows|Time window:|Total (flows|records) processed:|Sys:|flows\Wbytes\W).*"
    r"|\d+(\W\d+){5}\W*"
)


class NewColumns(Exception):
    """This line names other columns than those in use, as where two files were joined."""


@dataclass(frozen=True)
class Table:
    """Rows of cells: a trace, CSV or a log."""

    columns: Columns
    separator: str
    base: int = 10
    named: bool = True  # if not, a comment may follow a row
    maybe_tshark: bool = False  # so that a row of empty cells may be a packet

    def read(self, line: str) -> Header | None:
        if lines.is_blank(line):
            return self._blank(line)
        if (text := lines.comment(line)) is not None:
            self._check_comment(line, text)
            return None
        try:
            return self.columns.header(self.cells(line), self.base)
        except ValueError:
            if self._names_columns(line) or (
                self.columns.tool == "nfdump" and _NFDUMP_SUMMARY.fullmatch(line)
            ):
                return None
            raise

    def cells(self, line: str) -> list[str]:
        width = len(self.columns.names)
        if self.columns.tool == "Zeek" and self.separator == "\t":
            cells = lines.split_at_tabs(line)
        elif self.columns.tool == "tshark" and self.separator == lines.WHITESPACE:
            cells = [cell.strip('"') for cell in line.split(" ")]  # two spaces enclose an empty cell
        else:
            cells = lines.split(line if self.named else lines.without_remark(line), self.separator)
        if len(cells) != width and self.separator == "\t" and not self.named:  # tabs may only align
            cells = max(cells, lines.without_remark(line).split(), key=lambda found: len(found) == width)
        if len(cells) > width and self.columns.tool == "tshark" and self.separator == ",":
            return (
                tshark.regroup(self.columns.names, cells) if any(cells[width:]) or _nested(cells) else cells
            )
        if len(cells) < width or any(cells[width:]):  # a spreadsheet may add empty cells
            raise ValueError(f"found {len(cells)} fields, where the file began with {width}")
        return cells

    def _blank(self, line: str) -> Header | None:
        if line.count(self.separator) != len(self.columns.names) - 1:
            return None
        if self.maybe_tshark and self.separator != lines.WHITESPACE:
            raise ValueError(
                "a row of empty cells could be a packet that is not IP, or no row. Delete it, or name the "
                "columns: with tshark's -E header=y, or with --columns"
            )
        return self.columns.header([], self.base) if self.columns.tool == "tshark" else None

    def _check_comment(self, line: str, text: str) -> None:
        """Unless its first cell is one of the five, a row could start as a comment does."""
        if text.startswith(ZEEK_NAMES):
            name_columns(names_in(text))
        if self._names_columns(text) or self.columns.fields[0] >= 0:
            return
        try:
            self.columns.header(self.cells(line), self.base)
        except ValueError:
            return
        raise ValueError(
            "this could be a comment or a row. Delete it, or put its first cell in quotation marks"
        )

    def _names_columns(self, line: str) -> bool:
        """Whether the line repeats the columns in use. Raises NewColumns if it names others."""
        if not (found := columns_in(line)):
            return False
        if found.widened(len(self.columns.names))[1:] != self.columns[1:] or (
            found.tool == "tshark" and found.names != self.columns.names
        ):
            raise NewColumns
        return True


class JsonObjects:
    """Flat objects, with keys for column names: one on each line, or each from a line `{` to a line `}`."""

    def __init__(self) -> None:
        self.unfinished = ""

    def read(self, line: str) -> Header | None:
        line = line.strip()
        if not self.unfinished and (line in ("", "[", "]", ",") or lines.comment(line) is not None):
            return None
        text, self.unfinished = self.unfinished + line, ""
        if (text != line or line == "{") and not line.startswith("}") and len(text) < MAX_LINE:
            self.unfinished = text
            return None
        try:
            record = json.loads(text.removesuffix(","))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise ValueError(
                "expected a flat JSON object, as Zeek and nfdump write. From other tools, export CSV"
            )
        if not {2, 3} & set(map(field_named, record)):  # left out for ICMP, say
            record |= {"sport": None, "dport": None}
        cells = ["" if value is None else str(value) for value in record.values()]
        return name_columns(tuple(record)).header(cells, 10)


class NfdumpText:
    """nfdump's line, long and extended formats."""

    _COLUMNS = IN_ORDER._replace(tool="nfdump")

    def read(self, line: str) -> Header | None:
        if flow := NFDUMP_FLOW.search(line):
            protocol, *ends = flow.groups()
            if ".." in ends[0] + ends[1]:
                raise UnreadError("nfdump has shortened an IPv6 address: give it -6, or -o csv")
            (src, sport), (dst, dport) = map(_nfdump_end, ends)
            return self._COLUMNS.header([src, dst, sport, dport, protocol], 10)
        known = NFDUMP_HEADING.fullmatch(line) or _NFDUMP_SUMMARY.fullmatch(line)
        if known or lines.is_blank(line) or lines.comment(line) is not None:
            return None
        raise ValueError("expected a flow as nfdump prints it: PROTOCOL SOURCE:PORT -> DESTINATION:PORT")


RowFormat = Table | JsonObjects | NfdumpText


def names_in(line: str) -> tuple[str, ...]:
    """A line's cells, without a label such as Zeek's `fields` or `Columns:`."""
    line = re.sub(r"(?i)^ *(fields|columns|format)[ \t]+|^[\w ]+: ", "", line)
    return tuple(lines.split(line, lines.separator_of(line)))


def columns_in(line: str) -> Columns | None:
    """The columns, if the line names all five."""
    try:
        return name_columns(names_in(line))
    except ValueError:
        return None


def _nested(cells: list[str]) -> bool:
    return lines.count_values(" ".join(cells))[0] > 2


def _nfdump_end(text: str) -> tuple[str, str]:
    """An IPv4 address ends at a colon, and an IPv6 one at a dot. ICMP's port has a dot of its own."""
    match = _NFDUMP_ENDS.fullmatch(text)
    if not match:
        raise ValueError(f"{text[:60]!r} is not an address with a port")
    return match[1] or match[3], match[2] or match[4]
