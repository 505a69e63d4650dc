"""Record what a process runs and reads of the project. `tachograph.footprints` draws the conclusions.

A tracer cannot be removed, so a process that starts one is never timed. A forked child carries it on.
Files are named `LABEL/path`, by the labels of the folders that the tracer was given.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import gc
import inspect
import os
import resource
import signal
import sys
import threading
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Iterator

from . import frames, tracer_names
from .generators import Generators

_PROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty")
_FILE_EVENTS = {  # with the field that each fills
    "open": "files",
    "sqlite3.connect": "files",
    "os.listdir": "folders",
    "os.scandir": "folders",
    "ctypes.dlopen": "native",
}
_HEEDED_EVENTS = {*_PROCESS_EVENTS, *_FILE_EVENTS, "object.__getattr__", "sys.settrace"}
_STARTS_A_THREAD = {"_start_joinable_thread", "_start_new_thread", "start_new", "start_new_thread"}
_ASKS_THE_SYSTEM = {"ctypes.util", "platform", "pytest_benchmark.utils", "uuid"}  # run `uname` and the like
_COPIES_DOCSTRINGS = {
    "abc",
    "collections",
    "contextlib",
    "dataclasses",
    "enum",
    "functools",
    "types",
    "typing",
}
_NO_COMPILERS = {"_pytest", "annotationlib", "inspect", "pluggy", "typing"}  # want only a function's outside
_IMPORT_CYCLE: Any = getattr(builtins, "ImportCycleError", ())
_MONITORING_TOOL = 4  # one that Python has not set aside
_STARTED_A_PROCESS = "starts another process"


_identity = object.__hash__  # `id` raises an audit event, which is slow


class _Watched(ModuleType):
    __slots__ = ()


class Tracer:
    def __init__(self, folders: dict[str, str]) -> None:
        self.key = tracer_names.file_namer(folders)
        self.found: dict[str, set[Any]] = collections.defaultdict(set)
        self.modules: dict[int, tuple[str, ModuleType, CodeType]] = {}  # by the id of their globals
        self.seen: dict[int, CodeType] = {}  # holding each code object keeps its identity unique
        self.code: list[tuple[str, str, CodeType]] = []  # what was done with it, and its file
        self.function_names: dict[int, str] = {}  # by the id of their code
        self.sought: set[str] = set()
        self.generators = Generators()
        self.is_measuring = self.is_active = self.asked_the_system = False
        self.monitoring = getattr(sys, "monitoring", None)

        self.found["files"].update(self._loaded_files())  # they ran unseen
        sys.meta_path.insert(0, self)
        if self.monitoring:
            start = self.monitoring.events.PY_START
            self.monitoring.use_tool_id(_MONITORING_TOOL, "tachograph")
            self.monitoring.register_callback(_MONITORING_TOOL, start, self._on_start)
            self.monitoring.set_events(_MONITORING_TOOL, start)
        else:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

        def on_audit(event: str, arguments: tuple[Any, ...]) -> None:  # a method costs several times more
            if event in _HEEDED_EVENTS and (event != "object.__getattr__" or arguments[1] == "__code__"):
                self._on_audit(event, arguments, sys._getframe().f_back)

        sys.addaudithook(on_audit)

    @contextlib.contextmanager
    def recording(self, measuring: bool = False) -> Iterator[None]:
        """Wrap whatever runs the suite's code. `measuring` marks the benchmark's own call."""
        if measuring and not self.is_measuring:
            self.seen = {}
            if self.monitoring:
                self.monitoring.restart_events()
        states = self.generators.states() if measuring else None
        self.is_measuring, self.is_active, self.asked_the_system = measuring, True, False
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        try:
            yield
            gc.collect(1)  # finalisers and callbacks would run sooner or later
        finally:
            self.is_active = False
            if not measuring:
                self.generators.collect()
            elif states is None or states != self.generators.states():
                self.found["traits"].add("draws")
            # Native code and multiprocessing start processes without an audit event.
            has_ended = ended != resource.getrusage(resource.RUSAGE_CHILDREN) and not self.asked_the_system
            if has_ended or _has_child():
                self.found["opaque"].add(_STARTED_A_PROCESS)

    def report(self) -> dict[str, list[Any]]:
        """All that was recorded so far, as the fields of a `Footprint`."""
        names = self.function_names
        for file, module, code in list(self.modules.values()):
            if id(code) not in names:
                names.update(tracer_names.function_names(code))
                self.found["plain_classes"].update((file, n) for n in tracer_names.plain_classes(module))
        found = collections.defaultdict(set, {name: set(items) for name, items in self.found.items()})
        for file, module, _ in list(self.modules.values()):
            found["modules"].add(file)
            if type(module).__base__ is not _Watched:
                found["reads"].add((file, "__dict__"))
        for field, file, code in list(self.code):
            if id(code) not in names:  # compiled anew from the file's text, or altered
                found["files"].add(file)
            elif names[id(code)]:
                found[field].add((file, names[id(code)]))
        found["native"].update(file for file in self._loaded_files() if not file.endswith(".py"))
        with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
            paths = {line.split(None, 5)[-1].rstrip("\n") for line in maps if " /" in line}
            found["native"].update(filter(None, map(self.key, paths)))
        for name in list(self.sought):
            path = tracer_names.file_of(sys.modules.get(name))
            if name not in sys.builtin_module_names and (not path or self.key(path)):
                found["sought"].add(name.rpartition(".")[2])
        if any(
            signal.getitimer(t)[0] for t in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)
        ):
            found["traits"].add("concurrent")
        if not self._is_still_tracing():
            found["opaque"].add("uses a tracer of its own")
        return {name: sorted(items) for name, items in found.items()}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        self.sought.add(name)

    def _is_still_tracing(self) -> bool:
        if self.monitoring:
            return bool(self.monitoring.get_events(_MONITORING_TOOL))
        return sys.gettrace() == self._on_call

    def _loaded_files(self) -> set[str]:
        files = filter(None, map(tracer_names.file_of, list(sys.modules.values())))
        return set(filter(None, map(self.key, files)))

    def _on_start(self, code: CodeType, offset: int) -> Any:
        self._ran(code, sys._getframe(1))
        # A module's code runs again if it is reloaded, and then with other globals.
        return self.monitoring.DISABLE if code.co_name != "<module>" else None  # type: ignore[union-attr]

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        if _identity(code) not in self.seen:
            self._ran(code, frame)

    def _ran(self, code: CodeType, frame: FrameType) -> None:
        if code.co_name != "<module>":
            self.seen[_identity(code)] = code
        file, space = self.key(code.co_filename), frame.f_globals
        if file and code.co_name == "<module>" and id(space) not in self.modules:
            self._imported(file, code, space)
        elif file:
            self.code.append(("functions", file, code))
            if self.is_measuring:
                self.code.append(("measured", file, code))
        elif (
            self.is_measuring
            and "__doc__" in code.co_names
            and frames.module_name(frame) not in _COPIES_DOCSTRINGS
        ):
            self.found["traits"].add("reads docstrings")
        if code.co_flags & inspect.CO_OPTIMIZED or file:
            self._check_for_threads(code, frame)
        owner = self.modules.get(id(space))
        if owner and owner[0] != file:  # generated code, run with a module's globals
            names = ("__dict__",) if {"globals", "locals", "vars"} & set(code.co_names) else code.co_names
            self.found["reads"].update((owner[0], name) for name in names)

    def _check_for_threads(self, code: CodeType, frame: FrameType) -> None:
        """Not every Python has an audit event for a new thread."""
        if not _STARTS_A_THREAD.isdisjoint(code.co_names):
            self.found["traits"].add("concurrent")
            if not self.monitoring and frames.module_name(frame) != "threading":
                self.found["opaque"].add("starts a thread that cannot be traced")

    def _imported(self, file: str, code: CodeType, space: dict[str, Any]) -> None:
        module = sys.modules.get(space.get("__name__", ""))
        is_watchable = type(module) is ModuleType and vars(module) is space and file.endswith(".py")
        if self.is_measuring or not is_watchable:
            self.found["files"].add(file)
        if module and is_watchable:
            self.modules[id(space)] = (file, module, code)
            module.__class__ = self._watched_type(file)
        else:
            self.found["opaque"].add(f"runs {file.partition('/')[2]} without an ordinary import")

    def _watched_type(self, file: str) -> type[ModuleType]:
        """A module that notes which of its names are read from outside it, however they are spelled."""
        get, modules, found = ModuleType.__getattribute__, self.modules, self.found
        read: set[str] = set()

        def __getattribute__(module: ModuleType, name: str) -> Any:
            if name not in read:
                frame = sys._getframe().f_back
                reader = frame and modules.get(id(frame.f_globals))
                if frame and reader and frame.f_code is reader[2] and _source_shows_its_use(frame, name):
                    found["imports"].add((reader[0], file))
                elif not (frame and frames.is_bookkeeping(frame)):
                    read.add(name)
                    found["reads"].add((file, name))
            try:
                return get(module, name)
            except _IMPORT_CYCLE as error:  # as in `lazy from . import x`; Python excuses only plain modules
                raise AttributeError(name) from error

        return type("module", (_Watched,), {"__getattribute__": __getattribute__, "__slots__": ()})

    def _on_audit(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if event in _FILE_EVENTS:
            self._opened(_FILE_EVENTS[event], arguments[0], frame)
        elif event in _PROCESS_EVENTS and self.is_active:  # the worker forks too
            if any(frames.module_name(caller) in _ASKS_THE_SYSTEM for caller in frames.callers(frame)):
                self.asked_the_system = True
            else:
                self.found["opaque"].add(_STARTED_A_PROCESS)
        elif event == "object.__getattr__" and frame and type(arguments[0]) is FunctionType:
            self._took_code(arguments[0], frame)
        elif (
            event == "sys.settrace"
            and not self.monitoring
            and not (frame and frames.module_name(frame) == "threading")
        ):
            self.found["opaque"].add("uses a tracer of its own")

    def _took_code(self, function: Any, frame: FrameType) -> None:
        """Compilers read a function's code and never run it."""
        reader = frames.module_name(frame)
        if reader != __name__ and reader.partition(".")[0] not in _NO_COMPILERS:
            code = function.__code__
            file = self.key(code.co_filename)
            if file:
                self.code.append(("compiled", file, code))
                if id(frame.f_globals) not in self.modules:
                    self.found["compilers"].add(reader.partition(".")[0])

    def _opened(self, field: str, path: Any, frame: FrameType | None) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        file = self.key(os.path.abspath(os.fsdecode(path)))
        if not file or (frame and frames.is_finding_a_module(frame)):
            return
        if ".dist-info/" in file and frames.is_listing_packages(frame):
            return
        if file.endswith(".dist-info/METADATA"):
            for caller in frames.callers(frame):
                owner = self.modules.get(id(caller.f_globals))
                if owner and caller.f_code is owner[2]:
                    name = tracer_names.name_being_assigned(caller)
                    if "version" in name.lower():
                        self.found["versions"].add((owner[0], name))
                        return
                if owner:
                    break
        self.found[field].add(file)


def _source_shows_its_use(frame: FrameType, name: str) -> bool:
    """Whether a module's source shows what becomes of the name: an import, or `_version.get_versions()`."""
    return frames.is_importing(frame) or ("version" in name.lower() and frames.is_loading_an_attribute(frame))


def _has_child() -> bool:
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        else:
            os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True
