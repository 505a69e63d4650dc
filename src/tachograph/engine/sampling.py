"""Visit the cases, round after round, until a stop rule is content with each."""

import itertools
import statistics
import time
from collections.abc import Callable, Container, Sequence

from tachograph.engine.contention import WaitBudget
from tachograph.engine.rounds import Round
from tachograph.engine.visits import Settings, Visit, Visitor
from tachograph.model import BASE, HEAD, CaseId, Measurement, RoundResult
from tachograph.stats import screen
from tachograph.stats.decision import middle, spread

Progress = Callable[[str, int, int], None]  # a title, and how much is done of how much
StopRule = Callable[[Measurement], bool]  # asked after each of a case's rounds

_WAIT_SECONDS = 30.0
_MOST_SCREENS = 7  # visits
_ROUND_SECONDS = 0.25  # what a noisy case may take in each round, or longer if imports do


class Samples:
    """The visits made to one case so far."""

    def __init__(self, visitor: Visitor, is_screened: bool) -> None:
        self.visitor = visitor
        self.is_screened = is_screened  # until its first round is over
        self.measurement = Measurement(visitor.case)
        self._visits: list[Visit] = []

    def wants_visit(self, made: Sequence[Visit], has_time: bool) -> bool:
        """Whether this round should add to the visits that it has `made`."""
        if self.is_screened:  # more visits outvote a disturbed one, without another import
            if made[-1].failures or not self.visitor.case.is_timed or len(made) == _MOST_SCREENS:
                return False
            return len(made) % 2 == 0 or screen.is_plain(self.measurement, *self._differences(made))
        history = [visit.difference for visit in (*self._visits, *made) if len(visit.values) == 2]
        if len(made[-1].values) < 2 or not self.visitor.case.is_timed or len(history) < 3:
            return False
        median, noise, tolerance = statistics.median(history), spread(history), self.measurement.tolerance
        if len(made) < 3 and abs(made[0].difference - median) > max(4 * noise, tolerance):
            return True  # two more outvote a disturbed one
        return has_time and noise / len(made) ** 0.5 > tolerance

    def add_round(self, visits: Sequence[Visit], seconds: float) -> None:
        self._visits += visits
        old, rounds = self.measurement, self.measurement.rounds
        if good := [visit for visit in visits if not visit.failures]:
            rounds += (RoundResult(*self._differences(good), len(good)),)
        self.is_screened = False
        attempts = tuple(visit.failures for visit in self._visits)
        values = self._median(BASE), self._median(HEAD)
        self.measurement = Measurement(
            old.case, values, rounds, attempts, old.seconds + seconds, visits[-1].output
        )

    def _median(self, side: int) -> float | None:
        values = [visit.values[side] for visit in self._visits if side in visit.values]
        return statistics.median(values) if values else None

    def _differences(self, visits: Sequence[Visit]) -> tuple[float, float]:
        """Those of the typical and of the mean times. In a screen, one disturbed visit must not decide."""
        average = statistics.median if self.is_screened else statistics.fmean
        return middle([v.difference for v in visits]), average([v.mean_difference for v in visits])


class Sampler:
    def __init__(
        self, visitors: Sequence[Visitor], settings: Settings, progress: Progress, screened: Container[CaseId]
    ) -> None:
        self._settings, self._progress = settings, progress
        self._every = [Samples(visitor, visitor.case.id in screened) for visitor in visitors]
        self._waiting = WaitBudget(_WAIT_SECONDS * settings.effort)

    def run(self, new_round: Callable[[], Round], is_done: StopRule) -> list[Measurement]:
        undecided, numbers = self._every, itertools.count(1)
        while undecided:
            title = f"Round {next(numbers)}: {len(undecided)} of {len(self._every)} cases undecided"
            with new_round() as round_:
                self._measure(round_, undecided, title)
            undecided = [samples for samples in undecided if not is_done(samples.measurement)]
        return [samples.measurement for samples in self._every]

    def _measure(self, round_: Round, undecided: Sequence[Samples], title: str) -> None:
        by_module: dict[str, list[Samples]] = {}
        for samples in undecided:
            by_module.setdefault(samples.visitor.case.benchmark.module, []).append(samples)
        done = itertools.count()
        for module, queue in by_module.items():
            round_.prepare(module, self._settings.share_imports)
            while queue:
                self._progress(title, next(done), len(undecided))
                # Threaded cases go as soon as the cores are free, and the others fill the wait.
                queue.sort(key=lambda samples: samples.visitor.is_threaded)
                take_threaded = queue[-1].visitor.is_threaded and not self._waiting.is_busy()
                self._visit(round_, queue.pop(-1 if take_threaded else 0))

    def _visit(self, round_: Round, samples: Samples) -> None:
        allowance = self._settings.effort * max(_ROUND_SECONDS, round_.import_seconds / len(self._every))
        visitor, cost = samples.visitor, 0.0
        visits: list[Visit] = []
        while not visits or samples.wants_visit(visits, has_time=cost < allowance):
            if visitor.is_threaded:
                self._waiting.wait()
            start = time.perf_counter()
            visit = visitor.visit(round_, is_brief=samples.is_screened and not visits)
            if (
                visitor.is_threaded
                and not (visit.failures or samples.is_screened)
                and self._waiting.is_busy()
            ):
                self._waiting.left -= time.perf_counter() - start
            else:
                visits.append(visit)
                cost += time.perf_counter() - start
        samples.add_round(visits, cost)
