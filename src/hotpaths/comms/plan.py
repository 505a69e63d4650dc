"""What to measure."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

from hotpaths.comms import grid as grids

PARTS = ("latency", "bandwidth", "pingpong")
SIDES = (16, 24, 32, 40, 48)
SMALL, LARGE = 8, 4 * 2**20  # bytes
_LONGEST_SIDE = 123  # MPI counts a message's bytes in a C int
_RANK_BYTES = 128 * 2**20  # an interpreter with numba and MPI loaded


def face_bytes(side: int) -> int:
    """The message that carries one face of a lattice of side L."""
    return side**3 * 12 * 96


@dataclass(frozen=True)
class Plan:
    """The arguments of `measure`. Making one checks them."""

    ranks: int | None = None
    grid: Sequence[int] | None = None
    parts: Sequence[str] = PARTS
    sides: Sequence[int] = SIDES
    seconds: float = 0.5
    timeout: float = 120

    def __post_init__(self) -> None:
        if self.grid is not None and (len(self.grid) != grids.AXES or min(self.grid) < 1):
            raise ValueError(
                f"a grid is four positive numbers, such as 1.1.2.2; got {grids.spell(self.grid)}"
            )
        if not self.parts or set(self.parts) - set(PARTS):
            raise ValueError(f"the parts are {', '.join(PARTS)}; got {', '.join(self.parts) or 'none'}")
        if not self.sides or not all(1 <= side <= _LONGEST_SIDE for side in self.sides):
            raise ValueError(f"lattice sides must be from 1 to {_LONGEST_SIDE}; got {list(self.sides)}")
        if not 0 < self.seconds < self.timeout <= 1e6:
            raise ValueError(
                f"seconds must be above 0 and below the timeout, which is at most 1e6; "
                f"got {self.seconds:g} and {self.timeout:g}"
            )

    @property
    def local_ranks(self) -> int:
        """How many ranks to start, when no launcher has."""
        return self.ranks if self.ranks is not None else math.prod(self.grid or [2])

    @property
    def longest_message(self) -> int:
        longest = {"latency": SMALL, "bandwidth": face_bytes(max(self.sides)), "pingpong": LARGE}
        return max(longest[part] for part in self.parts)

    def check_memory(self, ranks: int) -> None:
        """Refuse this many ranks on this node if they cannot fit, before the system kills one for it."""
        needed = ranks * (2 * self.longest_message + _RANK_BYTES)
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > installed:
            raise ValueError(
                f"{ranks} ranks need {needed / 2**30:.1f} GiB, and their node has {installed / 2**30:.1f}: "
                "use fewer ranks, or smaller messages with --side"
            )

    def grid_for(self, ranks: int) -> tuple[int, ...]:
        """The grid of a job that has this many ranks."""
        if self.ranks not in (None, ranks):
            raise ValueError(f"--ranks is {self.ranks}, but the launcher started {ranks}: leave --ranks out")
        if ranks < 2:
            raise ValueError(f"an exchange needs at least 2 ranks; got {ranks}")
        if self.grid is None:
            return grids.choose(ranks)
        if math.prod(self.grid) != ranks:
            raise ValueError(
                f"grid {grids.spell(self.grid)} needs {math.prod(self.grid)} ranks, but there are {ranks}: "
                f"try --grid {grids.spell(grids.choose(ranks))}, or leave it out"
            )
        return tuple(self.grid)
