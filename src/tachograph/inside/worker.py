"""The engine's worker: a process that answers requests on a socket, one JSON line each way.

A worker can fork into another, which has a socket of its own. That gives a tree in which each import happens
once: a bare interpreter, then one child per commit (`enter`), per module (`load`) and per case (`open`).
Both commits descend from one interpreter, so they share its address layout and hash seed.
"""

from __future__ import annotations

import array
import contextlib
import ctypes
import gc
import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import runpy
import signal
import socket
import stat
import sys
import threading
import traceback
from typing import Any

from . import scheduler

_PR_SET_PDEATHSIG = 1
_SKIPS = {"SkipNotImplemented": "skipped", "AbsentCase": "absent"}  # by name, to import nothing
_BREAKS_ON_FORK = re.compile(r"/lib(gomp|iomp|omp|tbb|cuda)\b")


def serve(descriptor: int) -> None:
    Worker(descriptor).serve()


def _write_bytecode_only_in(prefix: str) -> None:
    """A build is installed without bytecode, and would else be compiled again at every import."""
    loader: Any = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def set_data(self: Any, path: str, *arguments: Any, **options: Any) -> None:
        if path.startswith(prefix + os.sep):
            write(self, path, *arguments, **options)

    loader.set_data, sys.dont_write_bytecode = set_data, False


class Worker:
    def __init__(self, descriptor: int) -> None:
        self.session: Any = None
        self.held: list[dict[str, Any]] = []
        self.connect(descriptor)
        # A process that a benchmark forks must not hold the socket open, or a crash would look like a hang.
        os.register_at_fork(after_in_child=lambda: self.socket.close())

    def connect(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

    def serve(self) -> None:
        while True:
            self.answer(self.receive())

    def hold(self, value: Any, until: str | None) -> None:
        """Reply from inside the request under way, and answer others there until the one named `until` comes.

        That one waits for the first to end, and fails if the first does.
        """
        self.send({"value": value})
        while (request := self.receive())["do"] != until:
            self.answer(request)
        self.held.append(request)

    def answer(self, request: dict[str, Any]) -> None:
        try:
            reply = {"value": self.perform(**request)}
            if self.held:
                reply = {"value": self.perform(**self.held.pop())}
        except BaseException as error:
            self.held.clear()
            kind, name = _SKIPS.get(type(error).__name__, "error"), type(error).__name__
            cause = traceback.format_exception_only(type(error), error)[-1]
            is_worded = kind != "error" or name == "PytestFailed"
            reply = {"failure": kind, "cause": str(error) if is_worded else cause}
            if not is_worded:
                traceback.print_exc()
        self.send(reply)

    def perform(self, do: str, **arguments: Any) -> Any:
        return (getattr(self, do, None) or getattr(self.session, do))(**arguments)

    def send(self, reply: dict[str, Any]) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()
        self.socket.sendall(json.dumps(reply).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        line, extra = b"", {}
        while not line.endswith(b"\n"):
            data, attached, _, _ = self.socket.recvmsg(4096, socket.CMSG_SPACE(4))
            if not data:
                os._exit(0)
            line += data
            for _, _, payload in attached:
                extra["descriptor"] = array.array("i", payload)[0]
        return {**json.loads(line), **extra}

    def fork(self, descriptor: int, log: str) -> int:
        """Both processes reply with the child's id, each on its own socket."""
        pid = os.fork()
        if pid:
            os.close(descriptor)
            return pid
        os.setpgid(0, 0)
        self.connect(descriptor)
        with open(log, "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        return os.getpid()

    def reap(self, pid: int) -> int:
        """A child's exit status, or minus the signal that ended it."""
        status = os.waitpid(pid, 0)[1]
        return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def preload(self) -> None:
        """Import what both commits would import from the same files."""
        importlib.import_module(".session", __package__)
        if "numpy" in sys.modules:  # numpy would import it on first use, and so again in every case
            importlib.import_module("numpy.random")

    def preload_library(self, name: str) -> list[str]:
        """Returns the top-level modules that it brings in. One that is not installed is left out."""
        before = set(sys.modules)
        if importlib.util.find_spec(name.partition(".")[0]):
            importlib.import_module(name)
        gc.freeze()  # a child's collections then neither walk nor copy the library's objects
        if not self.can_fork():
            raise RuntimeError("it leaves a thread, a process or an open file, which a fork would break")
        return [module for module in sys.modules.keys() - before if "." not in module]

    def enter(self, prefix: str, variables: dict[str, str], suite: str, **options: Any) -> None:
        """Become a process of the virtual environment at `prefix`."""
        runpy.run_path(os.path.join(prefix, "bin", "activate_this.py"))
        sys.executable, sys.exec_prefix = os.path.join(prefix, "bin", "python"), prefix
        os.environ.update(variables, TACHOGRAPH_SUITE=os.path.basename(suite))
        os.chdir(variables["TMPDIR"])
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", ""):
            _write_bytecode_only_in(prefix)
        for cached in ("sysconfig", "tempfile"):  # they remember the prefix and the folder
            if cached in sys.modules:
                importlib.reload(sys.modules[cached])
        if "numba" in sys.modules:  # it remembers its cache's folder
            sys.modules["numba"].config.reload_config()
        if "multiprocessing.spawn" in sys.modules:
            sys.modules["multiprocessing.spawn"].set_executable(sys.executable)
        if "pytest" in options:
            session = importlib.import_module(".pytest_session", __package__).PytestSession
        else:
            session = importlib.import_module(".session", __package__).Session
        if "folders" in options:
            traced = importlib.import_module(".traced_session", __package__).TracedSession
            session = type("Traced", (traced, session), {})
        self.session = session(suite, self.hold, **options)
        self.session.load(os.path.basename(suite))

    def can_fork(self) -> bool:
        """False if imports left threads that a child would wait for in vain, or state that it would share."""
        if sys.platform != "linux":  # system frameworks on macOS do not survive a fork
            return False
        if threading.active_count() > 1 or scheduler.has_children():
            return False
        if sum(not stat.S_ISCHR(mode) for mode in scheduler.open_files().values()) > 1:
            return False  # children would share a file's offset, or a connection; one is our own socket
        with open("/proc/self/maps", errors="replace") as file:
            maps = file.read()
        if " rw-s " in maps:
            return False
        if not scheduler.has_threads() or not _BREAKS_ON_FORK.search(maps):
            return True
        pid = os.fork()  # OpenBLAS ends its own threads here, so they are not counted
        if not pid:
            os._exit(0)
        os.waitpid(pid, 0)
        return not scheduler.has_threads()
