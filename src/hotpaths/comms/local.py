"""Start ranks on this machine, collect their rows, and leave none of them running."""

import contextlib
import dataclasses
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence

from hotpaths._extras import require
from hotpaths._threads import thread_count
from hotpaths.comms import memory, report
from hotpaths.comms.plan import PARTS, SIDES, Plan
from hotpaths.comms.watchdog import watching

TAG = "hotpaths.comms "  # marks the ranks' lines among those of MPI and its launcher

# With these, mpiexec would join the surrounding job, or spread over its nodes.
_OUTER_JOB = re.compile(r"SLURM_|PBS_|LSB_|PE_HOSTFILE|PMI_|PMIX_(RANK|NAMESPACE|SERVER)|OMPI_COMM_WORLD_")
_WHEN_OVERSUBSCRIBED = {
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",  # MPICH: sleep while waiting, or each message costs a time slice
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Open MPI 4
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # Open MPI 5
}


def available() -> bool:
    """Whether mpi4py and a launcher are installed, on a system that `measure` supports."""
    return os.name == "posix" and bool(importlib.util.find_spec("mpi4py") and find_tool("mpiexec"))


def find_tool(name: str) -> str | None:
    """An MPI program. This environment's comes before any on PATH, as its library does for mpi4py."""
    folders = [sysconfig.get_path("scripts")]
    if sys.prefix == sys.base_prefix:
        folders.insert(0, sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")))
    return shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)


def measure(
    ranks: int | None = None,
    grid: Sequence[int] | None = None,
    parts: Sequence[str] = PARTS,
    sides: Sequence[int] = SIDES,
    seconds: float = Plan.seconds,
    timeout: float = Plan.timeout,
) -> report.Row:
    """Start `ranks` on this machine (by default, those of `grid`, or 2) and return the report.

    `sides` are the lattice sides for bandwidth. A row takes fewer samples if it would last more than
    `seconds`, and fails after `timeout`. Raises ValueError for a bad argument, RuntimeError for a failed job.
    """
    found = report.empty()
    run(Plan(ranks, grid, parts, sides, seconds, timeout), lambda key, row: report.add(found, key, row))
    return found


def run(plan: Plan, on_row: Callable[[str, report.Row], object]) -> None:
    ranks = plan.local_ranks
    memory.check(ranks, 2 * plan.longest_message + memory.RANK_BYTES)
    plan.grid_for(ranks)
    require("mpi4py")
    if not (mpiexec := find_tool("mpiexec")):
        raise RuntimeError("mpiexec was not found: add the 'mpi' extra, or load your cluster's MPI module")
    variables = {name: value for name, value in os.environ.items() if not _OUTER_JOB.match(name)}
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))  # the ranks run this very code
    if ranks > thread_count(None):
        variables = _WHEN_OVERSUBSCRIBED | variables
    argument = json.dumps(dataclasses.asdict(plan), default=list)
    command = [mpiexec, "-n", str(ranks), sys.executable, "-P", "-m", "hotpaths.comms.worker", argument]

    stalls: list[str] = []
    remarks: list[str] = []
    done = False

    def stalled(reason: str) -> None:
        stalls.append(reason)
        _stop(job)

    with _started(command, variables) as job, watching(plan.timeout, stalled) as progress:
        for line in job.stdout or ():
            if TAG not in line:
                remarks.append(line)
                continue
            progress()
            key, value = json.JSONDecoder().raw_decode(line.partition(TAG)[2])[0]
            if key == "error":
                raise RuntimeError(stalls[0] if stalls else value)
            if key == "done":
                done = True
            else:
                on_row(key, value)
        if job.wait() or not done:
            raise RuntimeError(stalls[0] if stalls else _obituary(job.returncode, remarks))


@contextlib.contextmanager
def _started(command: list[str], variables: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,  # Ctrl-C comes to us alone, and we end the job
    ) as job:
        try:
            yield job
        finally:
            _stop(job)


def _stop(job: subprocess.Popen[str]) -> None:
    job.terminate()  # mpiexec ends its ranks and clears up their shared memory
    try:
        job.wait(3)
    except subprocess.TimeoutExpired:
        job.kill()


def _obituary(status: int, remarks: list[str]) -> str:
    """Why a job ended without a word from any rank, from what the launcher and the library printed."""
    lines = [" ".join(line.strip("=-\n ").split()) for line in remarks]
    lines = [line for line in lines if line]
    telling = [line for line in lines if re.search(r"signal \d|Error\b|EXIT CODE", line)]
    said = telling[-1] if telling else " ".join(lines)
    return f"a rank died or could not start (mpiexec's status was {status}){': ' if said else ''}{said[:300]}"
