"""Command-line options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from tachograph.errors import TachographError

Config = Annotated[Path | None, typer.Option(help="asv.conf.json. Default: the one in or below this folder.")]
Bench = Annotated[
    list[str] | None, typer.Option("--bench", "-b", metavar="REGEX", help="Only benchmarks that match.")
]
EnvironmentSpecs = Annotated[
    list[str] | None,
    typer.Option("--environment", "-E", metavar="TYPE:PYTHON", help="Such as virtualenv:3.12."),
]
Pin = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VERSION", help="Replace a pin in the matrix. NAME= takes the newest."),
]
MeasureAll = Annotated[
    bool, typer.Option("--measure-all", help="Also measure the cases that a change cannot affect.")
]
Full = Annotated[bool, typer.Option("--full", help="Include the benchmarks with profile = 'full'.")]
Json = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Also write JSON.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown for GitHub.")]
Profile = Annotated[bool, typer.Option("--profile", help="Show which lines gained the time or memory.")]
FlameGraph = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Profile, and also write flame graphs as HTML.")
]


def compile_bench(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise TachographError(f"-b {text!r} is not a regular expression: {error}") from None


def is_full(option: bool) -> bool:
    return option or os.environ.get("TACHOGRAPH_PROFILE") == "full"
