"""Which columns hold the 5-tuple, by their names, and the header in a row of them."""

import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hotpaths.classifier.files import tshark, values
from hotpaths.classifier.files.values import Header, UnreadError
from hotpaths.classifier.model import FIELDS, IPV6, NOT_IP

Tool = Literal["nfdump", "tshark", "Zeek"]

OTHER = -1  # in place of a column's field
ADVICE = "Names such as src, dst, sport, dport and proto work; --columns, or columns=, gives them in order"

_SOURCE, _DESTINATION = "(s|src|source|(id)?orig)", "(d|dst|dest|destination|(id)?resp)"
_ADDRESS = "(a|h|host|ip|ipv[46]|[46]|ipv?[46]?addr)?(addr|address)?"
# Column names, in lower case and without punctuation.
_NAMES = tuple(
    re.compile(pattern)
    for pattern in (
        f"(ip|ipv[46])?{_SOURCE}{_ADDRESS}",
        f"(ip|ipv[46])?{_DESTINATION}{_ADDRESS}",
        f"(tcp|udp|l4)?{_SOURCE}(l4|transport)?(p|pt|port)|portsrc",
        f"(tcp|udp|l4)?{_DESTINATION}(l4|transport)?(p|pt|port)|portdst",
        "(ip|l4)?(pr|prot|proto|protocol)(name|num|number|id|identifier)?",
    )
)
_HINT = re.compile(
    r"src|dst|source|dest|port|proto|addr|host|client|server|local|remote|\bip\b", re.IGNORECASE
)


class Columns(NamedTuple):
    names: tuple[str, ...]
    fields: tuple[int, ...]  # for each column, which of the five it holds, or OTHER
    tool: Tool | None  # these put other things, such as ICMP's type, in the ports of a protocol that has none

    def widened(self, width: int) -> "Columns":
        extra = width - len(self.names)
        return Columns(self.names + ("",) * extra, self.fields + (OTHER,) * extra, self.tool)

    def five(self, cells: Sequence[str]) -> list[str]:
        if self.tool == "tshark":
            return tshark.five(dict(zip(self.names, cells, strict=False)))
        return [cells[self.fields.index(field)] for field in range(5)]

    def header(self, cells: Sequence[str], base: int) -> Header:
        five = self.five(cells)
        if set(five) == {"-"}:  # a row that says that it has no flow
            return Header(0, 0, 0, 0, NOT_IP)
        five = ["" if text == "-" else text for text in five]
        (src, bits), (dst, dst_bits) = (values.address(five[i], FIELDS[i], base) for i in (0, 1))
        values.check_family(bits, dst_bits)
        if self.tool and re.match("[A-Za-z]", five[4]) and five[4].lower() not in values.PROTOCOLS:
            raise UnreadError(f"{self.tool} gives the protocol as {five[4][:60]!r}, and not its number")
        protocol = values.number(five[4], FIELDS[4], 255, base)
        if self.tool == "Zeek" and (protocol, bits) == (values.PROTOCOLS["icmp"], 128):
            protocol = values.PROTOCOLS["icmpv6"]
        if not values.WITH_PORTS[protocol]:
            five[2:4] = ("0", "0") if self.tool else (five[2] or "0", five[3] or "0")
        sport, dport = (values.number(five[i], FIELDS[i], 65535, base) for i in (2, 3))
        return Header(src, dst, sport, dport, protocol + IPV6 * (bits == 128))


def field_named(name: str) -> int:
    plain = re.sub("[^a-z0-9]", "", name.lower())
    return next((field for field, pattern in enumerate(_NAMES) if pattern.fullmatch(plain)), OTHER)


def count_hints(line: str) -> int:
    """How many words suggest that a line names columns."""
    return len(_HINT.findall(line))


@functools.lru_cache(maxsize=256)
def name_columns(names: tuple[str, ...]) -> Columns:
    """Raises ValueError unless the names settle all five fields."""
    names = tuple(name.strip().lower() for name in names)
    tool = _tool(set(names))
    fields = [tshark.FIELD_OF.get(name, OTHER) if tool == "tshark" else field_named(name) for name in names]
    if tool == "Zeek" and {"proto", "ip_proto"} <= set(names):  # the first knows only TCP, UDP and ICMP
        fields[names.index("proto")] = OTHER
    for field, name in enumerate(FIELDS):
        if field not in fields:
            raise ValueError(
                f"no column is named as the {name}. {tshark.ADVICE if tool == 'tshark' else ADVICE}"
            )
        if fields.count(field) > 1 and tool != "tshark":
            raise ValueError(f"several columns could be the {name}. {ADVICE}")
    return Columns(names, tuple(fields), tool)


def _tool(names: set[str]) -> Tool | None:
    if {"ip.src", "ipv6.src"} & names and any(name.startswith(("tcp.", "udp.", "sctp.")) for name in names):
        return "tshark"
    if {"id.orig_h", "id_orig_h"} & names:
        return "Zeek"
    if {"sa", "pr", "ts"} <= names or {"firstseen", "srcaddr"} <= names or {"src4_addr", "src6_addr"} & names:
        return "nfdump"
    return None


IN_ORDER = name_columns(("src", "dst", "sport", "dport", "proto"))
