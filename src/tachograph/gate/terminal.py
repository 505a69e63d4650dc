"""A report, and progress towards it, in a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tachograph.gate import wording
from tachograph.gate.report import Report

_STYLES = {"worse": "red", "broken": "red", "better": "green", "unsure": "yellow", "skipped": "dim"}


def show(report: Report, only_changed: bool = False, by_name: bool = False, output: bool = False) -> None:
    # In a log, nothing is gained by wrapping at 80 columns.
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 400)
    cases = sorted(report.cases, key=lambda case: case.label) if by_name else wording.ranked(report)
    cases = [c for c in cases if c.regression or not (only_changed and c.verdict in ("same", "skipped"))]
    table = Table(box=None, pad_edge=False)
    for i, column in enumerate(wording.COLUMNS):
        table.add_column(column, justify="left" if i < 2 else "right", overflow="fold", no_wrap=i != 1)
    with_environment = wording.several_environments(report)
    for case in cases:
        style = "red" if case.fails else _STYLES.get(case.verdict)
        table.add_row(*map(Text, wording.row(case, with_environment)), style=style)
    if cases:
        console.print(table)

    lines = []
    for case in cases:
        details = wording.details(case) if case.regression or case.verdict != "skipped" else []
        if output or (case.fails and case.verdict == "broken"):
            details += [wording.one_line(line) for line in case.output.splitlines()[-20:]]
        if details:
            lines += ["", wording.one_line(case.label), *(f"  {line}" for line in details)]
    lines += ["", *(f"Error: {wording.one_line(error)}" for error in report.errors)]
    lines += [f"Accepted, but not a regression: {wording.one_line(name)}" for name in report.unused_accepts]
    console.print("\n".join([*lines, *wording.advice(report)]), soft_wrap=True)
    summary = f"{wording.conclusion(report)} ({wording.tally(report)})"
    console.print(summary, style="bold red" if report.exit_status else "bold green", soft_wrap=True)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function of (stage, done, total). It draws only when called, never during a sample."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("")

        def update(stage: str, done: int, total: int) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                print(stage, file=sys.stderr, flush=True)
            bar.update(task, description=stage, completed=done, total=total, refresh=True)

        yield update
