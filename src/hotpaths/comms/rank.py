"""Run as one rank of a job, and fail in it without leaving the other ranks waiting."""

import contextlib
import ctypes
import os
import queue
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hotpaths._extras import MissingExtraError, require
from hotpaths.comms.plan import Plan
from hotpaths.comms.report import Row

# The innermost launcher comes first: mpiexec may itself run under srun.
_RANK_AND_SIZE = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_RANK_ONLY = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE")
_HEAD_START = 2  # seconds: where all ranks fail alike, rank 0 ends the job and is the only one heard


class Launch(NamedTuple):
    """What the launcher says of this process."""

    rank: int
    size: int | None


def launched(variables: Mapping[str, str]) -> Launch | None:
    """None unless this process is a rank. A batch script is not one, nor is the shell of `srun --pty`."""
    numbers = {name: int(value) for name, value in variables.items() if value.isdecimal()}
    for rank, size in _RANK_AND_SIZE:
        if rank in numbers and size in numbers:
            alone_in_slurm = numbers[size] == numbers.get("SLURM_STEP_NUM_TASKS") == 1
            return None if alone_in_slurm else Launch(numbers[rank], numbers[size])
    return next((Launch(numbers[rank], None) for rank in _RANK_ONLY if rank in numbers), None)


def take_part(
    launch: Launch,
    timeout: float,
    prepare: Callable[[int], Plan],
    on_row: Callable[[str, Row], object],
    say: Callable[[str], None],
) -> int:
    """Measure what `prepare(rank)` plans, passing rank 0's rows to `on_row`. Returns this process's rank.

    After a failure, or `timeout` seconds without a row, this gives `say` the reason and ends the whole job.
    """
    comm: Any = None
    patience = _HEAD_START if launch.rank else 0

    def end(reason: str, comm: Any = None) -> None:
        try:
            say(reason)
            _unlink_shared_memory()
            time.sleep(0.1)  # for the launcher to pass that on
            _unlink_shared_memory()  # MPI may have been starting in the other thread
            if comm:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI would add lines of its own
                comm.Abort(2)
        finally:
            os._exit(2)

    stuck = f"no progress in {timeout:g} s: a rank has died or is stuck, or --timeout is too short"
    try:
        with _watching(timeout + patience, lambda: end(stuck)) as progress:  # that thread may not call MPI
            comm = _join(launch)
            plan = prepare(comm.rank)
            grid = plan.grid_for(comm.size)
            from hotpaths.comms import session

            for key, row in session.rows(comm, plan, grid):
                progress()
                if comm.rank == 0:
                    on_row(key, row)
    except BaseException as error:
        time.sleep(patience)
        end(_explain(launch.rank, error), comm)
    return comm.rank


def _join(launch: Launch) -> Any:
    """Initialise MPI, and return the communicator of all ranks."""
    options = require("mpi4py").rc
    options.initialize, options.finalize = False, True
    try:
        with warnings.catch_warnings(action="ignore"):  # of a mismatched launcher, which is refused below
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise MissingExtraError(f"{reason}: add the 'mpi' extra, or load your cluster's MPI module") from None
    from hotpaths.comms.loops import function

    # This waits for every rank. mpi4py's own call would hold the GIL meanwhile, and so stop the watchdog.
    # Its default level of thread support would also take a lock in every message.
    integer, pointer = ctypes.c_int, ctypes.c_void_p
    initialise = function("MPI_Init_thread", integer, pointer, pointer, integer, pointer)
    if code := initialise(None, None, MPI.THREAD_FUNNELED, ctypes.byref(integer())):
        raise RuntimeError(f"MPI could not start: error {code}")
    comm = MPI.COMM_WORLD
    comm.Set_errhandler(MPI.ERRORS_RETURN)
    comm.Barrier()
    _unlink_shared_memory()
    if comm.size == 1 and launch.size != 1:
        raise ValueError(
            f"each rank is alone in its MPI job, so the launcher does not match {MPI.get_vendor()[0]}: "
            "use that library's own mpiexec, or give srun the --mpi option that it needs"
        )
    return comm


def _unlink_shared_memory() -> None:
    """MPICH removes its segment only at a clean finish. Once every rank has mapped it, it needs no name."""
    with contextlib.suppress(FileNotFoundError):  # another rank was first, or this is not Linux
        for path in re.findall(r"/dev/shm/mpich_shm_\w+$", Path("/proc/self/maps").read_text(), re.MULTILINE):
            os.unlink(path)


@contextlib.contextmanager
def _watching(timeout: float, stalled: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Yield a function that reports progress. After `timeout` seconds of none, a thread calls `stalled`."""
    signs: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def watch() -> None:
        try:
            while signs.get(timeout=timeout):
                pass
        except queue.Empty:
            stalled()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: signs.put(True)
    finally:
        signs.put(False)


def _explain(rank: int, error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    reason = " ".join(str(error).split()) or type(error).__name__
    return reason if isinstance(error, MissingExtraError | ValueError) else f"rank {rank} failed: {reason}"
