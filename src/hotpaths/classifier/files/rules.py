"""Rule files: ClassBench, and hexadecimal ranges."""

import array
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hotpaths.classifier.files import lines, values
from hotpaths.classifier.files.columns import OTHER, field_named
from hotpaths.classifier.files.source import InputError, PathLike, opened, pieces
from hotpaths.classifier.model import FIELDS, MAXIMA, Rules, check_rule_count, make_rules, with_ipv6

_CLASSBENCH = re.compile(
    r"@?(\S+)/(\S+) (\S+)/(\S+) (\w+) ?: ?(\w+) (\w+) ?: ?(\w+) (\w+)/(\w+)(?: (\w+)/(\w+))?"
)
# A rule in another syntax is refused, and not taken for a title.
_RULE_WORDS = re.compile(
    r"(^| )[@*]|^#|\d/\d+ \S+/\d|\.\d+/\d|^-[AIP] |\bany\b.*\b(any|tcp|udp|icmp|\d+)\b"
    r"|^(\d+ |default |access-list \S+ )?(permit|deny|allow|accept|drop|reject|block|pass)\b",
    re.IGNORECASE,
)
_BOUND = re.compile(r"(low?|hi(gh)?|min|max|start|end|first|last|range|prefix|mask|net)\W*$", re.IGNORECASE)


class UnusedColumnWarning(UserWarning):
    """The file's rules have a condition that is not part of the 5-tuple."""


class _Rule(NamedTuple):
    bounds: list[int]  # low and high of each field
    value: int = 0
    ipv6: bool = False
    uses_flags: bool = False


def read_rules(path: PathLike) -> Rules:
    """Read ClassBench rules, IPv4 or IPv6, or rules of 11 hexadecimal fields."""
    table, wide, flagged = array.array("I"), {}, 0
    for count, rule in enumerate(_rules(path)):
        if rule.ipv6:
            wide[count], rule.bounds[:4] = rule.bounds[:4], [0] * 4
        table.extend((*rule.bounds, rule.value))
        flagged += rule.uses_flags
    if flagged:
        message = (
            f"{path}: the TCP flags of {flagged:,} rules are ignored, as they are not part of the 5-tuple"
        )
        warnings.warn(message, UnusedColumnWarning, stacklevel=2)
    rows = np.array(table, np.uint32).reshape(-1, 11)
    return with_ipv6(make_rules(rows[:, 0:10:2], rows[:, 1:10:2], rows[:, 10]), wide)


def _rules(path: PathLike) -> Iterator[_Rule]:
    count = 0
    titles: list[int] = []
    with opened(path) as window:
        for numbers, text in pieces(path, window):
            for number, line in zip(numbers, text.decode(errors="replace").split("\n"), strict=False):
                try:
                    if not count:
                        _check_order(line)
                    if not (rule := _without_comment(line)):
                        continue
                    if not count and len(titles) < lines.MOST_TITLES and _is_title(rule):
                        titles.append(number)
                        continue
                    check_rule_count(count := count + 1)
                    yield _checked(_classbench(rule) if "/" in rule or "@" in rule else _hexadecimal(rule))
                except ValueError as error:
                    raise InputError(path, f"line {number}", str(error)) from None
    if titles and not count:
        raise InputError(
            path, f"line {titles[0]}", "this is neither a ClassBench rule nor 11 hexadecimal fields"
        )


def _without_comment(line: str) -> str:
    """The line's fields, with a space between them."""
    if lines.is_blank(line) or lines.comment(line) is not None:
        return ""
    if line.lstrip().startswith(";") and not lines.is_words(line):
        raise ValueError("the first ; could start a comment, or follow an empty cell. Use # for a comment")
    line = lines.without_remark(line).partition("//")[0]
    rule, _, remark = line.partition(";")
    if remark and len(rule.split()) >= 5 and not re.search(r"@|/\d", remark):
        line = rule
    return " ".join(lines.tokens(line))


def _is_title(line: str) -> bool:
    return lines.is_words(line) and not _RULE_WORDS.search(line)


def _check_order(line: str) -> None:
    """Rules are read by position, so names above them must not say otherwise."""
    names = re.split(r"[,;|\t]", line) if lines.separator_of(line) != lines.WHITESPACE else line.split()
    fields = [field for name in names if (field := field_named(_BOUND.sub("", name))) != OTHER]
    if len(set(fields)) >= 4 and fields != sorted(fields):
        raise ValueError(f"these columns are in another order than a rule's: {', '.join(FIELDS)}")


def _hexadecimal(line: str) -> _Rule:
    tokens = line.split()
    if len(tokens) != 11:
        raise ValueError(
            f"expected 11 hexadecimal fields, or a ClassBench rule, but found {len(tokens)} fields"
        )
    bounds = [values.number(text, FIELDS[i // 2], MAXIMA[i // 2], 16) for i, text in enumerate(tokens[:10])]
    return _Rule(bounds, values.number(tokens[10], "value", 255, 16))


def _classbench(line: str) -> _Rule:
    match = _CLASSBENCH.fullmatch(line) if len(line) < 300 else None
    if not match:
        raise ValueError(
            "expected a ClassBench rule: @SOURCE/BITS DESTINATION/BITS LOW : HIGH LOW : HIGH PROTOCOL/MASK"
        )
    fields = match.groups()
    source, source_bits = _prefix(fields[0], fields[1], FIELDS[0])
    destination, destination_bits = _prefix(fields[2], fields[3], FIELDS[1])
    values.check_family(source_bits, destination_bits)
    ports = [values.number(text, FIELDS[2 + i // 2], 65535) for i, text in enumerate(fields[4:8])]
    protocol = values.number(fields[8], "protocol", 255)
    free = 255 - values.number(fields[9], "protocol mask", 255)
    if free & (free + 1):
        raise ValueError(f"the protocol mask {fields[9]} does not describe a range")
    uses_flags = fields[11] is not None and values.number(fields[11], "flags mask", 65535, 16) != 0
    return _Rule(
        [*source, *destination, *ports, protocol & ~free, protocol | free], 0, source_bits == 128, uses_flags
    )


def _prefix(text: str, length: str, name: str) -> tuple[tuple[int, int], int]:
    """The range, whatever its host bits say, and the address's number of bits."""
    start, bits = values.address(text, name)
    if text.isdecimal() and 0 < start < 1 << 24:
        raise ValueError(f"the {name} {text}/{length} is shortened: write all four of its numbers")
    free = (1 << bits - values.number(length, f"{name}'s prefix length", bits)) - 1
    return (start & ~free, start | free), bits


def _checked(rule: _Rule) -> _Rule:
    for field, name in enumerate(FIELDS):
        if rule.bounds[2 * field] > rule.bounds[2 * field + 1]:
            raise ValueError(f"the {name} range is reversed")
    return rule
