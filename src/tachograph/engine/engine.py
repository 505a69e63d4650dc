"""The one way in which anything is measured: `Engine.compare`."""

import contextlib
import os
import random
import re
import tempfile
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from tachograph import machine
from tachograph.builds.builder import is_recompiled
from tachograph.engine import discovery, tracing
from tachograph.engine.interpreters import Interpreters
from tachograph.engine.kept_footprints import KeptFootprints
from tachograph.engine.processes import leaving_no_process
from tachograph.engine.rounds import Round, Side, Stage
from tachograph.engine.sampling import Progress, Sampler, StopRule
from tachograph.engine.visits import Cache, Settings, Visitor
from tachograph.errors import TachographError
from tachograph.footprints.footprint import Footprint
from tachograph.model import BASE, HEAD, Case, CaseId, Comparison


def check_system() -> None:
    if not hasattr(os, "fork"):
        raise TachographError("measuring needs Linux or macOS: on Windows, use WSL")


class Engine:
    """Made by `open_engine`. It keeps its interpreters from one comparison to the next."""

    def __init__(self, settings: Settings, scratch: Path, checkout: Path | None, progress: Progress) -> None:
        self._settings, self._scratch, self._checkout, self._progress = settings, scratch, checkout, progress
        self._rng = random.Random()
        self._interpreters = Interpreters(self._rng, settings.preload)
        self._kept_round: Round | None = None  # discovery's, if it saves the next comparison a slow import
        self.kept_footprints = KeptFootprints(settings)

    def discover(
        self, base: Side | None, head: Side, patterns: Sequence[re.Pattern[str]] = (), versions: bool = False
    ) -> discovery.Discovery:
        """It may find more than `patterns` match. With `versions`, it fills in asv's `code` and `version`."""
        self._progress("Importing the benchmarks", 0, 1)
        with self._stage(base, head, versions) as stage, contextlib.ExitStack() as ending:
            round_ = ending.enter_context(self._new_round(stage))
            found = discovery.discover(self._interpreters, round_, patterns, self._settings.share_imports)
            if round_.kept and base:
                self._kept_round = round_
                ending.pop_all()
        return found

    def compare(
        self,
        base: Side | None,
        head: Side,
        cases: Sequence[Case],
        is_done: StopRule,
        screened: Container[CaseId] = (),
    ) -> Comparison:
        """Without a base, head is measured alone. A `screened` case gets a briefer first round."""
        hardware = machine.context()
        with self._stage(base, head) as stage:
            sampler = Sampler(self._visitors(cases), self._settings, self._progress, screened)
            measurements = sampler.run(lambda: self._new_round(stage), is_done)
        if base is None:
            return Comparison(None, head.build.commit, measurements, hardware, ({}, head.build.dependencies))
        old, new = base.build, head.build
        dependencies = old.dependencies, new.dependencies
        return Comparison(
            old.commit, new.commit, measurements, hardware, dependencies, is_recompiled(old, new)
        )

    def inspect[Found](
        self,
        base: Side,
        head: Side,
        cases: Sequence[Case],
        title: str,
        look: Callable[[Visitor, Round], Found],
    ) -> dict[CaseId, Found]:
        """What `look` finds in each case. Nothing is timed."""
        found = {}
        with self._stage(base, head) as stage, self._new_round(stage) as round_:
            for done, visitor in enumerate(self._visitors(sorted(cases, key=lambda c: c.benchmark.module))):
                self._progress(title, done, len(cases))
                found[visitor.case.id] = look(visitor, round_)
        return found

    def trace(self, side: Side, cases: Sequence[Case]) -> dict[CaseId, Footprint]:
        """The footprint of each case that works, from an earlier run if one still holds. Nothing is timed."""
        footprints = self.kept_footprints.read(side)
        if new := [case for case in cases if case.id not in footprints]:
            stage = Stage(
                {HEAD: side}, self._scratch, self._settings.import_timeout, self._checkout, traced=True
            )
            title = f"Tracing {side.build.commit[:8]}"
            footprints |= tracing.trace(
                stage, new, self._settings, lambda n: self._progress(title, n, len(new))
            )
            self.kept_footprints.add(side, footprints)
        return {case.id: footprints[case.id] for case in cases if case.id in footprints}

    def close(self) -> None:
        self._interpreters.close()

    def _new_round(self, stage: Stage) -> Round:
        kept, self._kept_round = self._kept_round, None
        return kept or self._interpreters.new_round(stage)

    def _visitors(self, cases: Sequence[Case]) -> list[Visitor]:
        caches: dict[Any, Cache] = {}
        return [Visitor(case, self._settings, caches, self._rng) for case in cases]

    @contextlib.contextmanager
    def _stage(self, base: Side | None, head: Side, versions: bool = False) -> Iterator[Stage]:
        sides = {BASE: base, HEAD: head} if base else {HEAD: head}
        stage = Stage(sides, self._scratch, self._settings.import_timeout, self._checkout, versions)
        if self._kept_round and self._kept_round.stage != stage:
            with self._new_round(stage) as unwanted:
                pass
            unwanted.stage.clear()
        yield stage
        if not self._kept_round:
            stage.clear()


@contextlib.contextmanager
def open_engine(
    settings: Settings, checkout: Path | None = None, progress: Progress = lambda *_: None
) -> Iterator[Engine]:
    """No process and no temporary file outlasts the block."""
    with tempfile.TemporaryDirectory(prefix="tachograph-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        with leaving_no_process(scratch):
            engine = Engine(settings, scratch, checkout, progress)
            try:
                yield engine
            finally:
                engine.close()
