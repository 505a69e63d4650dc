"""The `steps` and `alert` commands."""

import dataclasses
import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tachograph.cli.options import Config, Json, Markdown
from tachograph.errors import TachographError
from tachograph.files import check_writable, write_json, write_text
lazy from tachograph.asv_compat.project import open_project
lazy from tachograph.history.reading import listing
lazy from tachograph.history.reading.change import read_listing
lazy from tachograph.history.reading.folder import read_history
lazy from tachograph.report.alerts import update
lazy from tachograph.report.github import Repository
lazy from tachograph.report.steps import print_listing, render


def steps(
    results_dir: Annotated[
        Path | None, Argument(help="An asv results folder. Default: that of the asv.conf.json nearby.")
    ] = None,
    threshold: Annotated[
        float, Option(min=0, metavar="PERCENT", help="The least change to report, where none is configured.")
    ] = 3.0,
    since: Annotated[
        str | None, Option(metavar="COMMIT", help="Only what came after this commit, tag or date.")
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Exit with 1 if a regression stands and is not accepted.")
    ] = False,
    repo: Annotated[
        Path | None, Option(help="For commit order and subjects. Default: the one around it.")
    ] = None,
    json: Json = None,
    markdown: Markdown = None,
    config: Config = None,
) -> None:
    """Find the commits at which performance changed."""
    check_writable(json, markdown)
    results_dir, repo = results_dir and results_dir.absolute(), repo and repo.absolute()
    if results_dir is None or config:
        with open_project(config, repository_needed=False) as project:
            folder = results_dir or Path(project.conf.results_dir).resolve()
            history = read_history(folder, repo or project.checkout, project.conf)
    else:
        history = read_history(results_dir, repo)
    found = listing.list_changes(history, threshold)
    found = listing.since(found, history, since) if since else found
    if json:
        write_json(json, dataclasses.asdict(found))
    if markdown:
        write_text(markdown, render(found))
    print_listing(found)
    raise typer.Exit(1 if check and any(change.is_alarming for change in found.changes) else 0)


def alert(
    steps: Annotated[Path, Argument(help="The file that `tachograph steps --json` wrote.")],
    repository: Annotated[str, Option(metavar="OWNER/NAME", envvar="GITHUB_REPOSITORY")],
    site: Annotated[str, Option(metavar="URL", help="The published site, to link to.")] = "",
    api: Annotated[str, Option(metavar="URL", envvar="GITHUB_API_URL")] = "https://api.github.com",
) -> None:
    """Open a GitHub issue for each commit whose regression stands, and close those that are gone."""
    if not (token := os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")):
        raise TachographError("set GH_TOKEN or GITHUB_TOKEN to a token that may write issues")
    for line in update(Repository(api, repository, token), read_listing(steps), site):
        print(line, flush=True)
    print("The issues are up to date.")
