"""Start ranks on this machine, collect their rows, and leave nothing behind.

Each rank runs this module too, with the plan as its argument, and writes tagged lines of JSON.
"""

import contextlib
import dataclasses
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hotpaths._extras import require
from hotpaths._threads import thread_count
from hotpaths.comms import rank, report
from hotpaths.comms.plan import PARTS, SIDES, Plan

_TAG = "hotpaths.comms "  # marks the ranks' lines among those of MPI and its launcher
_FORKING = ".gforker"  # ends the name of MPICH's launcher that only forks

# With these, mpiexec would join the surrounding job, or spread over its nodes.
_OUTER_JOB = re.compile(r"SLURM_|PBS_|LSB_|PE_HOSTFILE|PMI_|PMIX_(RANK|NAMESPACE|SERVER)|OMPI_COMM_WORLD_")
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_OFF_THE_NETWORK = {  # otherwise each rank listens on every interface
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": _LOOPBACK,
    "FI_SOCKETS_IFACE": _LOOPBACK,
    "OMPI_MCA_btl": "^tcp",
}
# Open MPI has a slot for each physical core. With leave to exceed them it stops binding ranks, so that is
# given only when needed. MPICH needs no telling.
_WHEN_OUT_OF_SLOTS = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Open MPI 4
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # Open MPI 5
}
_WHEN_OVERSUBSCRIBED = {"OMPI_MCA_mpi_yield_when_idle": "1"}
_CPUS = Path("/sys/devices/system/cpu")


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


def launcher(ranks: int) -> tuple[list[str], dict[str, str]]:
    """The start of a command that runs `ranks` on this machine, and its environment."""
    if not (mpiexec := find_tool("mpiexec")):
        raise RuntimeError("mpiexec was not found: add the 'mpi' extra, or load your cluster's MPI module")
    # MPICH's usual launcher listens on every interface. The one that only forks opens no port.
    mpiexec = shutil.which(mpiexec + _FORKING) or mpiexec
    defaults = (
        _OFF_THE_NETWORK
        | (_WHEN_OUT_OF_SLOTS if ranks > _physical_cores() else {})
        | (_WHEN_OVERSUBSCRIBED if ranks > thread_count(None) else {})
    )
    inherited = {name: value for name, value in os.environ.items() if not _OUTER_JOB.match(name)}
    return [mpiexec, "-n", str(ranks)], defaults | inherited


def _physical_cores() -> int:
    """How many this process may use, or 0 if the system does not say."""
    try:
        cpus = os.sched_getaffinity(0)
        return len({(_CPUS / f"cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in cpus})
    except (AttributeError, OSError):
        return 0


def run(plan: Plan, on_row: Callable[[str, report.Row], object]) -> None:
    plan.check_memory(plan.local_ranks)
    plan.grid_for(plan.local_ranks)
    require("mpi4py")
    command, variables = launcher(plan.local_ranks)
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))  # the ranks run this very code
    argument = json.dumps(dataclasses.asdict(plan), default=list)
    remarks = []
    with _started([*command, sys.executable, "-P", "-m", __name__, argument], variables) as job:
        for line in job.stdout or ():
            if _TAG not in line:
                remarks.append(line)
                continue
            key, value = json.JSONDecoder().raw_decode(line.partition(_TAG)[2])[0]
            if key == "error":
                raise RuntimeError(value)
            if key == "done":
                if command[0].endswith(_FORKING):  # it has nothing to tidy, but would sleep for 2 s
                    job.kill()
                elif job.wait():
                    break
                return
            on_row(key, value)
        raise RuntimeError(_obituary([*remarks, *(job.stdout or ())]))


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
            try:
                job.terminate()  # some launchers keep their ranks outside this process group
                with contextlib.suppress(subprocess.TimeoutExpired):
                    job.wait(2)
            finally:
                with contextlib.suppress(OSError):  # none is left
                    os.killpg(job.pid, signal.SIGKILL)
                _segment(job.pid).unlink(missing_ok=True)


def _segment(launcher_pid: int) -> Path:
    """The shared memory that MPICH leaves if its ranks end while starting. Its name hashes the job's."""
    fnv1a = 0x811C9DC5
    for byte in f"kvs_{launcher_pid}_0".encode():
        fnv1a = (fnv1a ^ byte) * 0x01000193 % 2**32
    return Path(f"/dev/shm/mpich_shm_{fnv1a:x}_0")


def _obituary(remarks: list[str]) -> str:
    """Why a job ended without a word from any rank, from what the launcher and the library printed."""
    lines = [" ".join(line.strip("=-\n ").split()) for line in remarks]
    # The launcher itself ends the other ranks with Interrupt or Quit.
    telling = [line for line in lines if re.search(r"signal(?!ed with (Interrupt|Quit))|Error\b", line)]
    said = telling[-1] if telling else " ".join(filter(None, lines))
    return f"a rank died or could not start{': ' if said else ''}{said[:300]}"


def _be_a_rank(plan: Plan) -> None:
    def emit(key: str, value: Any) -> None:
        os.write(1, f"{_TAG}{json.dumps([key, value])}\n".encode())

    def end_with_parent() -> None:
        os.read(0, 1)  # a pipe from the parent, which closes however that ends
        os._exit(2)  # the launcher then ends the other ranks

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # only the launcher sends it, when another rank has died
    launch = rank.launched(os.environ) or rank.Launch(0, plan.local_ranks)
    if launch.rank == 0:
        threading.Thread(target=end_with_parent, daemon=True).start()
    if rank.take_part(launch, plan.timeout, lambda _: plan, emit, lambda reason: emit("error", reason)) == 0:
        sys.modules["mpi4py.MPI"].Finalize()  # it waits for the others, so that the parent may end them all
        emit("done", None)


if __name__ == "__main__":
    _be_a_rank(Plan(**json.loads(sys.argv[1])))
