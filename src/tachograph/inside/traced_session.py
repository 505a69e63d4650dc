"""A session that records its footprint, and is never timed."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Iterator

from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.time import TimeBenchmark

from .session import Hold, Session
from .tracer import Tracer


class TracedSession(Session):
    def __init__(self, suite: str, hold: Hold, folders: dict[str, str], **options: Any) -> None:
        self.tracer = Tracer(folders)
        self.is_open = False
        super().__init__(suite, hold, **options)

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        """One that `hold` can interrupt."""
        with contextlib.ExitStack() as self.under_way:
            self.under_way.enter_context(self.tracer.recording())
            yield

    def hold(self, reply: Any, until: str | None) -> None:
        interrupted = self.under_way
        interrupted.close()
        super().hold(reply, until)
        interrupted.enter_context(self.tracer.recording())

    def load(self, module: str) -> None:
        with self._recording():
            super().load(module)
        self.tracer.report()  # what it works out here is not worked out again for each case

    def setup_cache(self, name: str, folder: str) -> Any:
        with self.tracer.recording():
            super().setup_cache(name, folder)
        return self.tracer.report()

    def open(self, *arguments: Any, **options: Any) -> Any:
        """A case that skips has a footprint too."""
        with self._recording(), contextlib.suppress(SkipNotImplemented):
            return super().open(*arguments, **options)

    def set_up(self) -> Any:
        demands = super().set_up()
        self.is_open = True
        return demands

    def trace(self, seconds: float, calls: int, is_first_timed: bool) -> None:
        """Run the open case for at least so long and so often."""
        if self.is_open and isinstance(self.benchmark, TimeBenchmark):
            with self.tracer.recording(measuring=is_first_timed):
                self.stopwatch.warm_up()
            end = time.perf_counter() + seconds
            with self.tracer.recording(measuring=True):
                while calls > 0 or time.perf_counter() < end:
                    self.stopwatch.turn(1, 1)
                    calls -= 1
        elif self.is_open:
            with self.tracer.recording(measuring=True), contextlib.suppress(SkipNotImplemented):
                self.value()

    def close(self, check_origin: bool) -> Any:
        """The next call may depend on what teardown does."""
        with self.tracer.recording():
            super().close(check_origin=False)
        return self.tracer.report()
