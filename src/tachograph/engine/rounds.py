"""Rounds: in each, both commits are imported anew, in processes that descend from one interpreter."""

import collections
import contextlib
import os
import random
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tachograph.builds.layers import Build
from tachograph.engine.processes import Failure, Worker

BASE, HEAD = SIDES = (0, 1)
SIDE_NAMES = ("base", "head")

_INTERPRETERS = 7
_PRELOADED = ("asv_", "numpy", "pympler")  # what importing asv_runner brings in


@dataclass(frozen=True)
class Stage:
    """What stays the same from round to round."""

    builds: Sequence[Build]
    suite: Path
    scratch: Path
    import_timeout: float

    def folder(self, side: int, name: str = "tmp") -> Path:
        path = self.scratch / SIDE_NAMES[side] / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def clear(self, name: str) -> None:
        for side in SIDE_NAMES:
            shutil.rmtree(self.scratch / side / name, ignore_errors=True)


class Group:
    """A worker for each side, driven together. A side that fails drops out, and its failure is kept."""

    def __init__(self) -> None:
        self.workers: dict[int, Worker] = {}
        self.failures: dict[int, Failure] = {}

    def ask(
        self, action: str, timeout: float, each: Sequence[dict[str, Any]] = ({}, {}), **shared: Any
    ) -> dict[int, Any]:
        """Send one request to all sides at once."""
        for side, worker in self.workers.items():
            worker.send(action, **each[side], **shared)
        replies = {}
        for side, worker in list(self.workers.items()):
            try:
                replies[side] = worker.receive(timeout)
            except Failure as failure:
                self.drop(side, failure)
        return replies

    def ask_alone(self, side: int, action: str, timeout: float, **arguments: Any) -> Any:
        """Wake one paused side for one request. Returns None if it fails."""
        if worker := self.workers.get(side):
            worker.resume()
            try:
                return worker.ask(action, timeout, **arguments)
            except Failure as failure:
                self.drop(side, failure)
            finally:
                worker.pause()
        return None

    def pause(self) -> None:
        for worker in self.workers.values():
            worker.pause()

    def resume(self) -> None:
        for worker in self.workers.values():
            worker.resume()

    def drop(self, side: int, failure: Failure) -> None:
        self.failures[side] = failure
        if worker := self.workers.pop(side, None):
            if failure.kind in ("skipped", "error"):  # asv runs teardown after either
                Group._tidy(worker)
            worker.close()

    @staticmethod
    def _tidy(worker: Worker) -> None:
        try:
            worker.ask("close", 10, check_origin=False)
        except Failure:
            return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for worker in self.workers.values():
            worker.kill()
        if error is None:  # after an interrupt a parent may be mid-reply, so leave it unasked
            for worker in self.workers.values():
                worker.close()


class Interpreters:
    """Starts the rounds. The first few each get a new interpreter, with its own address layout and hash seed.

    Later rounds take those in turn. Both commits share these two, so a few kinds are enough, and what differs
    between the commits' processes is made anew in every round.
    """

    def __init__(self, stage: Stage, rng: random.Random) -> None:
        self._stage, self._rng = stage, rng
        self._roots: collections.deque[Worker] = collections.deque()

    def new_round(self) -> "Round":
        root = self._start() if len(self._roots) < _INTERPRETERS else self._roots.popleft()
        self._roots.append(root)
        return Round(self._stage, root, self._rng)

    def _start(self) -> Worker:
        stage, first = self._stage, self._stage.builds[BASE]
        seed = os.environ.get("PYTHONHASHSEED", str(self._rng.randrange(1, 2**32)))
        # The loader reads its variables at start-up, so those of the matrix cannot wait for `enter`.
        root = Worker.start(first.root_python, {"PYTHONHASHSEED": seed, **first.variables}, stage.scratch)
        if sys.platform == "linux" and not any(build.has_own(*_PRELOADED) for build in stage.builds):
            with contextlib.suppress(Failure):  # `enter` meets the same failure, and reports it
                root.ask("preload", stage.import_timeout)
        return root

    def close(self) -> None:
        for root in self._roots:
            root.close()


class Round:
    """Hands out processes with a module imported. Each import is done once, unless a fork would break it."""

    def __init__(self, stage: Stage, root: Worker, rng: random.Random) -> None:
        self.stage = stage
        self.import_seconds = 0.0
        self._order = rng.sample(SIDES, 2)  # the first child inherits a slightly different heap
        self._seed = rng.getrandbits(32)
        self._root = Group()
        self._root.workers = dict.fromkeys(SIDES, root)
        self._shared: dict[tuple[str, ...], Group | None] = {}

    def processes(self, module: str, sides: Sequence[int] = SIDES, share: bool = True) -> Group:
        """New processes, which the caller closes."""
        return self._descend((self.stage.suite.name, module), self.prepare(module, share), sides)

    def prepare(self, module: str, share: bool) -> int:
        """Do the imports that cases can share. Returns how many: none, the suite's, or the module's too."""
        path, start = (self.stage.suite.name, module), time.perf_counter()
        for other in [key for key in self._shared if len(key) == 2 and key != path]:
            self._release(other)  # one module at a time keeps memory small
        depth = next(n for n in (2, 1, 0) if n == 0 or (share and self._ancestor(path[:n])))
        self.import_seconds += time.perf_counter() - start
        return depth

    def _ancestor(self, path: tuple[str, ...]) -> Group | None:
        if not path:
            return self._root
        if path not in self._shared:
            self._shared[path] = None
            if self._ancestor(path[:-1]):
                self._shared[path] = group = self._descend(path, len(path) - 1, self._order)
                if not all(group.ask("can_fork", self.stage.import_timeout).values()):
                    self._release(path)
                    self._shared[path] = None
        return self._shared[path]

    def _descend(self, path: tuple[str, ...], depth: int, sides: Sequence[int]) -> Group:
        """Fork the shared processes at `path[:depth]`, and import the rest of `path` in the children."""
        parents, group, stage = self._ancestor(path[:depth]), Group(), self.stage
        assert parents is not None
        for side in sides:
            try:
                if side in parents.failures:
                    raise parents.failures[side]
                group.workers[side] = parents.workers[side].fork()
            except Failure as failure:
                group.failures[side] = failure
        if depth == 0:
            each = [
                {
                    "prefix": str(build.prefix),
                    "variables": {**build.variables, "TMPDIR": str(stage.folder(side))},
                }
                for side, build in enumerate(stage.builds)
            ]
            group.ask("enter", stage.import_timeout, each, suite=str(stage.suite), seed=self._seed)
        if depth < len(path) == 2:
            group.ask("load", stage.import_timeout, module=path[1])
        return group

    def _release(self, path: tuple[str, ...], error: object = None) -> None:
        if group := self._shared.pop(path):
            group.__exit__(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for path in sorted(self._shared, key=len, reverse=True):
            self._release(path, error)
