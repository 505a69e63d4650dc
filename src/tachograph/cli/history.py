"""The `run` command."""

import re
import time
from typing import Annotated

import typer

from tachograph.cli.options import (
    Bench,
    Config,
    EnvironmentSpecs,
    Full,
    MeasureAll,
    Pin,
    compile_bench,
    is_full,
)
from tachograph.cli.site import announce
from tachograph.errors import TachographError
lazy from tachograph.asv_compat.project import open_project
lazy from tachograph.history.jobs import Options
lazy from tachograph.history.measure import measure
lazy from tachograph.history.reading.listing import list_changes
lazy from tachograph.history.scheduler import Scheduler
lazy from tachograph.report.steps import print_news
lazy from tachograph.site.publish import check_target, publish, read_project


def run(
    commits: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RANGE]...", help="Commits, ranges such as v1..main, ALL, NEW, EXISTING or TAGS."
        ),
    ] = None,
    bench: Bench = None,
    full: Full = False,
    environment: EnvironmentSpecs = None,
    pin: Pin = None,
    machine: Annotated[
        str | None,
        typer.Option("--machine", "-m", help="Default: the host name. With --scheduler, cluster."),
    ] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Measure failures again.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Measure even what has a result, or is unchanged.")
    ] = False,
    measure_all: MeasureAll = False,
    narrow: Annotated[bool, typer.Option(help="Measure the commits that place a step exactly.")] = True,
    profile: Annotated[bool, typer.Option(help="Keep the lines that explain a regression.")] = True,
    threshold: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="The least step to confirm.")
    ] = 3.0,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Start no commit that would end later, such as 30m.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Measure on this Dask scheduler's workers.")
    ] = None,
    wait: Annotated[
        str, typer.Option(metavar="TIME", help="With --scheduler: how long to go without a worker.")
    ] = "1m",
    config: Config = None,
) -> None:
    """Measure what has no result yet, then publish. Without RANGE, the newest three such commits."""
    seconds, patience = None if budget is None else _seconds("--budget", budget), _seconds("--wait", wait)
    for pattern in bench or ():
        compile_bench(pattern)
    if machine is not None and not re.fullmatch(r"[^./][^/]*", machine):
        raise TachographError(
            f"--machine takes a name for a folder, with no / or leading dot; got {machine!r}"
        )
    options = Options(
        bench or (),
        environment or (),
        pin or (),
        machine,
        is_full(full),
        retry_failed,
        force,
        seconds,
        threshold,
        measure_all,
        narrow,
        profile,
    )
    with open_project(config) as project:
        check_target(project)
        with project.lock():
            started = int(1000 * time.time())
            plan = Scheduler(project, commits or (), options)
            if scheduler is None:
                measure(plan)
            else:
                from tachograph.history.cluster import measure_on_cluster

                measure_on_cluster(plan, scheduler, patience)
            summary = plan.conclude()
        history = read_project(project)
        site = publish(project, history)
        listing = list_changes(history, threshold)
    print(summary)
    announce(site)
    print_news(listing, started)
    if plan.failures:
        raise TachographError(
            "; ".join(plan.failures) + ". The site shows the rest; --retry-failed tries again."
        )


def _seconds(option: str, text: str) -> float:
    part, units = r"(\d+(?:\.\d+)?)([smhd])", {"s": 1, "m": 60, "h": 3600, "d": 86400}
    seconds = sum(float(number) * units[unit] for number, unit in re.findall(part, text))
    if not seconds or not re.fullmatch(f"({part})+", text):
        raise TachographError(f"{option} takes a time such as 90s, 30m or 1h30m; got {text!r}")
    return seconds
