"""End the processes that a job leaves behind, even when the job itself is killed.

asv starts each child in a process group of its own, so they are found by a variable that they all inherit.
Run as a module, this file is the watchdog.
"""

import contextlib
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

_MARK = "TACHOGRAPH_OWNER"


def kill_marked(variable: str, wanted: Callable[[str], bool]) -> None:
    """Kill every process that was started with a wanted value in `variable`, daemons included."""
    for _ in range(50):  # one may fork as it is found
        left = [
            p for p in psutil.process_iter(["environ"]) if wanted((p.info["environ"] or {}).get(variable, ""))
        ]
        if not left:
            break
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


@contextlib.contextmanager
def watched(folder: Path) -> Iterator[dict[str, str]]:
    """Yield variables. A process started with them lasts no longer than the block, or than this process.

    The caller holds the lock on `folder`, so whatever an earlier holder left running there is ended first.
    """
    kill_marked(_MARK, lambda mark: mark.rpartition(":")[0] == str(folder))
    mark = f"{folder}:{uuid.uuid4().hex}"
    command = [sys.executable, "-P", "-m", __name__, mark]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield {_MARK: mark}


if __name__ == "__main__":
    sys.stdin.read()  # ends when the parent closes the pipe, or dies
    kill_marked(_MARK, lambda mark: mark == sys.argv[1])
