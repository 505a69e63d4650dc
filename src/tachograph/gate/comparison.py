"""Measure two installed commits, round after round, until every case is decided."""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tachograph.engine import cases as discovery
from tachograph.engine.cases import Settings
from tachograph.engine.contention import Patience
from tachograph.engine.processes import Failure
from tachograph.engine.rounds import Interpreters, Round, Stage
from tachograph.engine.visits import Visit, Visitor
from tachograph.gate.evidence import Evidence
from tachograph.gate.exponents import name_exponents
from tachograph.gate.report import Finding

Progress = Callable[[str, int, int], None]

_PATIENCE_SECONDS = 30.0
_ROUND_SECONDS = 0.25  # what a noisy case may take in each round, or longer if imports do


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    unusable: dict[str, Failure] = field(default_factory=dict)  # modules that neither commit can import
    selected: int = 0  # cases, in all shards


class Comparison:
    def __init__(self, stage: Stage, settings: Settings, environments: int, progress: Progress) -> None:
        self._settings, self._environments, self._progress = settings, environments, progress
        self._rng = random.Random()
        self._interpreters = Interpreters(stage, self._rng)
        self._patience = Patience(_PATIENCE_SECONDS * settings.effort)
        self._cases: list[tuple[Visitor, Evidence]] = []

    def run(self, modules: Sequence[str]) -> Outcome:
        outcome = Outcome()
        for number in itertools.count(1):
            with self._interpreters.new_round() as round_:
                if number == 1:
                    self._progress("Importing the benchmarks", 0, 1)
                    self._discover(round_, modules, outcome)
                self._measure(round_, f"Round {number}")
            if self._settings.quick or all(evidence.finding for _, evidence in self._cases):
                break
        outcome.findings = [evidence.settle() for _, evidence in self._cases]
        name_exponents([(evidence.case, evidence.settle()) for _, evidence in self._cases])
        if self._settings.profile:
            self._profile()
        self._interpreters.close()
        return outcome

    def _discover(self, round_: Round, modules: Sequence[str], outcome: Outcome) -> None:
        settings = self._settings
        cases, outcome.unusable = discovery.discover(round_, modules, settings)
        outcome.selected = len(cases)
        caches: dict[Any, Path] = {}
        for case in cases:
            if case.in_shard(*settings.shard):
                visitor = Visitor(case, settings, caches, self._rng)
                self._cases.append(
                    (visitor, Evidence(case, len(cases) * self._environments, settings.effort))
                )

    def _measure(self, round_: Round, title: str) -> None:
        undecided = [pair for pair in self._cases if not pair[1].finding]
        title = f"{title}: {len(undecided)} of {len(self._cases)} cases undecided"
        done = itertools.count()
        for _, pairs in itertools.groupby(undecided, key=lambda pair: pair[0].case.module):
            queue = list(pairs)
            round_.prepare(queue[0][0].case.module, self._settings.share_imports)
            while queue:
                self._progress(title, next(done), len(undecided))
                # Threaded cases go as soon as the cores are free, and the others fill the wait.
                queue.sort(key=lambda pair: pair[0].is_threaded)
                take_threaded = queue[-1][0].is_threaded and not self._patience.is_busy()
                self._take_turn(round_, *queue.pop(-1 if take_threaded else 0))

    def _take_turn(self, round_: Round, visitor: Visitor, evidence: Evidence) -> None:
        allowance = self._settings.effort * max(_ROUND_SECONDS, round_.import_seconds / len(self._cases))
        visits: list[Visit] = []
        cost = 0.0
        while not visits or evidence.wants_visit(visits, has_time=cost < allowance):
            if visitor.is_threaded:
                self._patience.wait()
            start = time.perf_counter()
            visit = visitor.visit(round_)
            if visitor.is_threaded and not visit.failures and self._patience.is_busy():
                self._patience.left -= time.perf_counter() - start
            else:
                visits.append(visit)
                cost += time.perf_counter() - start
        evidence.seconds += cost
        evidence.add_round(visits)

    def _profile(self) -> None:
        slower = [
            (v, e.finding) for v, e in self._cases if v.plan and e.finding and e.finding.verdict == "worse"
        ]
        with self._interpreters.new_round() as round_:
            for done, (visitor, finding) in enumerate(slower):
                self._progress("Profiling", done, len(slower))
                finding.profile = visitor.profile(round_)
