"""The `steps` command."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tachograph.cli.options import Json
from tachograph.files import check_writable, write_json


def steps(
    results_dir: Annotated[
        Path | None, Argument(help="An asv results folder. Default: that of the asv.conf.json nearby.")
    ] = None,
    threshold: Annotated[
        float, Option(min=0, metavar="PERCENT", help="The least change to report, where none is configured.")
    ] = 3.0,
    repo: Annotated[
        Path | None, Option(help="For commit order and subjects. Default: the one around it.")
    ] = None,
    json: Json = None,
) -> None:
    """Find the commits at which performance changed."""
    from tachograph.history.reading.change import Change
    from tachograph.history.reading.findings import find_changes
    from tachograph.history.reading.folder import read_history
    from tachograph.report.steps import print_steps

    check_writable(json)
    conf = None
    if results_dir is None:
        from tachograph.asv_compat.project import open_project

        with open_project(None, repository_needed=False) as project:
            conf, repo = project.conf, repo or project.checkout
            results_dir = Path(conf.results_dir).resolve()
    history = read_history(results_dir, repo, conf)
    # Branches share their past, and a step in it is listed for the first of them.
    found: dict[tuple[object, ...], Change] = {}
    for track in history.tracks:
        for change in find_changes(history, track, threshold).changes:
            path = track.runs[track.position[change.commit]].path
            found.setdefault((path, change.name, *change.params), change)
    if json:
        rows = [dataclasses.asdict(change) for change in found.values()]
        steps, suite = ([row for row in rows if bool(row["name"]) == is_named] for is_named in (True, False))
        write_json(json, {"steps": steps, "suite": suite, "notes": history.notes})
    print_steps(history, list(found.values()))
