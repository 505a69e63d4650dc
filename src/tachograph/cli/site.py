"""The `publish` command."""

from pathlib import Path
from typing import Annotated

import typer

from tachograph.cli.options import Config
from tachograph.errors import TachographError
lazy from tachograph.asv_compat.project import open_project
lazy from tachograph.site.publish import publish, publish_folder


def publish_command(
    config: Config = None,
    results: Annotated[Path | None, typer.Option(help="Publish this folder, with no configuration.")] = None,
    html: Annotated[Path, typer.Option(help="With --results: where to write.")] = Path("html"),
    repo: Annotated[Path | None, typer.Option(help="With --results: for commit order and subjects.")] = None,
) -> None:
    """Write the site from the stored results."""
    if results:
        site = publish_folder(results, html, repo)
    elif repo or html != Path("html"):
        raise TachographError("--html and --repo go with --results; a configuration names its own")
    else:
        with open_project(config, repository_needed=False) as project:
            site = publish(project)
    announce(site)


def announce(site: Path) -> None:
    print(f"Published {(site / 'index.html').as_uri()}")
