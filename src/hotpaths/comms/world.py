"""Join the MPI job that a launcher started, and fail in it without leaving other ranks waiting."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn, TypeVar

from hotpaths._extras import require

T = TypeVar("T")

# The innermost launcher comes first: mpiexec may itself run under srun.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_RANK_ONLY = ("PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE")


class Launch(NamedTuple):
    """What the launcher says of this process."""

    rank: int
    size: int | None


class SharedError(RuntimeError):
    """Every rank raises this together, so the job can end in good order. Only the one that `speaks` tells."""

    def __init__(self, message: str, speaks: bool) -> None:
        super().__init__(message)
        self.speaks = speaks


def launched(variables: Mapping[str, str]) -> Launch | None:
    """None unless this process is a rank. A batch script is not one, nor is the shell of `srun --pty`."""
    numbers = {name: int(value) for name, value in variables.items() if value.isdecimal()}
    for rank, size in _VARIABLES:
        if rank in numbers and size in numbers:
            alone_in_slurm = numbers[size] == numbers.get("SLURM_STEP_NUM_TASKS") == 1
            return None if alone_in_slurm else Launch(numbers[rank], numbers[size])
    return next((Launch(numbers[rank], None) for rank in _RANK_ONLY if rank in numbers), None)


def join(launch: Launch) -> Any:
    """Initialise MPI, and return the communicator of all ranks."""
    require("mpi4py").rc.thread_level = "funneled"  # mpi4py's default takes a lock in every call
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise RuntimeError(f"{reason}: add the 'mpi' extra, or load your cluster's MPI module") from None
    if MPI.COMM_WORLD.size == 1 and launch.size != 1:
        if launch.rank:
            time.sleep(2)  # a launcher may end the job at the first exit, before rank 0 has said why
        raise SharedError(
            f"each rank is alone in its MPI job, so the launcher does not match {MPI.get_vendor()[0]}: "
            "use that library's own mpiexec, or give srun the --mpi option that it needs",
            speaks=launch.rank == 0,
        )
    return MPI.COMM_WORLD


def together(comm: Any, step: Callable[[], T]) -> T:
    """Take a step on every rank. If any refuses it, all raise SharedError."""
    refusal = None
    try:
        result = step()
    except (OSError, ValueError) as error:
        refusal = str(error)
    if first := next(filter(None, comm.allgather(refusal)), None):
        raise SharedError(first, speaks=comm.rank == 0)
    return result


def abort(rank: int, reason: str, say: Callable[[str], None]) -> NoReturn:
    """End the whole job from one rank."""
    try:
        if rank:
            time.sleep(0.5)  # where all ranks fail alike, rank 0 ends the job and is the only one heard
        say(reason)
        time.sleep(0.1)  # for the launcher to pass that on
        if (mpi := sys.modules.get("mpi4py.MPI")) and not mpi.Is_finalized():
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI would add lines of its own
            mpi.COMM_WORLD.Abort(2)
    finally:
        os._exit(2)


def explain(rank: int, error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    return f"rank {rank} failed: {' '.join(str(error).split()) or type(error).__name__}"
