"""The `tachograph` command. Each command imports what it needs, so that `--help` is quick."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from tachograph.analysis.cli import steps
from tachograph.errors import TachographError
from tachograph.gate import cli as gate
from tachograph.options import Bench, Config, Environment, Full, Pin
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
    commit_range: Annotated[
        str | None, typer.Argument(metavar="[RANGE]", help="A commit, a range such as v1..main, or ALL.")
    ] = None,
    bench: Bench = None,
    full: Full = False,
    environment: Environment = None,
    pin: Pin = None,
    machine: Annotated[str | None, typer.Option("--machine", "-m", help="Default: the host name.")] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Measure failures again.")] = False,
    config: Config = None,
) -> None:
    """Measure what has no result yet, then publish. Without RANGE, the newest three such commits."""
    from tachograph.history.measure import Options, measure
    from tachograph.history.publish import publish
    from tachograph.project import open_project

    options = Options(bench or (), environment or (), pin or (), machine, full, retry_failed)
    with open_project(config) as project:
        failures = measure(project, commit_range, options)
        site = publish(project)
    _announce(site)
    if failures:
        raise TachographError("; ".join(failures) + ". The site shows the rest; --retry-failed tries again.")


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
