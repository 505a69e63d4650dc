"""Footprints that outlast a run, for as long as nothing changes that could send a case down another path."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from tachograph import machine
from tachograph.engine.rounds import Side
from tachograph.engine.visits import Settings
from tachograph.footprints import store, trees
from tachograph.footprints.footprint import Footprint
from tachograph.model import CaseId

# A shell, a terminal or a CI service sets these anew for each job.
_OF_THE_JOB = re.compile(
    r"(ACTIONS|CI|GITHUB|GITLAB|RUNNER|SSH|TACHOGRAPH|TMUX|XDG_SESSION)_.*"
    r"|_|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|OLDPWD|PATH|PWD|SHLVL|SYSTEMD_EXEC_PID|TERM_SESSION_ID"
)


class KeptFootprints:
    def __init__(self, settings: Settings) -> None:
        self._attributes = repr(sorted(settings.attributes.items()))
        self._suite_digests: dict[Path, str] = {}

    def read(self, side: Side) -> dict[CaseId, Footprint]:
        return store.read(self._file(side))

    def add(self, side: Side, footprints: Mapping[CaseId, Footprint]) -> None:
        store.add(self._file(side), footprints)

    def _file(self, side: Side) -> Path:
        if side.suite not in self._suite_digests:
            tree = side.tree()
            digests = sorted((file, tree.digest(file)) for file in tree.paths(trees.SUITE))
            self._suite_digests[side.suite] = _digest(repr(digests))
        build = side.build
        variables = {
            k: v for k, v in {**os.environ, **build.variables}.items() if not _OF_THE_JOB.fullmatch(k)
        }
        hardware = machine.get_cpu_info(), os.cpu_count()
        suite = self._suite_digests[side.suite], side.pytest and side.pytest.arguments
        setting = suite, self._attributes, build.dependencies, variables, hardware
        name = f"{build.commit[:8]}-{_digest(json.dumps(setting, sort_keys=True))}.gz"
        return build.work_folder / "footprints" / name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
