"""What a process started through `launch.py` can be asked to do."""

from __future__ import annotations

import json
import os
import runpy
import sys


def run(mode: str, arguments: list[str]) -> None:
    if mode == "worker":  # first, and without other imports: the gate starts one in every round
        from . import worker

        worker.serve(int(arguments[0]))
        return
    from . import installed

    if mode == "packages":
        print(json.dumps(installed.versions()))
    elif mode == "sites":
        print(json.dumps([sys.prefix, installed.sites(arguments)]))
    else:
        _run_asv(mode)


def _run_asv(mode: str) -> None:
    """Hand over to asv's own script, which reads the same command line."""
    from . import installed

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
