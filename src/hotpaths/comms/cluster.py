"""Run as one rank of a job that a launcher started."""

import contextlib
import os
from collections.abc import Callable

from hotpaths.comms import world
from hotpaths.comms.plan import Plan
from hotpaths.comms.report import Row
from hotpaths.comms.watchdog import watching


def take_part(
    launch: world.Launch,
    prepare: Callable[[int], Plan],
    on_row: Callable[[str, Row], object],
    say: Callable[[str], None],
) -> int:
    """Measure what `prepare(rank)` plans, passing rank 0's rows to `on_row`. Returns this process's rank.

    After a failure that the other ranks do not share, this calls `say` with the reason and aborts the job.
    """

    def stalled(reason: str) -> None:
        if comm.rank:
            reason = f"rank {comm.rank}: {reason}"
        with contextlib.suppress(OSError):
            say(reason)
        os._exit(2)  # only the main thread may call MPI_Abort, and it is the one that is stuck

    comm = world.join(launch)
    try:
        plan = world.together(comm, lambda: prepare(comm.rank))
        with watching(plan.timeout + (2 if comm.rank else 0), stalled) as progress:
            from hotpaths.comms import session

            for key, row in session.rows(comm, plan):
                progress()
                if comm.rank == 0:
                    on_row(key, row)
    except world.SharedError:
        raise
    except BaseException as error:
        world.abort(comm.rank, world.explain(comm.rank, error), say)
    return comm.rank
