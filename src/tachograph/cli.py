"""The `tachograph` command. Each command imports what it needs, so that `--help` is quick."""

import os
import re
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from tachograph.analysis.cli import steps
from tachograph.errors import TachographError
from tachograph.gate import cli as gate
from tachograph.options import Bench, Config, Environment, Full, Pin, compile_bench
from tachograph.scaling.cli import scaling

app = typer.Typer(
    help="Track the speed and memory of an asv project over git history.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def run(
    commits: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RANGE]...", help="Commits, ranges such as v1..main, or ALL."),
    ] = None,
    bench: Bench = None,
    full: Full = False,
    environment: Environment = None,
    pin: Pin = None,
    machine: Annotated[
        str | None,
        typer.Option("--machine", "-m", help="Default: the host name. With --scheduler, a prefix."),
    ] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Measure failures again.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Measure even what has a result, or is unchanged.")
    ] = False,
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
    from tachograph.history.campaign import Campaign
    from tachograph.history.jobs import Options
    from tachograph.history.measure import measure
    from tachograph.history.publish import publish
    from tachograph.project import open_project

    seconds, patience = None if budget is None else _seconds("--budget", budget), _seconds("--wait", wait)
    for pattern in bench or ():
        compile_bench(pattern)
    if machine is not None and not re.fullmatch(r"[^./][^/]*", machine):
        raise TachographError(
            f"--machine takes a name for a folder, with no / or leading dot; got {machine!r}"
        )
    full = full or os.environ.get("TACHOGRAPH_PROFILE") == "full"
    options = Options(bench or (), environment or (), pin or (), machine, full, retry_failed, force, seconds)
    with open_project(config) as project:
        campaign = Campaign(project, commits or (), options)
        with project.lock():
            if scheduler is None:
                measure(campaign)
            else:
                from tachograph.history.cluster import measure_on_cluster

                measure_on_cluster(campaign, scheduler, patience)
        site = publish(project)
    print(campaign.summary())
    _announce(site)
    if campaign.failures:
        raise TachographError(
            "; ".join(campaign.failures) + ". The site shows the rest; --retry-failed tries again."
        )


def _seconds(option: str, text: str) -> float:
    part, units = r"(\d+(?:\.\d+)?)([smhd])", {"s": 1, "m": 60, "h": 3600, "d": 86400}
    seconds = sum(float(number) * units[unit] for number, unit in re.findall(part, text))
    if not seconds or not re.fullmatch(f"({part})+", text):
        raise TachographError(f"{option} takes a time such as 90s, 30m or 1h30m; got {text!r}")
    return seconds


@app.command("publish")
def publish_command(
    config: Config = None,
    results: Annotated[Path | None, typer.Option(help="Publish this folder, with no configuration.")] = None,
    html: Annotated[Path, typer.Option(help="With --results: where to write.")] = Path("html"),
    repo: Annotated[Path | None, typer.Option(help="With --results: for commit order and subjects.")] = None,
) -> None:
    """Write the site from the stored results."""
    from tachograph.history.publish import publish, publish_folder
    from tachograph.project import open_project

    if results:
        site = publish_folder(results, html, repo)
    elif repo or html != Path("html"):
        raise TachographError("--html and --repo go with --results; a configuration names its own")
    else:
        with open_project(config, repository_needed=False) as project:
            site = publish(project)
    _announce(site)


app.command()(gate.continuous)
app.command()(gate.merge)
app.command()(scaling)
app.command()(steps)


def _announce(site: Path) -> None:
    print(f"Published {(site / 'index.html').as_uri()}")


class _Stopped(BaseException):
    """Ctrl-C or SIGTERM. Not KeyboardInterrupt, which asv and typer turn into other things."""


def _stop(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # let the clean-up finish
    raise _Stopped("interrupted")


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app()
    except (TachographError, OSError, _Stopped) as error:
        print(f"tachograph: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # Python would exit with 1, which means a regression
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
