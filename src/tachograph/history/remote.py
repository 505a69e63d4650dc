"""What runs on a Dask worker.

asv changes the directory, the variables and its own modules, so each request gets a process of its own.
Run as a module, this file is that process.
"""

import contextlib
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tachograph import machine, orphans
from tachograph.asv_compat.project import open_project
from tachograph.errors import TachographError
from tachograph.files import locked, private_folder
from tachograph.history.bundle import Bundle
from tachograph.history.jobs import Job, Options, Outcome, Survey
from tachograph.history.workshop import open_workshop

_OUTPUT_KEPT = 20_000  # characters


class Node(NamedTuple):
    host: str
    machine: dict[str, str]
    release: str


class Reply(NamedTuple):
    answer: Survey | Outcome | TachographError | None  # None if the process was killed
    output: str


def release() -> str:
    """A digest of the code that measures, which must be the same on every machine."""
    sources = sorted(Path(machine.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def introduce(prefix: str) -> Node:
    from dask.system import CPU_COUNT  # within the affinity mask and the container's quota

    return Node(machine.host(), machine.named_by_hardware(prefix, CPU_COUNT), release())


def serve(bundle: Bundle, project: str, options: Options, request: Job | list[str]) -> Reply:
    """Perform a job, or survey with a list of commits."""
    folder = private_folder() / hashlib.sha256(project.encode()).hexdigest()[:16]
    with (
        locked(private_folder() / "worker.lock", "the other job on this machine"),
        tempfile.TemporaryDirectory() as scratch,
    ):
        question, answer, output = (Path(scratch, name) for name in ("question", "answer", "output"))
        with orphans.watched(private_folder()) as marks, output.open("wb") as stream:
            question.write_bytes(pickle.dumps((bundle.unpack(folder), options, request)))
            command = [sys.executable, "-P", "-m", __name__, str(question), str(answer)]
            variables = {**_variables(), **marks}
            status = _wait(subprocess.Popen(command, stdout=stream, stderr=stream, env=variables))
        text = output.read_text(errors="replace")[-_OUTPUT_KEPT:]
        if status > 0:
            return Reply(TachographError(f"its job exited with {status}"), text)
        return Reply(None if status else pickle.loads(answer.read_bytes()), text)


def _variables() -> dict[str, str]:
    """Without those that Dask's nanny sets for its own sake, which limit threads and change malloc."""
    import dask.config

    dasks = {"PYTHONHASHSEED": 6640, **dask.config.get("distributed.nanny.pre-spawn-environ")}
    return {
        name: value for name, value in os.environ.items() if name not in dasks or value != str(dasks[name])
    }


def _wait(process: subprocess.Popen[bytes]) -> int:
    """Dask cannot stop a task, so look out for a run that was interrupted."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    while task.state != "cancelled":
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(1)
    process.kill()
    return process.wait()


def _answer(config: Path, options: Options, request: Job | list[str]) -> Survey | Outcome | TachographError:
    try:
        with open_project(config) as project, open_workshop(project, options) as workshop:
            return workshop.perform(request) if isinstance(request, Job) else workshop.survey(request)
    except TachographError as error:
        return error


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(pickle.dumps(_answer(*pickle.loads(Path(sys.argv[1]).read_bytes()))))
