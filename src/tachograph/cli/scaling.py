"""The `scaling` command."""

import gc
import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tachograph.cli.options import Json
from tachograph.errors import TachographError
from tachograph.files import check_writable
lazy from tachograph.scaling import report, sources, tables


def scaling(
    path: Annotated[
        Path,
        Argument(help="An asv results folder, CSV, a StarPU model, or Google, pytest or JMH benchmark JSON."),
    ],
    predict: Annotated[
        list[float] | None, Option(metavar="SIZE", help="Predict the time at this size.")
    ] = None,
    size: Annotated[str | None, Option(metavar="NAME", help="Take only this parameter as the size.")] = None,
    log2: Annotated[bool, Option("--log2", help="The parameter is the size's logarithm.")] = False,
    unit: Annotated[Literal["s", "ms", "us", "ns"] | None, Option(help="Of a CSV file's times.")] = None,
    time: Annotated[str | None, Option(metavar="NAME", help="The CSV column that holds the times.")] = None,
    commit: Annotated[str | None, Option(metavar="HASH", help="Of asv results. Default: the newest.")] = None,
    json: Json = None,
) -> None:
    """Fit time = a × n^b + c to every series that has a size parameter."""
    gc.disable()  # nothing here makes cycles, and looking for them takes a fifth of the time on a large file
    check_writable(json)
    if not all(0 < n < math.inf for n in predict or ()):
        raise TachographError("--predict takes a positive size")
    timings = sources.read_timings(path, tables.Choices(unit, time, size), commit)
    rows = report.fit_all(timings, size, log2, predict or ())
    if not rows:
        names = ", ".join(list(dict.fromkeys(name for timing in timings for name in timing.params))[:20])
        raise TachographError(
            f"{path} has no series with times at three or more values of {size or 'a size parameter'} "
            f"(its parameters: {names or 'none'})"
        )
    if json:
        report.write(json, rows)
    report.show(rows, predict or ())
