"""The interpreters that rounds are forked from, and what they import for both commits."""

import collections
import contextlib
import os
import random
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tachograph.builds.builder import Build, common_layer
from tachograph.engine.processes import WorkerFailed, WorkerHandle
from tachograph.engine.rounds import Round, Stage
from tachograph.errors import TachographError

_INTERPRETERS = 7
_RUNNER_IMPORTS = {"asv_runner", "numpy", "pympler"}


class Interpreters:
    """Starts the rounds. The first few each get a new interpreter, with its own address layout and hash seed.

    Later rounds take those in turn. Both commits share these two, so a few kinds are enough, and what differs
    between the commits' processes is made anew in every round.
    """

    def __init__(self, rng: random.Random, libraries: Sequence[str] = ()) -> None:
        """Each interpreter imports the `libraries`, if both commits would get them from the same files."""
        self._rng, self._libraries = rng, libraries
        tops = {name.partition(".")[0] for name in libraries}
        self._library_imports: dict[Path, set[str]] = collections.defaultdict(tops.copy)  # by layer
        self._roots: collections.deque[WorkerHandle] = collections.deque()
        self._kind: object = None

    def new_round(self, stage: Stage) -> Round:
        builds = [side.build for side in stage.sides.values()]
        if len({build.variables.get("ASV_ENV_NAME") for build in builds}) > 1:
            return self._round_apart(stage)
        layer = common_layer(builds)
        preload = self._to_preload(builds, layer)
        if self._kind != (kind := (layer, preload, layer.stat().st_ctime_ns)):
            self.close()
            self._kind = kind
        if len(self._roots) < _INTERPRETERS:
            self._roots.append(_start(stage, layer, builds[0].variables, self._hash_seed()))
            if preload is not None:
                self._library_imports[layer] |= _preload(self._roots[-1], preload, stage.import_timeout)
            if self._to_preload(builds, layer) != preload:  # a library uses a package that a commit replaces
                return self.new_round(stage)
        else:
            self._roots.rotate(-1)
        return Round(stage, dict.fromkeys(stage.sides, self._roots[-1]), self._rng)

    def close(self) -> None:
        while self._roots:
            self._roots.pop().close()

    def _to_preload(self, builds: Sequence[Build], layer: Path) -> Sequence[str] | None:
        """The libraries, or None if not even asv_runner can be shared."""
        own = {name for build in builds for name in build.modules_above(layer)}
        if sys.platform != "linux" or own & _RUNNER_IMPORTS:
            return None
        return () if own & self._library_imports[layer] else self._libraries

    def _round_apart(self, stage: Stage) -> Round:
        """Two environments share no interpreter. A pair's layouts differ, so none serves a second round."""
        while len(self._roots) > len(stage.sides):  # the round before may still be open
            self._roots.popleft().close()
        self._kind, seed = None, self._hash_seed()
        roots = {
            side: _start(stage, own.build.layers[-1], own.build.variables, seed)
            for side, own in stage.sides.items()
        }
        self._roots.extend(roots.values())
        return Round(stage, roots, self._rng)

    def _hash_seed(self) -> str:
        return os.environ.get("PYTHONHASHSEED", str(self._rng.randrange(1, 2**32)))


def _preload(root: WorkerHandle, libraries: Sequence[str], timeout: float) -> set[str]:
    """Returns the top-level modules that the libraries bring in."""
    with contextlib.suppress(WorkerFailed):  # `enter` meets the same failure, and reports it
        root.ask("preload", timeout)
    imported: set[str] = set()
    for name in libraries:
        try:
            imported.update(root.ask("preload_library", timeout, name=name))
        except WorkerFailed as failed:
            raise TachographError(f"cannot preload {name}: {failed.failure.cause}") from None
    return imported


def _start(stage: Stage, layer: Path, variables: Mapping[str, str], seed: str) -> WorkerHandle:
    # The loader reads its variables at start-up, so those of the matrix cannot wait for `enter`.
    return WorkerHandle.start(layer / "bin" / "python", {"PYTHONHASHSEED": seed, **variables}, stage.scratch)
