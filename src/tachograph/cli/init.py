"""The `init` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

lazy from tachograph.adoption import command


def init(
    github: Annotated[bool, Option("--github", help="Also write workflows for GitHub Actions.")] = False,
    action: Annotated[
        str | None,
        Option(
            metavar="OWNER/REPO@REF", help="Where they find tachograph. Default: where it was installed from."
        ),
    ] = None,
) -> None:
    """Set a Python project up for measuring. Asks nothing and overwrites nothing."""
    for line in command.init(Path.cwd(), github or action is not None, action):
        print(line)
