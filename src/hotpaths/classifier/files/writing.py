"""Write IPv4 rules and headers as hexadecimal fields."""

import binascii

import numpy as np
from numpy.typing import NDArray

from hotpaths.classifier.files.source import PathLike
from hotpaths.classifier.model import Headers, Rules

_DIGITS = (8, 8, 4, 4, 2)
_ROWS_AT_ONCE = 1 << 16


def write_rules(path: PathLike, rules: Rules) -> None:
    _check_ipv4(rules.low[:, 4])
    bounds = np.stack([rules.low, rules.high], axis=2).reshape(-1, 10)
    _write(path, [*bounds.T, rules.values], [*np.repeat(_DIGITS, 2), 2])


def write_headers(path: PathLike, headers: Headers) -> None:
    _check_ipv4(headers.words[:, 3])
    _write(path, list(headers.columns()), list(_DIGITS))


def _check_ipv4(protocols: NDArray[np.uint32]) -> None:
    if protocols.max(initial=0) > 255:
        raise ValueError("the hexadecimal format holds only IPv4")


def _write(path: PathLike, columns: list[NDArray], digits: list[int]) -> None:
    """Every field is first spelt as 8 digits and a space; `kept` then drops the leading digits."""
    kept = np.concatenate([np.arange(9 * i + 8 - width, 9 * i + 9) for i, width in enumerate(digits)])
    with open(path, "wb") as file:
        for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
            rows = np.column_stack([column[start : start + _ROWS_AT_ONCE] for column in columns])
            text = binascii.hexlify(rows.astype(">u4").tobytes(), " ", 4) + b" "
            lines = np.frombuffer(text, np.uint8).reshape(len(rows), -1).take(kept, axis=1)
            lines[:, -1] = ord("\n")
            file.write(lines.data)
