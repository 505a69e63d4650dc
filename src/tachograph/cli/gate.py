"""The `continuous` and `merge` commands."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from tachograph.cli.options import (
    Bench,
    Config,
    EnvironmentSpecs,
    FlameGraph,
    Full,
    Json,
    Markdown,
    MeasureAll,
    Pin,
    Profile,
    compile_bench,
    is_full,
)
from tachograph.errors import TachographError
from tachograph.files import check_writable, write_text
lazy from tachograph.asv_compat.project import open_project
lazy from tachograph.engine.cases import Thresholds
lazy from tachograph.engine.visits import Settings
lazy from tachograph.gate import command, merging
lazy from tachograph.gate.comparison import Request
lazy from tachograph.gate.matrices import Choice
lazy from tachograph.gate.report import Report
lazy from tachograph.report import terminal
lazy from tachograph.report.flame_graph import Flame, render
lazy from tachograph.report.markdown import render as render_markdown
lazy from tachograph.text import accepted_in

SidePin = Annotated[list[str] | None, Option(metavar="NAME=VERSION", help="As --pin, for one side.")]
SidePython = Annotated[str | None, Option(metavar="VERSION", help="One side's Python, or the path of one.")]


def continuous(
    commits: Annotated[
        list[str],
        Argument(
            metavar="[BASE] HEAD",
            help="Or BASE...HEAD, for where HEAD branched off. BASE defaults to HEAD's parent. "
            "WORKTREE is uncommitted work.",
        ),
    ],
    bench: Bench = None,
    threshold: Annotated[float, Option(min=0, metavar="PERCENT", help="For time_ and track_.")] = 3.0,
    memory_threshold: Annotated[float, Option(min=0, metavar="PERCENT", help="For peakmem_ and mem_.")] = 5.0,
    memory_floor: Annotated[float, Option(min=0, metavar="MIB", help="The least peakmem_ change.")] = 1.0,
    accept: Annotated[list[str] | None, Option(metavar="NAME", help="Let this regression pass.")] = None,
    accept_from: Annotated[Path | None, Option(metavar="FILE", help="Read Accept-Regression: lines.")] = None,
    profile: Profile = False,
    flame_graph: FlameGraph = None,
    compare_values: Annotated[
        bool, Option("--compare-values", help="Fail if a timed benchmark returns another value.")
    ] = False,
    tolerance: Annotated[
        float | None,
        Option(min=0, metavar="FRACTION", help="Compare values, with this tolerance for floats."),
    ] = None,
    measure_all: MeasureAll = False,
    effort: Annotated[float, Option(min=0.01, help="Scales the time that undecided cases get.")] = 1.0,
    shard: Annotated[str, Option(metavar="I/N", help="Compare one part of the suite.")] = "1/1",
    job: Annotated[str, Option(metavar="NAME", help="Tells `merge` which shards belong together.")] = "",
    json: Json = None,
    markdown: Markdown = None,
    full: Full = False,
    environment: EnvironmentSpecs = None,
    pin: Pin = None,
    base_pin: SidePin = None,
    head_pin: SidePin = None,
    base_python: SidePython = None,
    head_python: SidePython = None,
    config: Config = None,
    python: Annotated[str | None, Option(metavar="VERSION", help="Same as -E :VERSION.")] = None,
    factor: Annotated[float | None, Option("--factor", "-f", min=1, help="The threshold as a ratio.")] = None,
    attribute: Annotated[
        list[str] | None, Option("--attribute", "-a", metavar="NAME=VALUE", help="Such as timeout=300.")
    ] = None,
    cpu_affinity: Annotated[str | None, Option(metavar="CORES", help="Such as 2,3 or 0-3.")] = None,
    launch_method: Annotated[
        Literal["auto", "spawn", "forkserver"] | None, Option(help="spawn imports anew for each case.")
    ] = None,
    quick: Annotated[bool, Option("--quick", "-q", help="One round: finds only failures.")] = False,
    show_stderr: Annotated[bool, Option("--show-stderr", "-e", help="Show the benchmarks' output.")] = False,
    only_changed: Annotated[bool, Option(help="Leave `same` and `skipped` out of the table.")] = False,
    sort: Literal["ratio", "name", "default"] = "ratio",
    # `asv continuous` takes these too. Here nothing is stored, and the rest is always so.
    _machine: Annotated[str | None, Option("--machine", "-m", hidden=True)] = None,
    _ignored: Annotated[
        bool,
        Option(
            *("--split", "-s", "--verbose", "-v", "--record-samples", "--no-record-samples", "--no-stats"),
            *("--append-samples", "--interleave-rounds", "--no-interleave-rounds"),
            *("--interleave-processes", "--no-interleave-processes"),
            hidden=True,
        ),
    ] = False,
) -> None:
    """Compare two commits. Exits with 1 if HEAD is worse."""
    check_writable(json, markdown, flame_graph)
    attributes = _attributes(attribute or [])
    if cores := attributes.pop("cpu_affinity", cpu_affinity):
        _restrict(cores)
    percent = threshold if factor is None else 100 * (factor - 1)
    request = Request(
        patterns=[compile_bench(text) for text in bench or ()],
        full=is_full(full),
        shard=_shard(shard),
        thresholds=Thresholds(percent, memory_threshold, memory_floor * 2**20),
        quick=quick,
        profile=profile or bool(flame_graph),
        compare_values=compare_values or tolerance is not None,
        tolerance=tolerance,
        effort=effort,
        measure_all=measure_all,
    )
    accepted = list(accept or ())
    if accept_from:
        accepted += accepted_in(accept_from.read_text(encoding="utf-8-sig", errors="replace"))
    specs = [
        *(environment or ()),
        *([] if python is None else ["existing" if python == "same" else f":{python}"]),
    ]
    pythons = [os.path.abspath(own) if own and "/" in own else own for own in (base_python, head_python)]
    choice = Choice(specs, pin or (), (base_pin or (), head_pin or ()), pythons)
    with open_project(config, prefer_checkout=True) as project, terminal.progress() as progress:
        settings = Settings.of(project.conf, attributes, launch_method, effort)
        report = command.compare(project, commits, request, settings, progress, choice, accepted)
    report.job = job
    if flame_graph:
        write_text(flame_graph, render([Flame(case.label, case.unit, case.boxes) for case in report.cases]))
    _finish(report, json, markdown, only_changed=only_changed, by_name=sort != "ratio", output=show_stderr)


def merge(
    reports: Annotated[list[Path], Argument(help="The --json file of each job and shard.")],
    error: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Say what else could not be done, so as not to pass.")
    ] = None,
    json: Json = None,
    markdown: Markdown = None,
) -> None:
    """Join the reports of jobs and their shards, and exit as one `continuous` would."""
    _finish(merging.merge([merging.read(path) for path in reports], error or ()), json, markdown)


def _finish(report: Report, json: Path | None, markdown: Path | None, **display: bool) -> None:
    for path, text in ((json, type(report).to_json), (markdown, render_markdown)):
        if path:
            write_text(path, text(report))
    terminal.show(report, **display)
    raise typer.Exit(report.exit_status)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise TachographError(f"--shard takes I/N with I from 1 to N, such as 2/4; got {text!r}")
    return int(match[1]), int(match[2])


def _attributes(assignments: list[str]) -> dict[str, Any]:
    """asv's `-a`. The gate chooses its own sampling, so the attributes that set asv's are dropped."""
    kept = {"timeout": float, "warmup_time": float, "number": int, "cpu_affinity": str}
    attributes = {}
    for name, _, value in (assignment.partition("=") for assignment in assignments):
        try:
            if name not in ("version", "repeat", "rounds", "processes", "sample_time"):
                attributes[name] = kept[name](value)
        except KeyError, ValueError:
            raise TachographError(f"-a cannot set {name} to {value!r}: it takes {', '.join(kept)}") from None
    return attributes


def _restrict(cores: str) -> None:
    try:
        ranges = [[int(end) for end in part.split("-")] for part in cores.split(",")]
        os.sched_setaffinity(0, {core for ends in ranges for core in range(ends[0], ends[-1] + 1)})
    except AttributeError, OSError, ValueError:
        raise TachographError(
            f"cannot run on cores {cores!r}: name existing ones, on Linux, as 2,3 or 0-3"
        ) from None
