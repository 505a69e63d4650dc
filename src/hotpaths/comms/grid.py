"""The periodic 4-D grid of ranks. Ranks count along the last axis first, as in `MPI_Cart_create`."""

import math
import re
from collections.abc import Hashable, Sequence

AXES = 4


def parse(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})*", text):
        raise ValueError(f"a grid is four positive numbers, such as 1.1.2.2; got {text!r}")
    return tuple(map(int, text.split(".")))


def spell(grid: Sequence[int]) -> str:
    return ".".join(map(str, grid))


def choose(ranks: int) -> tuple[int, ...]:
    """An even grid, longest axis last: each prime factor, largest first, goes to the shortest axis."""
    factors = []
    for factor in range(2, math.isqrt(ranks) + 1):
        while ranks % factor == 0:
            factors.append(factor)
            ranks //= factor
    grid = [1] * AXES
    for factor in sorted([*factors, ranks], reverse=True):
        grid = sorted([grid[0] * factor, *grid[1:]])
    return tuple(grid)


def directions(grid: Sequence[int]) -> list[int]:
    """0 to 3 shift by +1 along an axis, and 4 to 7 by -1. An axis of one rank has neither."""
    return [direction for direction in range(2 * AXES) if grid[direction % AXES] > 1]


def neighbours(grid: Sequence[int], rank: int, direction: int) -> tuple[int, int]:
    """The rank that `rank` sends to, and the one that it receives from."""
    line = _line(grid, rank, direction % AXES)
    here, step = line.index(rank), 1 if direction < AXES else -1
    return line[(here + step) % len(line)], line[(here - step) % len(line)]


def shm(grid: Sequence[int], nodes: Sequence[Hashable], direction: int) -> str:
    """Whether a direction stays in shared memory, given each rank's node.

    "yes" if every line of ranks along the axis is on one node, "no" if no line has two ranks on one node,
    and otherwise "partial".
    """
    axis = direction % AXES
    lines = {_line(grid, rank, axis) for rank in range(len(nodes))}
    spans = {len({nodes[rank] for rank in line}) for line in lines}
    if spans == {1}:
        return "yes"
    return "no" if spans == {grid[axis]} else "partial"


def _line(grid: Sequence[int], rank: int, axis: int) -> range:
    """The ranks that differ from `rank` only along `axis`."""
    stride = math.prod(grid[axis + 1 :])
    first = rank - rank // stride % grid[axis] * stride
    return range(first, first + grid[axis] * stride, stride)
