"""The `find` command."""

import dataclasses
from typing import Annotated

import typer

from tachograph.cli.options import (
    Bench,
    Config,
    EnvironmentSpecs,
    FlameGraph,
    Full,
    Json,
    MeasureAll,
    Pin,
    Profile,
    compile_bench,
    is_full,
)
from tachograph.files import check_writable, write_json, write_text
lazy from tachograph.asv_compat.project import open_project
lazy from tachograph.engine.cases import Thresholds
lazy from tachograph.find import command
lazy from tachograph.report import terminal
lazy from tachograph.report.find import show
lazy from tachograph.report.flame_graph import Flame, render


def find(
    commits: Annotated[list[str], typer.Argument(metavar="RANGE", help="OLD..NEW, or OLD NEW.")],
    bench: Bench = None,
    threshold: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="The least change to look for.")
    ] = 3.0,
    profile: Profile = False,
    flame_graph: FlameGraph = None,
    measure_all: MeasureAll = False,
    json: Json = None,
    full: Full = False,
    environment: EnvironmentSpecs = None,
    pin: Pin = None,
    config: Config = None,
) -> None:
    """Find the commits in a range that changed a benchmark. Exits with 1 if one made it worse."""
    check_writable(json, flame_graph)
    request = command.SearchRequest(
        [compile_bench(text) for text in bench or ()],
        is_full(full),
        Thresholds(threshold, max(threshold, Thresholds.memory_percent)),
        environment or (),
        pin or (),
        measure_all,
        profile or bool(flame_graph),
    )
    with open_project(config, prefer_checkout=True) as project, terminal.progress() as progress:
        report = command.find(project, commits, request, progress)
    if json:
        write_json(json, {key: value for key, value in dataclasses.asdict(report).items() if key != "boxes"})
    if flame_graph:
        pairs = zip(report.steps, report.boxes, strict=True)
        write_text(
            flame_graph, render([Flame(f"{s.label} at {s.commit[:8]}", s.unit, own) for s, own in pairs])
        )
    show(report)
    raise typer.Exit(report.exit_status)
