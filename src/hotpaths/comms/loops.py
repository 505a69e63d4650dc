"""The timed loops: machine code that calls the MPI library's C functions, with no interpreter between.

Each fills `stamps` with `MPI_Wtime`, so that sample i lasts from stamps[i] to stamps[i + 1], and returns
MPI's error code. Functions and handles are arguments, so cached code holds no address, and numba compiles one
version for MPICH, whose handles are ints, and another for Open MPI, whose handles are pointers.
"""

import ctypes
from typing import Any

import numpy as np

from hotpaths._jit import jit


@jit
def _exchange(
    sendrecv: Any, clock: Any, comm: int, byte: int, status: np.ndarray,
    sent: np.ndarray, received: np.ndarray, size: int, to: int, source: int, stamps: np.ndarray,
) -> int:  # fmt: skip
    stamps[0] = clock()
    for sample in range(1, len(stamps)):
        error = sendrecv(
            sent.ctypes, size, byte, to, 0, received.ctypes, size, byte, source, 0, comm, status.ctypes
        )
        if error:
            return error
        stamps[sample] = clock()
    return 0


@jit
def _pingpong(
    send: Any, recv: Any, clock: Any, comm: int, byte: int, status: np.ndarray,
    sent: np.ndarray, received: np.ndarray, size: int, other: int, serves: bool, trips: int,
    stamps: np.ndarray,
) -> int:  # fmt: skip
    stamps[0] = clock()
    for sample in range(1, len(stamps)):
        for leg in range(2 * trips):
            if (leg % 2 == 0) == serves:
                error = send(sent.ctypes, size, byte, other, 0, comm)
            else:
                error = recv(received.ctypes, size, byte, other, 0, comm, status.ctypes)
            if error:
                return error
        stamps[sample] = clock()
    return 0


def function(name: str, result: Any, *arguments: Any) -> Any:
    """A C function of mpi4py's MPI, found as the linker does: among global names, then in its libraries."""
    from mpi4py import MPI

    everything = ctypes.CDLL(None)
    library = everything if hasattr(everything, name) else ctypes.CDLL(MPI.__file__)
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


def _handle(item: Any) -> tuple[Any, int]:
    """The C type and value of an mpi4py object: an int in MPICH, a pointer in Open MPI."""
    from mpi4py import MPI

    kind = {4: ctypes.c_int32, 8: ctypes.c_int64}[MPI._sizeof(item)]
    return kind, kind(item.handle).value  # mpi4py gives a negative int as a large unsigned one


class Loops:
    """The loops, bound to a communicator and two buffers. Each returns the seconds of `count` samples."""

    def __init__(self, comm: Any, sent: np.ndarray, received: np.ndarray) -> None:
        from mpi4py import MPI

        integer, pointer = ctypes.c_int, ctypes.c_void_p
        (comm_type, comm_handle), (datatype, byte) = _handle(comm), _handle(MPI.BYTE)
        message = pointer, integer, datatype, integer, integer  # buffer, count, type, rank, tag
        self._send = function("MPI_Send", integer, *message, comm_type)
        self._recv = function("MPI_Recv", integer, *message, comm_type, pointer)
        self._sendrecv = function("MPI_Sendrecv", integer, *message, *message, comm_type, pointer)
        status = np.zeros(MPI._sizeof(MPI.Status), np.uint8)  # MPI_STATUS_IGNORE differs between libraries
        self._shared = function("MPI_Wtime", ctypes.c_double), comm_handle, byte, status, sent, received
        self._comm, self._error = comm, MPI.Exception

    def exchange(self, size: int, to: int, source: int, count: int) -> np.ndarray:
        return self._time(_exchange, count, self._sendrecv, *self._shared, size, to, source)

    def pingpong(self, size: int, other: int, trips: int, count: int) -> np.ndarray:
        """A sample is the time one way, averaged over `trips` round trips."""
        arguments = self._send, self._recv, *self._shared, size, other, self._comm.rank < other, trips
        return self._time(_pingpong, count, *arguments) / (2 * trips)

    def _time(self, loop: Any, count: int, *arguments: Any) -> np.ndarray:
        stamps = np.full(count + 2, np.nan)
        loop(*arguments, stamps[:1])  # compiles, and sends nothing
        self._comm.Barrier()
        if error := loop(*arguments, stamps):
            raise self._error(error)
        return np.diff(stamps[1:])  # the first sample only absorbs the ranks' uneven start
