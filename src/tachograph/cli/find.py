"""The `find` command."""

import dataclasses
from typing import Annotated

import typer

from tachograph.cli.options import (
    Bench,
    Config,
    Environment,
    Full,
    Json,
    MeasureAll,
    Pin,
    compile_bench,
    is_full,
)
from tachograph.files import check_writable, write_json


def find(
    commits: Annotated[list[str], typer.Argument(metavar="RANGE", help="OLD..NEW, or OLD NEW.")],
    bench: Bench = None,
    threshold: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="The least change to look for.")
    ] = 3.0,
    measure_all: MeasureAll = False,
    json: Json = None,
    full: Full = False,
    environment: Environment = None,
    pin: Pin = None,
    config: Config = None,
) -> None:
    """Find the commits in a range that changed a benchmark. Exits with 1 if one made it worse."""
    from tachograph.asv_compat.project import open_project
    from tachograph.engine.cases import Thresholds
    from tachograph.find import command
    from tachograph.report import terminal
    from tachograph.report.find import show

    check_writable(json)
    request = command.Request(
        [compile_bench(text) for text in bench or ()],
        is_full(full),
        Thresholds(threshold, max(threshold, Thresholds.memory_percent)),
        environment or (),
        pin or (),
        measure_all,
    )
    with open_project(config, prefer_checkout=True) as project, terminal.progress() as progress:
        report = command.find(project, commits, request, progress)
    if json:
        write_json(json, dataclasses.asdict(report))
    show(report)
    raise typer.Exit(report.exit_status)
