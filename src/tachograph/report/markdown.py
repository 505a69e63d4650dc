"""A report as a GitHub comment. Every piece of a user's text stands in a code span."""

import re
from collections.abc import Iterable

from tachograph.gate.report import Finding, Report
from tachograph.report import wording
from tachograph.text import one_line

LIMIT = 65_536  # characters in a GitHub comment
_ROOM = 45_000  # bytes for rows and notes; the rest is for the frame
_LISTED = 10
_LONGEST_LISTED = 200  # characters


def render(report: Report) -> str:
    shard = f", shard {report.shard[0]}/{report.shard[1]}" if report.shard[1] > 1 else ""
    parts = [
        f"## {wording.conclusion(report)}",
        f"{code(report.head[:8])} against {code(report.base[:8])}{shard}: {wording.tally(report)}.",
        *(f"**Error:** {code(error)}" for error in report.errors[:_LISTED]),
        *(f"**Note:** {code(note)}" for note in wording.notes(report)[:_LISTED]),
    ]
    notable, routine, notes, left_out = _fit(report)
    if notable:
        parts.append(_table(notable))
    parts.append("\n".join(notes))
    for heading, listed in wording.coverage(report):
        parts.append("\n".join([f"{heading}:", *(f"- {code(line[:_LONGEST_LISTED])}" for line in listed)]))
    if report.unused_accepts:
        parts.append(
            f"Accepted, but not a regression: {', '.join(map(code, report.unused_accepts[:_LISTED]))}."
        )
    parts += wording.advice(report)
    if routine:
        parts.append(f"<details><summary>{len(routine)} more</summary>\n\n{_table(routine)}\n\n</details>")
    if left_out:
        parts.append(f"{left_out} more cases do not fit here. The JSON report has them all.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _fit(report: Report) -> tuple[list[str], list[str], list[str], int]:
    """Rows to show, rows to fold away and notes, most important first, and how many cases did not fit."""
    notable: list[str] = []
    routine: list[str] = []
    notes: list[str] = []
    room, with_environment = _ROOM, wording.several_environments(report)
    for shown, case in enumerate(wording.ranked(report)):
        is_routine = wording.is_routine(case)
        row, note = _row(case, with_environment), [] if is_routine else _note(case)
        room -= sum(len(line.encode()) + 1 for line in (row, *note))
        if room < 0:
            return notable, routine, notes, len(report.cases) - shown
        (routine if is_routine else notable).append(row)
        notes += note
    return notable, routine, notes, 0


def _row(case: Finding, with_environment: bool) -> str:
    verdict, name, base, head, *figures = wording.row(case, with_environment)
    values = (base, head) if case.unit in ("seconds", "bytes") else map(code, (base, head))
    return table_row([f"**{verdict}**" if case.fails else verdict, code(name), *values, *figures])


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _note(case: Finding) -> list[str]:
    lines = wording.details(case)
    return [f"- {code(case.label)}", *(f"  - {code(line)}" for line in lines)] if lines else []


def _table(rows: list[str]) -> str:
    return "\n".join([table_row(wording.COLUMNS), "|---|---|--:|--:|--:|---|", *rows])


def code(text: str) -> str:
    text = one_line(text).strip()
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    if len(fence) > 20:  # GitHub does not read very long fences as code
        return code(text.replace("`", "'"))
    return text and (f"`{text}`" if fence == "`" else f"{fence} {text} {fence}")
