"""Sample a worker's stacks with py-spy.

It reads them from outside, at any instruction. A sampler inside the process sees them only where Python
checks for signals, and so gives the time of `a @ b` to whatever comes next.
"""

import contextlib
import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from tachograph.explain.places import Frame, Stack

_RATE = 2000  # a second
_SETTLING = 0.02  # seconds from its first line until it can be stopped


class NotExplained(Exception):
    """Its text says why."""


@contextlib.contextmanager
def sampling(pid: int) -> Iterator[list[Stack]]:
    """Yield a list, which has a stack for each sample of each thread once the block ends."""
    program = next(file.locate() for file in metadata.files("py-spy") or () if file.name == "py-spy")
    options = ["--idle", "--full-filenames", "--format=speedscope", f"--rate={_RATE}", f"--pid={pid}"]
    stacks: list[Stack] = []
    with tempfile.TemporaryDirectory(prefix="tachograph-") as folder:
        path = Path(folder, "profile.json")
        command = [str(program), "record", *options, "--output", str(path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as spy:
            assert spy.stdout
            try:
                if "Sampling process" not in (first := spy.stdout.readline()):
                    raise NotExplained(f"py-spy cannot read the benchmark's process: {first.strip()}")
                time.sleep(_SETTLING)
                yield stacks
            finally:
                spy.send_signal(signal.SIGINT)
                output = spy.communicate()[0]
        if spy.returncode:
            raise NotExplained(f"py-spy failed: {output.strip()}")
        document = json.loads(path.read_text(encoding="utf-8", errors="replace"))
    frames = [Frame(own["file"], own["line"], own["name"]) for own in document["shared"]["frames"]]
    stacks += [tuple(frames[i] for i in s) for thread in document["profiles"] for s in thread["samples"]]
