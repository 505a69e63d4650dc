"""Each case's lasting levels along a track: from the detector, and from the paired steps."""

import bisect
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachograph.asv_compat.runs import Status
from tachograph.history.reading.tracks import Track
from tachograph.stats import segments, unpaired
from tachograph.stats.segments import Cut, Floats


class Level(NamedTuple):
    """It holds for the values from `start` until the next level's start."""

    start: int  # a run
    value: float


class Move(NamedTuple):
    """A change of level in unpaired results."""

    cut: Cut
    before: float
    after: float
    is_own: bool  # or else the case only went along with the whole suite


@dataclass
class Levels:
    by_column: list[list[Level]]
    moves: list[list[Move]]
    shifts: list[unpaired.Shift]
    noise: Floats  # (runs, cases): the log of the passing noise that a value shares with its run
    unpaired: NDArray[np.bool_]  # (runs, cases): the values that the detector saw

    def at(self, run: int, column: int) -> float:
        """Only for a run in which the case has a value."""
        own = self.by_column[column]
        return own[bisect.bisect_right(own, run, key=lambda level: level.start) - 1].value


def find_levels(
    track: Track, benchmarks: dict[str, dict[str, Any]], thresholds: Floats, default: float
) -> Levels:
    """Thresholds are in percent, for each case.

    Neighbours that share a measurement count once, at the first of them, which is where the code changed.
    """
    repeated = track.repeated()
    used = (track.status == Status.MEASURED) & ~repeated
    for name, solved in track.solved.items():
        used[solved, track.by_benchmark[name]] = repeated[solved, track.by_benchmark[name]] = False
    editions = {
        column: track.editions[c.name] for c, column in track.cases.items() if c.name in track.editions
    }
    kinds = np.array([str(benchmarks[case.name].get("type")) for case in track.cases])
    found = _detect_in_runs(track.values, used, kinds, np.log1p(thresholds / 100), default, editions)

    levels = Levels([], [], found.shifts, found.noise, used)
    paired_starts = _paired_starts(track)
    for case, column in track.cases.items():
        values, edition, is_used = track.values[:, column], editions.get(column), used[:, column]
        own = found.cuts[column]
        # Levels are read between all cuts, so that a case's step does not take in the suite's next one.
        along = (
            unpaired.apart([Cut(*[s.cut.at] * 3) for s in found.shifts], own) if found.timed[column] else []
        )
        cuts = sorted(own + along)
        calmed = np.where(is_used, values * np.exp(-found.noise[:, column], dtype=float), np.nan)
        level = segments.column_levels(calmed, [cut.at for cut in cuts], edition)
        levels.moves.append([move for cut in cuts if (move := _move(level, cut, edition, cut in own))])
        if (copies := np.flatnonzero(repeated[:, column])).size:
            sources = np.maximum.accumulate(np.where(is_used, np.arange(len(values)), 0))[copies]
            level[copies], found.noise[copies, column] = level[sources], found.noise[sources, column]
        if case.name in track.solved:
            solved = track.solved[case.name]
            starts = sorted({*paired_starts.get(column, ()), *(np.flatnonzero(np.diff(solved)) + 1).tolist()})
            level[solved] = segments.column_levels(np.where(solved, values, np.nan), starts, edition)[solved]
            found.noise[solved, column] = 0
        levels.by_column.append(_compact(np.where(np.isnan(level), values, level)))
    return levels


def _detect_in_runs(
    values: Floats,
    used: NDArray[np.bool_],
    kinds: NDArray[np.str_],
    least: Floats,
    default: float,
    editions: segments.Editions,
) -> unpaired.Detection:
    """The detector sees only the runs that have something for it."""
    runs, least_shift = np.flatnonzero(used.any(axis=1)), float(np.log1p(default / 100))
    if len(runs) == len(values):
        return unpaired.detect(values, used, kinds, least, least_shift, editions)
    kept = {column: edition[runs] for column, edition in editions.items()}
    found = unpaired.detect(values[runs], used[runs], kinds, least, least_shift, kept)
    noise = np.zeros(values.shape, np.float32, order="F")
    noise[runs] = found.noise

    def placed(cut: Cut) -> Cut:
        return Cut(*runs[list(cut)].tolist())

    shifts = [shift._replace(cut=placed(shift.cut)) for shift in found.shifts]
    return unpaired.Detection([list(map(placed, own)) for own in found.cuts], shifts, found.timed, noise)


def _move(level: Floats, cut: Cut, edition: NDArray[np.int16] | None, is_own: bool) -> Move | None:
    known = ~np.isnan(level) if edition is None else ~np.isnan(level) & (edition == edition[cut.at])
    before, after = level[: cut.at][known[: cut.at]], level[cut.at :][known[cut.at :]]
    return Move(cut, float(before[-1]), float(after[0]), is_own) if len(before) and len(after) else None


def _paired_starts(track: Track) -> dict[int, list[int]]:
    """By column, the runs at which a solved level starts. Within a creep, each does."""
    starts: dict[int, list[int]] = {}
    for step in track.paired.steps:
        last = track.position[step.commit]
        first = track.position[step.previous] + 1 if step.creep else last
        starts.setdefault(track.cases[step.case], []).extend(range(first, last + 1))
    return starts


def _compact(level: Floats) -> list[Level]:
    runs = np.flatnonzero(~np.isnan(level))
    starts = runs[np.diff(level[runs], prepend=np.nan) != 0]
    return list(map(Level, starts.tolist(), level[starts].tolist(), strict=True))
