"""What a process started through `launch.py` can be asked to do."""

from __future__ import annotations

import json
import os
import runpy

from . import installed


def run(mode: str, arguments: list[str]) -> None:
    if mode == "packages":
        print(json.dumps(installed.versions()))
    else:
        _run_asv(mode)


def _run_asv(mode: str) -> None:
    """Hand over to asv's own script, which reads the same command line."""
    installed.use_own_numba_cache()
    if os.environ.get("TACHOGRAPH_PROBES"):
        from . import probes

        probes.install()
    try:
        runpy.run_path(os.environ["TACHOGRAPH_ASV_SCRIPT"], run_name="__main__")
    except SystemExit:
        if mode == "run":
            installed.check_origin()
        raise
