"""The `hotpaths comms` command."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Option


def comms(
    ranks: Annotated[int | None, Option(help="Ranks to start here. Default: the grid's, or 2.")] = None,
    grid: Annotated[str | None, Option(metavar="X.Y.Z.T", help="Ranks along each axis, as 1.1.2.2.")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="PART", help="latency, bandwidth or pingpong. Repeatable.")
    ] = None,
    side: Annotated[
        list[int] | None,
        Option(metavar="L", help="Lattice side for bandwidth. Repeatable. Default: 16 to 48."),
    ] = None,
    seconds: Annotated[float, Option(help="A row that would take longer gets under 200 samples.")] = 0.5,
    timeout: Annotated[float, Option(min=1, max=1e6, help="Seconds to wait for each row.")] = 120,
    json: Annotated[Path | None, Option(metavar="FILE", help="Also write the figures as JSON.")] = None,
) -> None:
    """Measure MPI latency and bandwidth between neighbours, here or under mpiexec or srun."""
    from hotpaths._files import check_writable
    from hotpaths.comms import local, rank, report
    from hotpaths.comms.grid import parse
    from hotpaths.comms.plan import PARTS, SIDES, Plan

    found = report.empty()

    def prepare(number: int) -> Plan:
        plan = Plan(
            ranks, None if grid is None else parse(grid), only or PARTS, side or SIDES, seconds, timeout
        )
        if json and number == 0:
            check_writable(json)
        return plan

    def show(key: str, row: report.Row) -> None:
        print(*report.lines(found, key, row), sep="\n", flush=True)
        if row.get("oversubscribed"):
            warnings.warn("ranks outnumber cores, so the times include waiting for one", stacklevel=1)
        report.add(found, key, row)

    def say(reason: str) -> None:
        sys.stderr.write(f"hotpaths: {reason}\n")

    if os.name != "posix":
        raise RuntimeError("comms needs Linux or macOS")
    number = 0
    if launch := rank.launched(os.environ):
        number = rank.take_part(launch, timeout, prepare, show, say)
    else:
        try:
            local.run(prepare(0), show)
        except KeyboardInterrupt:
            raise RuntimeError("interrupted") from None
    if json and number == 0:
        report.write(json, found)
