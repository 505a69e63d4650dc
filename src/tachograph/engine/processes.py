"""Handles on the workers of `inside/worker.py`: requests, timeouts, pausing and killing."""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tachograph.asv_compat.hooks import LAUNCHER
from tachograph.model import Failure
from tachograph.orphans import kill_marked

_MARK = "TACHOGRAPH_SCRATCH"
_HOUSEKEEPING_TIMEOUT = 120.0
_KEPT_OUTPUT = 4000
_log_numbers = itertools.count()


class WorkerFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class WorkerHandle:
    """A process that leads its own group, so that a signal also reaches what a benchmark starts."""

    def __init__(
        self, connection: socket.socket, log: Path, parent: WorkerHandle | subprocess.Popen[bytes]
    ) -> None:
        self._socket, self._replies = connection, connection.makefile("rb")
        self._log, self._parent = log, parent
        self._sent = 0.0
        self._status: int | None = None
        self.pid = parent.pid if isinstance(parent, subprocess.Popen) else self.receive(_HOUSEKEEPING_TIMEOUT)

    @classmethod
    def start(cls, python: Path, variables: dict[str, str], scratch: Path) -> WorkerHandle:
        ours, theirs = socket.socketpair()
        log = _new_log(scratch)
        inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
        if "ASV_PYTHONPATH" in (given := {**inherited, **variables}):  # as asv does
            inherited["PYTHONPATH"] = given["ASV_PYTHONPATH"]
        with theirs, log.open("ab") as output:
            process = subprocess.Popen(
                [python, LAUNCHER, "worker", str(theirs.fileno())],
                env={**inherited, **variables, _MARK: str(scratch)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        return cls(ours, log, process)

    def fork(self) -> WorkerHandle:
        ours, theirs = socket.socketpair()
        log = _new_log(self._log.parent)
        with theirs:  # open until the worker has it: macOS may discard a socket that is only in transit
            with contextlib.suppress(OSError):
                socket.send_fds(self._socket, [_line("fork", log=str(log))], [theirs.fileno()])
            self._sent = time.monotonic()
            self.receive(_HOUSEKEEPING_TIMEOUT)
        return WorkerHandle(ours, log, self)

    def send(self, action: str, **arguments: Any) -> None:
        self._sent = time.monotonic()
        with contextlib.suppress(OSError):  # `receive` reports the crash
            self._socket.sendall(_line(action, **arguments))

    def receive(self, timeout: float) -> Any:
        """The reply to the last request, which had `timeout` seconds. Raises WorkerFailed."""
        self._socket.settimeout(
            max(0.01, timeout - (time.monotonic() - self._sent)) if self._sent else timeout
        )
        try:
            line = self._replies.readline()
        except TimeoutError:
            failure = Failure("timeout", f"no answer in {timeout:g} s", self.output())
            self.close()
            raise WorkerFailed(failure) from None
        except OSError, ValueError:
            line = b""
        if not line:
            output = self.output()
            status = self.close()
            how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
            raise WorkerFailed(Failure("crash", f"its process {how}", output))
        reply = json.loads(line)
        if "failure" in reply:
            raise WorkerFailed(Failure(reply["failure"], reply["cause"].strip(), self.output()))
        return reply["value"]

    def ask(self, action: str, timeout: float = _HOUSEKEEPING_TIMEOUT, **arguments: Any) -> Any:
        self.send(action, **arguments)
        return self.receive(timeout)

    def pause(self) -> None:
        """Stop every thread, so that none spins or works while the other commit is timed."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def output(self) -> str:
        with contextlib.suppress(OSError), self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - _KEPT_OUTPUT))
            return file.read().decode(errors="replace")
        return ""

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def close(self) -> int:
        """Kill the process and wait until it is gone, so that freeing its memory disturbs no sample."""
        if self._status is None:
            self.kill()
            self._status = -signal.SIGKILL
            self._replies.close()
            self._socket.close()
            self._log.unlink(missing_ok=True)
            with contextlib.suppress(WorkerFailed):
                parent = self._parent
                self._status = (
                    parent.ask("reap", pid=self.pid) if isinstance(parent, WorkerHandle) else parent.wait()
                )
        return self._status

    def _signal(self, number: int) -> None:
        if self._status is None and hasattr(self, "pid"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)


@contextlib.contextmanager
def leaving_no_process(scratch: Path) -> Iterator[None]:
    """On the way out, kill every descendant of the workers started in `scratch`, daemons included."""
    try:
        yield
    finally:
        kill_marked(_MARK, lambda mark: mark == str(scratch))


def _line(action: str, **arguments: Any) -> bytes:
    return json.dumps({"do": action, **arguments}).encode() + b"\n"


def _new_log(folder: Path) -> Path:
    return folder / f"{next(_log_numbers)}.log"
