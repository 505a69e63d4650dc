"""Rounds: in each, both commits are imported anew, in processes that descend from one interpreter."""

import random
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tachograph.asv_compat.pytest_suite import PytestSuite
from tachograph.builds.builder import Build
from tachograph.engine.processes import WorkerFailed, WorkerHandle
from tachograph.footprints.trees import Tree
from tachograph.model import Failure

_SIDE_NAMES = ("base", "head")


@dataclass(frozen=True)
class Side:
    """A build, and the copy of the suite to run on it."""

    build: Build
    suite: Path
    pytest: PytestSuite | None = None  # None where the benchmarks are asv's

    @property
    def support(self) -> list[Path]:
        """The files and folders outside `suite` that belong to it."""
        return self.pytest.support(self.suite) if self.pytest else []

    def tree(self) -> Tree:
        build = self.build
        return Tree(build.prefix, self.suite, build.dependencies, build.environments, self.support)


@dataclass(frozen=True)
class Stage:
    """What stays the same from round to round."""

    sides: Mapping[int, Side]
    scratch: Path
    import_timeout: float
    checkout: Path | None  # what stands for a build's own checkout in a parameter's text
    versions: bool = False  # whether benchmarks get asv's `code` and `version`, which take time
    traced: bool = False  # whether the workers record their footprints

    def folder(self, side: int, name: str = "tmp") -> Path:
        path = self._home(side) / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def clear(self, name: str = "") -> None:
        for side in self.sides:
            shutil.rmtree(self._home(side) / name, ignore_errors=True)

    def _home(self, side: int) -> Path:
        return self.scratch / f"{'traced-' * self.traced}{_SIDE_NAMES[side]}"

    def entry(self, side: int) -> dict[str, Any]:
        """The arguments of a worker's `enter`."""
        build, temporary = self.sides[side].build, str(self.folder(side))
        aliases = {temporary: str(self.scratch.parent)}
        if self.checkout:
            aliases[str(build.checkout)] = str(self.checkout)
        options: dict[str, Any] = (
            {"folders": self.sides[side].tree().folders_to_trace()} if self.traced else {}
        )
        if pytest := self.sides[side].pytest:
            root = str(pytest.root(self.sides[side].suite))
            options["pytest"] = {"root": root, "package": pytest.package, "arguments": pytest.arguments}
        return {
            **options,
            "prefix": str(build.prefix),
            "variables": {**build.variables, "TMPDIR": temporary},
            "suite": str(self.sides[side].suite),
            "aliases": {**aliases, str(build.prefix): ""},
            "versions": self.versions,
        }


class Group:
    """A worker for each side, driven together. A side that fails drops out, and its failure is kept."""

    def __init__(self) -> None:
        self.workers: dict[int, WorkerHandle] = {}
        self.failures: dict[int, Failure] = {}

    def ask(
        self, action: str, timeout: float, each: Mapping[int, dict[str, Any]] | None = None, **shared: Any
    ) -> dict[int, Any]:
        """Send one request to all sides at once."""
        for side, worker in self.workers.items():
            worker.send(action, **(each[side] if each else {}), **shared)
        replies = {}
        for side, worker in list(self.workers.items()):
            try:
                replies[side] = worker.receive(timeout)
            except WorkerFailed as failed:
                self.drop(side, failed.failure)
        return replies

    def ask_alone(self, side: int, action: str, timeout: float, **arguments: Any) -> Any:
        """Wake one paused side for one request. Returns None if it fails."""
        if worker := self.workers.get(side):
            worker.resume()
            try:
                return worker.ask(action, timeout, **arguments)
            except WorkerFailed as failed:
                self.drop(side, failed.failure)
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
    def _tidy(worker: WorkerHandle) -> None:
        try:
            worker.ask("close", 10, check_origin=False)
        except WorkerFailed:
            return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        for worker in self.workers.values():
            worker.kill()
        if error is None:  # after an interrupt a parent may be mid-reply, so leave it unasked
            for worker in self.workers.values():
                worker.close()


class Round:
    """Hands out processes with a module imported. Each import is done once, unless a fork would break it."""

    def __init__(self, stage: Stage, roots: dict[int, WorkerHandle], rng: random.Random) -> None:
        self.stage = stage
        self.import_seconds = 0.0
        # The first child inherits a slightly different heap.
        self._order = rng.sample(list(stage.sides), len(stage.sides))
        self._seed = rng.getrandbits(32)
        self._root = Group()
        self._root.workers = roots
        self._shared: dict[tuple[str, ...], Group | None] = {}
        self.kept: set[str] = set()  # modules that stay imported until they are asked for again

    def processes(self, module: str, sides: Sequence[int], share: bool) -> Group:
        """New processes, which the caller closes."""
        return self._descend((module.partition(".")[0], module), self.prepare(module, share), sides)

    def prepare(self, module: str, share: bool) -> int:
        """Do the imports that cases can share. Returns how many: none, the suite's, or the module's too."""
        path, start = (module.partition(".")[0], module), time.perf_counter()
        self.kept.discard(module)
        for other in [key for key in self._shared if len(key) == 2 and key[1] not in (module, *self.kept)]:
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
            if side in parents.failures:
                group.failures[side] = parents.failures[side]
                continue
            try:
                group.workers[side] = parents.workers[side].fork()
            except WorkerFailed as failed:
                group.failures[side] = failed.failure
        if depth == 0:
            each = {side: stage.entry(side) for side in sides}
            group.ask("enter", stage.import_timeout, each, seed=self._seed)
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
