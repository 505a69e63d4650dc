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
    threshold: Annotated[float, Option(min=0, metavar="PERCENT", help="The least change to report.")] = 3.0,
    repo: Annotated[
        Path | None, Option(help="For commit order and subjects. Default: the one around it.")
    ] = None,
    json: Json = None,
) -> None:
    """Find the commits at which performance changed."""
    from tachograph.analysis.findings import changes
    from tachograph.analysis.results import read_history
    from tachograph.analysis.steps import find_steps
    from tachograph.text import label, print_table, quantity

    check_writable(json)
    if results_dir is None:
        from tachograph.asv_compat.project import open_project

        with open_project(None, repository_needed=False) as project:
            results_dir, repo = Path(project.conf.results_dir).resolve(), repo or project.checkout
    history = read_history(results_dir, repo)
    found = [
        change
        for track in history.tracks
        for change in changes(history, track, find_steps(track, history.benchmarks, threshold))
    ]
    if json:
        rows = [dataclasses.asdict(change) for change in found]
        write_json(
            json, {"steps": [r for r in rows if r["name"]], "suite": [r for r in rows if not r["name"]]}
        )
    subjects = {commit.hash: commit.subject[:50] for commit in history.commits}
    print_table(
        ("Change", "Benchmark", "Before", "After", "Commit", "Subject", "Note"),
        [
            (
                f"{'worse' if c.worse else 'better'} {'' if c.ratio is None else f'{c.ratio:.3g}×'}",
                (label(c.name, c.params) or "the whole suite") + f" [{c.track}]" * (len(history.tracks) > 1),
                *(quantity(value, c.unit) if c.name else "" for value in (c.before, c.after)),
                c.commit[:8],
                subjects[c.commit],
                "; ".join(filter(None, (c.kind, c.environment))),
            )
            for c in sorted(found, key=lambda c: bool(c.name))
        ],
        right=("Before", "After"),
    )
    print(f"Steps found: {len(found)}. Commits with results: {len(history.commits)}.")
