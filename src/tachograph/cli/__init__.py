"""The `tachograph` command. The commands import lazily, so that `--help` is quick."""

import signal
import sys

import typer

from tachograph.cli import gate, history, site
from tachograph.cli.find import find
from tachograph.cli.init import init
from tachograph.cli.scaling import scaling
from tachograph.cli.steps import alert, steps
from tachograph.errors import TachographError

app = typer.Typer(
    help="Track the speed and memory of a Python project over git history.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


app.command()(init)
app.command()(history.run)
app.command("publish")(site.publish_command)
app.command()(gate.continuous)
app.command()(gate.merge)
app.command()(find)
app.command()(scaling)
app.command()(steps)
app.command()(alert)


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
