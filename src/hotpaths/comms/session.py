"""The measurements. Every rank runs this, in step."""

import functools
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hotpaths.comms import grid as grids
from hotpaths.comms import sampling
from hotpaths.comms.loops import Loops
from hotpaths.comms.messages import Buffers
from hotpaths.comms.plan import LARGE, SMALL, Plan, face_bytes
from hotpaths.comms.report import Row

_TRIPS = 50  # round trips in one sample of the small ping-pong, so that reading the clock does not count


def rows(comm: Any, plan: Plan, grid: tuple[int, ...]) -> Iterator[tuple[str, Row]]:
    """Yield a description of the job, then each row as it is measured, with the report's key for it."""
    from mpi4py import MPI

    node = comm.Split_type(MPI.COMM_TYPE_SHARED)
    nodes = comm.allgather(node.bcast(comm.rank))
    plan.check_memory(node.size)
    buffers = Buffers(plan.longest_message)
    vendor, version = MPI.get_vendor()
    job = {
        "mpi": f"{vendor} {grids.spell(version)}",
        "ranks": comm.size,
        "nodes": len(set(nodes)),
        "grid": list(grid),
        "oversubscribed": any(comm.allgather(node.size > len(set().union(*node.allgather(_cores()))))),
    }
    yield "job", job

    session = _Session(comm, buffers, plan.seconds)

    def exchange(direction: int, size: int) -> Row:
        timing = session.exchange(size, *grids.neighbours(grid, comm.rank, direction))
        return {"dir": direction, "shm": grids.shm(grid, nodes, direction), "bytes": size, **timing}

    if "latency" in plan.parts:
        for direction in grids.directions(grid):
            yield "latency", exchange(direction, SMALL)
    if "bandwidth" in plan.parts:
        for side in plan.sides:
            for direction in grids.directions(grid):
                row = exchange(direction, face_bytes(side))
                rate = _gib_per_s(2 * row["bytes"] * job["ranks"] / job["nodes"], row)
                yield "bandwidth", {"side": side, **row, "gib_per_s": rate}
    if "pingpong" in plan.parts:
        yield from _pingpongs(comm, buffers, plan.seconds, "yes" if nodes[0] == nodes[-1] else "no")


def _pingpongs(comm: Any, buffers: Buffers, seconds: float, shm: str) -> Iterator[tuple[str, Row]]:
    """Between the first rank and the last, which is the likeliest to be on another node."""
    ends = [0, comm.size - 1]
    pair = comm.Split(int(comm.rank in ends))
    session = _Session(pair, buffers, seconds)
    for key, size, trips in (("pingpong", SMALL, _TRIPS), ("pingpong_large", LARGE, 1)):
        row: Row = {"ranks": ends, "shm": shm, "bytes": size}
        if comm.rank in ends:
            row |= session.pingpong(size, trips)
            row |= {"slowest_rank": ends[row["slowest_rank"]], "one_way_us": row["mean_us"]}
            row |= {"gib_per_s": _gib_per_s(size, row)}
        done = comm.Ibarrier()
        while not done.Test():  # a blocking wait spins, and may take a core from the pair
            time.sleep(0.005)
        yield key, row


class _Session:
    def __init__(self, comm: Any, buffers: Buffers, seconds: float) -> None:
        self.comm, self.buffers, self.seconds = comm, buffers, seconds
        self.loops = Loops(comm, buffers.sent, buffers.received)
        self.row = 0

    def exchange(self, size: int, to: int, source: int) -> Row:
        return self._measure(functools.partial(self.loops.exchange, size, to, source), size, source, 1)

    def pingpong(self, size: int, trips: int) -> Row:
        other = 1 - self.comm.rank
        return self._measure(
            functools.partial(self.loops.pingpong, size, other, trips), size, other, 2 * trips
        )

    def _measure(self, loop: Callable[[int], np.ndarray], size: int, source: int, legs: int) -> Row:
        """`legs` is how many of the loop's reported times one sample lasts."""
        self.row += 1
        self.buffers.fill(size, self.comm.rank, self.row)
        count = sampling.warm_up(lambda n: legs * self.comm.allreduce(loop(n).mean(), max), self.seconds)
        self.buffers.clear(size)
        seconds = loop(count)
        self.comm.Barrier()  # checking takes memory bandwidth from any rank that is still timing
        self.buffers.check(size, source, self.row)
        return sampling.slowest(dict(enumerate(self.comm.allgather(sampling.summarise(seconds)))))


def _gib_per_s(size: float, row: Row) -> float:
    return size / 2**30 / (row["mean_us"] / 1e6)


def _cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
