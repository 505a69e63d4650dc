"""Rule and header files in hexadecimal: 11 fields to a rule, 5 to a header."""

import os
import re
from collections.abc import Iterator

import numpy as np

from hotpaths.classifier.model import FIELDS, MAXIMA, Headers, Rules, make_headers, make_rules

PathLike = str | os.PathLike[str]

_HEADER = list(zip(FIELDS, MAXIMA, strict=True))
_RULE = [*(field for field in _HEADER for _ in range(2)), ("value", 255)]


def read_rules(path: PathLike) -> Rules:
    """Read rules: the inclusive low and high of each of the five fields, then a value byte."""
    rows = []
    for where, row in _rows(path, _RULE):
        for field, name in enumerate(FIELDS):
            if row[2 * field] > row[2 * field + 1]:
                raise ValueError(f"{where}: the {name} range is reversed")
        rows.append(row)
    table = np.array(rows, np.uint32).reshape(-1, 11)
    return make_rules(table[:, 0:10:2], table[:, 1:10:2], table[:, 10])


def read_headers(path: PathLike) -> Headers:
    """Read headers: source, destination, source port, destination port and protocol."""
    return make_headers(*np.fromiter((row for _, row in _rows(path, _HEADER)), np.dtype((np.uint32, 5))).T)


def write_rules(path: PathLike, rules: Rules) -> None:
    bounds = np.stack([rules.low, rules.high], axis=2).reshape(-1, 10)
    np.savetxt(path, np.column_stack([bounds, rules.values]), fmt=_format(_RULE))


def write_headers(path: PathLike, headers: Headers) -> None:
    np.savetxt(path, np.column_stack(headers.columns()), fmt=_format(_HEADER))


def _format(fields: list[tuple[str, int]]) -> str:
    return " ".join(f"%0{maximum.bit_length() // 4}x" for _, maximum in fields)


def _rows(path: PathLike, fields: list[tuple[str, int]]) -> Iterator[tuple[str, list[int]]]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            where = f"{path}, line {number}"
            tokens = re.findall(r"[^\s,;]+", line.partition("#")[0])
            if not tokens:
                continue
            if len(tokens) != len(fields):
                raise ValueError(f"{where}: expected {len(fields)} hexadecimal fields, found {len(tokens)}")
            for token, (name, maximum) in zip(tokens, fields, strict=True):
                if not re.fullmatch(r"(0[xX])?[0-9a-fA-F]+", token) or int(token, 16) > maximum:
                    raise ValueError(
                        f"{where}: the {name} {token[:40]!r} is not hexadecimal 0 to {maximum:x}"
                    )
            yield where, [int(token, 16) for token in tokens]
