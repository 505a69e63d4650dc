"""Names, numbers and tables, for people."""

import re
import sys
from collections.abc import Collection, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "bytes": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
}


def label(name: str, params: Sequence[str]) -> str:
    """A case's name as asv writes it, and as `-b` matches it."""
    return f"{name}({', '.join(params)})" if params else name


def accepted_in(text: str) -> list[str]:
    """The names on `Accept-Regression:` lines, in commit messages or a pull request's description."""
    lines = re.findall(r"^[ \t]*Accept-Regression:(.*)$", text, re.MULTILINE | re.IGNORECASE)
    return [name for line in lines if (name := line.strip().strip("`"))]


def is_named(benchmark: str, params: Sequence[str], name: str) -> bool:
    """Whether `name` is that of the case, or of its benchmark, class or module."""
    return name == label(benchmark, params) or f"{benchmark}.".startswith(f"{name}.")


def quantity(value: float, unit: str) -> str:
    """Such as "1.234 ms". asv's placeholder unit, "unit", is left out."""
    scales = _SCALES.get(unit, ((1, "" if unit == "unit" else unit),))
    scale, symbol = next((pair for pair in scales if abs(value) >= pair[0]), scales[-1])
    return f"{value / scale:.4g} {symbol}".strip()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def one_line(text: str, limit: int = 300) -> str:
    """Text with nothing that a terminal or a page would act on."""
    text = "".join(c if c.isprintable() else " " for c in re.sub(r"\x1b\[[0-9;]*m", "", text[: 4 * limit]))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def console() -> Console:
    """Standard output, with no markup. In a log, nothing is gained by wrapping at 80 columns."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 500)


def print_table(
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    right: Collection[str] = (),
    styles: Sequence[str | None] | None = None,
) -> None:
    """Columns with nothing in them are left out."""
    used = [i for i in range(len(columns)) if any(row[i] for row in rows)]
    table = Table(box=None, pad_edge=False)
    for i in used:
        short = all(len(row[i]) <= 16 for row in rows)
        table.add_column(
            columns[i], justify="right" if columns[i] in right else "left", overflow="fold", no_wrap=short
        )
    for row, style in zip(rows, styles or [None] * len(rows), strict=True):
        table.add_row(*(Text(one_line(row[i])) for i in used), style=style)
    if rows:
        console().print(table)
