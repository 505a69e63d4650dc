"""Find the steps in one track: those of single cases, and those of the whole suite."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tachograph.analysis.results import Track
from tachograph.stats import runners, segments
from tachograph.stats.segments import Cut, Floats, median

_MEMORY_FLOOR = 4 * 2**20  # added to a peak, so that a few pages are not a large ratio
_NEAR = 3  # runs


class Step(NamedTuple):
    column: int  # -1 for the whole suite
    cut: Cut
    before: float
    after: float

    @property
    def ratio(self) -> float | None:
        return self.after / self.before if self.before > 0 <= self.after else None


class Steps(NamedTuple):
    cases: list[Step]
    suite: list[Step]
    calmed: Floats  # the values, less the passing noise that runs share
    levels: Floats


def find_steps(track: Track, benchmarks: dict[str, dict[str, Any]], threshold: float = 3.0) -> Steps:
    """Changes of at least `threshold` percent.

    Neighbours that share a measurement count once, at the first of them, which is where the code changed.
    """
    kinds = np.array([benchmarks[name].get("type") for name, _ in track.cases], object)
    repeated = track.repeated()
    values = np.where(repeated, np.nan, track.values)
    kept = ~(repeated.any(axis=1) & np.isnan(values).all(axis=1))
    runs, rows = np.flatnonzero(kept), np.cumsum(kept) - 1
    found = _find(values[kept], kinds, float(np.log1p(threshold / 100)))

    def placed(steps: list[Step]) -> list[Step]:
        return [step._replace(cut=Cut(*runs[list(step.cut)].tolist())) for step in steps]

    counted = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]), axis=0)
    calmed = np.take_along_axis(found.calmed[rows], counted, axis=0)
    calmed[np.isnan(track.values)] = np.nan
    return Steps(placed(found.cases), placed(found.suite), calmed, found.levels[rows])


def _find(values: Floats, kinds: NDArray[np.object_], least: float) -> Steps:
    positive = ~np.any(values <= 0, axis=0)
    timed = (kinds == "time") & positive & np.any(values > 0, axis=0)
    cuts: list[list[Cut]] = [[] for _ in kinds]
    calmed = values.copy()
    suite: list[Step] = []

    if timed.any():
        time_cuts, calm, suite = time_steps(np.log(values[:, timed]), least)
        calmed[:, timed] = np.exp(calm)
        for column, own in zip(np.flatnonzero(timed).tolist(), time_cuts, strict=True):
            cuts[column] = own
    for column in np.flatnonzero(~timed).tolist():  # one at a time, as they have nothing in common
        series = values[:, [column]] + _MEMORY_FLOOR * (kinds[column] == "peakmemory")
        largest = np.nanmax(np.abs(series), initial=0)
        series = series / (largest or 1) if np.any(series <= 0) else np.log(series)
        (cuts[column],) = segments.cuts(series, segments.noise(series), least)

    # Levels are read between all cuts, so that a case's step does not take in the suite's next one.
    suite_cuts = [Cut(*[step.cut.at] * 3) for step in suite]
    every = [
        sorted({*own, *_apart(suite_cuts, own) * bool(is_timed)})
        for own, is_timed in zip(cuts, timed, strict=True)
    ]
    levels = segments.levels(calmed, every)
    steps = []
    for column, own in enumerate(cuts):
        for cut in own:
            earlier = levels[: cut.at, column]
            step = Step(column, cut, float(earlier[~np.isnan(earlier)][-1]), float(levels[cut.at, column]))
            # One that stood still while the suite moved has not changed.
            if not step.ratio or abs(np.log(step.ratio)) >= least:
                steps.append(step)
    return Steps(steps, suite, calmed, levels)


def time_steps(logs: Floats, least: float) -> tuple[list[list[Cut]], Floats, list[Step]]:
    """Each series' cuts, the logs less their passing shared noise, and the steps of the whole suite."""
    _, rough = _suite_steps(runners.shift(logs - median(logs, axis=0)), least)
    logs = logs - rough
    levels = median(logs, axis=0)
    for _ in range(2):  # steps found in the first pass no longer pull at the shared noise in the second
        shift = runners.shift(logs - levels)
        modelled, plain = logs - runners.shared(logs - levels), logs - np.nan_to_num(shift)[:, None]
        cuts = _cuts(modelled, least)
        # A step in a group of like benchmarks can pass for a kind of runner, so look without those too.
        missed = [_apart(extra, own) for extra, own in zip(_cuts(plain, 2 * least), cuts, strict=True)]
        cuts = [sorted(own + extra) for own, extra in zip(cuts, missed, strict=True)]
        calm = np.where([bool(extra) for extra in missed], plain, modelled)
        levels = segments.levels(calm, cuts)
    suite, lasting = _suite_steps(shift + rough[:, 0], least)
    return cuts, calm + lasting, suite


def _suite_steps(shift: Floats, least: float) -> tuple[list[Step], Floats]:
    """The steps in each run's shift, and its lasting part as a column."""
    column = shift[:, None]
    cuts = segments.cuts(column, _run_to_run(column), least)
    lasting = np.nan_to_num(segments.levels(column, cuts))
    return [Step(-1, cut, *np.exp(lasting[cut.at - 1 : cut.at + 1, 0]).tolist()) for cut in cuts[0]], lasting


def _cuts(logs: Floats, least: float) -> list[list[Cut]]:
    scale = segments.noise(logs)
    rough = segments.levels(logs, segments.cuts(logs, scale, least))
    return segments.cuts(logs, scale * runners.run_noise((logs - rough) / scale), least)


def _run_to_run(shift: Floats) -> Floats:
    """Runners of a few kinds make most jumps small and some large, which a median would overlook."""
    jumps = np.sort(np.abs(np.diff(shift[~np.isnan(shift)])))
    usual = jumps[: int(0.9 * len(jumps))]
    return np.maximum(segments.noise(shift), np.sqrt(np.mean(usual**2)) if len(usual) else 0)


def _apart(extra: list[Cut], own: list[Cut]) -> list[Cut]:
    return [
        cut for cut in extra if all(cut.last + _NEAR < o.first or o.last + _NEAR < cut.first for o in own)
    ]
