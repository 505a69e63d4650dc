"""A report, and progress towards it, in a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from tachograph.gate.report import Report
from tachograph.report import wording
from tachograph.text import console, one_line, print_table

_STYLES = {"worse": "red", "broken": "red", "better": "green", "unsure": "yellow", "skipped": "dim"}


def show(report: Report, only_changed: bool = False, by_name: bool = False, output: bool = False) -> None:
    cases = sorted(report.cases, key=lambda case: case.label) if by_name else wording.ranked(report)
    cases = [c for c in cases if not (only_changed and wording.is_routine(c))]
    with_environment = wording.several_environments(report)
    rows = [wording.row(case, with_environment) for case in cases]
    styles = ["red" if case.fails else _STYLES.get(case.verdict) for case in cases]
    summary = f"{wording.conclusion(report)} ({wording.tally(report)})"
    style = "bold red" if report.exit_status else "bold green"
    console().print(summary + "\n", style=style, soft_wrap=True)
    print_table(wording.COLUMNS, rows, right=wording.COLUMNS[2:], styles=styles)

    lines = []
    for case in cases:
        details = wording.details(case) if case.regression or case.verdict != "skipped" else []
        if output or (case.fails and case.verdict == "broken"):
            details += [one_line(line) for line in case.output.splitlines()[-20:]]
        if details:
            lines += ["", one_line(case.label), *(f"  {line}" for line in details)]
    for heading, listed in wording.coverage(report):
        lines += ["", f"{heading}:", *(f"  {line}" for line in listed)]
    lines += ["", *(f"Error: {one_line(error)}" for error in report.errors)]
    lines += [f"Note: {one_line(note)}" for note in wording.notes(report)]
    lines += [f"Accepted, but not a regression: {one_line(name)}" for name in report.unused_accepts]
    console().print("\n".join([*lines, *wording.advice(report)]), soft_wrap=True)
    console().print(summary, style=style, soft_wrap=True)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function of (stage, done, total). It draws only when called, never during a sample."""
    errors = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=errors, auto_refresh=False, transient=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task("")

        def update(stage: str, done: int, total: int) -> None:
            if not errors.is_terminal and stage != bar.tasks[0].description:
                print(stage, file=sys.stderr, flush=True)
            bar.update(task, description=stage, completed=done, total=total, refresh=True)

        yield update
