"""Every use of asv's private names, and every change to its behaviour.

`tests/tachograph/test_asv_names.py` fails when a name used here moves.
"""

import functools
import json
import os
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from asv import runner, util
from asv.benchmarks import Benchmarks
from asv.commands import find, run
from asv.environment import Environment, _parse_matrix_entries
from asv.machine import Machine
from asv.results import Results
from packaging.utils import canonicalize_name

from tachograph import machine
from tachograph.files import RUNS_SUFFIX, append_run, replacing_file

LAUNCHER = str(Path(__file__).parents[1] / "inside" / "launch.py")

_unsaved_runs: weakref.WeakKeyDictionary[Results, dict[str, Any]] = weakref.WeakKeyDictionary()


@functools.cache
def install() -> None:
    """Install the hooks that leave the meaning of every number as it is."""
    os.environ["TACHOGRAPH_ASV_SCRIPT"] = runner.BENCHMARK_RUN_SCRIPT
    runner.BENCHMARK_RUN_SCRIPT = LAUNCHER
    wrap(Machine, "load", _load_machine)
    wrap(Benchmarks, "discover", _discover)
    wrap(Environment, "_build_project", _build_one_wheel)
    wrap(Results, "add_result", _add_result)
    wrap(Results, "save", _save_results)
    wrap(util, "write_json", _write_json)
    for module in (runner, run, find):
        wrap(module, "run_benchmarks", _run_benchmarks)


def wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """Replace `owner.name` with `hook`, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    setattr(owner, name, staticmethod(hooked) if isinstance(vars(owner)[name], classmethod) else hooked)


def _load_machine(load: Any, **options: Any) -> Any:
    """Never prompt, except under `asv machine`."""
    if options.get("interactive"):
        machine.register(options.get("machine_name"), options.get("_path"))
    return load(**options)


def _discover(discover: Any, conf: Any, *args: Any, **kwargs: Any) -> Any:
    """Leave out the `full` profile, unless it is asked for or the filter matches nothing else."""
    name_suite(conf)
    found = discover(conf, *args, **kwargs)
    full = {name for name, benchmark in found.items() if benchmark.get("profile") == "full"}
    if os.environ.get("TACHOGRAPH_PROFILE") == "full" or len(full) == len(found):
        return found
    return found.filter_out(full)


def _build_one_wheel(build: Any, env: Any, *args: Any) -> None:
    """When a build also leaves its dependencies' wheels, set them aside: asv refuses to choose."""
    build(env, *args)
    cache = Path(env._global_env_vars["ASV_BUILD_CACHE_DIR"])
    wheels = list(cache.glob("*.whl"))
    others = [w for w in wheels if canonicalize_name(w.name.split("-")[0]) != canonicalize_name(env._project)]
    if len(others) < len(wheels):
        for wheel in others:
            os.renames(wheel, cache / "dependencies" / wheel.name)


def _add_result(add: Any, results: Any, benchmark: Any, new: Any, **options: Any) -> None:
    """A case that skips, as a GPU case does without a GPU, keeps its stored result."""
    name = benchmark["name"]
    if name in results.get_result_keys({name: benchmark}):
        stored = results.get_result_value(name, benchmark["params"])
        selected = options.get("selected_idx")
        options["selected_idx"] = [
            i
            for i in (range(len(stored)) if selected is None else selected)
            if not util.is_nan(new.result[i]) or util.is_na(stored[i])
        ]
    add(results, benchmark, new, **options)


def _run_benchmarks(run_benchmarks: Any, benchmarks: Any, env: Any, **options: Any) -> Any:
    """Note the machine's state and the resolved packages, to be saved with the results."""
    packages = json.loads(env.run([LAUNCHER, "packages"], dots=False).splitlines()[-1])
    record = {"version": 1, "started_at": int(time.time()), **machine.context(), "packages": packages}
    results = run_benchmarks(benchmarks, env, **options)
    _unsaved_runs[results] = record
    return results


def _save_results(save: Any, results: Any, folder: str) -> None:
    save(results, folder)
    if record := _unsaved_runs.pop(results, None):
        append_run(Path(folder, results._filename).with_suffix(RUNS_SUFFIX), record)


def _write_json(write: Any, path: str, *args: Any, **kwargs: Any) -> None:
    with replacing_file(path) as staged:
        write(str(staged), *args, **kwargs)


def name_suite(conf: Any) -> None:
    os.environ["TACHOGRAPH_SUITE"] = Path(conf.benchmark_dir).resolve().name


def checkout(conf: Any) -> Path:
    """The local repository, or asv's mirror of a remote one."""
    return Path(conf.repo if Path(conf.repo).is_dir() else conf.project).resolve()


def use_interpreter(env: Any, find_working: Callable[[str, str], str]) -> None:
    """Point a virtualenv at `find_working(version, asv's choice)`. asv takes any file with the right name."""
    if env.tool_name == "virtualenv":
        env._executable = find_working(env.python, env._executable)


def tagged_variables(env: Any) -> dict[Any, str]:
    return env._tagged_env_vars


def split_matrix_row(row: dict[Any, str]) -> tuple[str, dict[str, str], dict[Any, str]]:
    """The Python version, requirements and variables in one row of `iter_matrix`."""
    return _parse_matrix_entries(row)


class Layer(Environment):
    """A virtual environment over another's packages, in which asv's own build and install steps can run."""

    tool_name = "tachograph-layer"
    matches_python_fallback = False

    def __init__(self, conf: Any, parent: Any, path: Path) -> None:
        self._parent = parent
        self._folder = path
        self.programs = path / "bin"  # another folder for PATH
        self.compiling: Callable[[str], dict[str, str]] = (
            lambda search_path: {}
        )  # more variables for commands
        super().__init__(conf, parent.python, {}, parent._tagged_env_vars)
        self._global_env_vars["ASV_ENV_TYPE"] = parent.tool_name
        self._uninstall_command = conf.uninstall_command or []  # a new layer holds nothing to remove

    @property
    def name(self) -> str:
        return self._parent.name

    @property
    def dir_name(self) -> str:
        return str(self._folder)

    def variables(self, commit: str) -> dict[str, str]:
        """What a benchmark process finds in its environment, whether `commit` was built now or earlier."""
        source = str(self._folder.joinpath("project", self._repo_subdir or ""))
        self._set_commit_hash(commit)
        self._set_build_dirs(source, self._cache.get_cache_dir(commit))
        return {**self.env_vars, **self._global_env_vars, "PATH": self._search_path(os.environ)}

    def _search_path(self, variables: Any) -> str:
        folders = (
            self._folder / "bin",
            self.programs,
            Path(interpreter(self._parent)).parent,
            variables.get("PATH", os.defpath),
        )
        return os.pathsep.join(map(str, folders))

    def find_executable(self, executable: str) -> str:
        return util.which(executable, self._search_path(os.environ).split(os.pathsep))

    def run_executable(self, executable: str, args: list[str], **options: Any) -> Any:
        variables = options.pop("env", os.environ)
        variables = {**variables, "PATH": self._search_path(variables), "VIRTUAL_ENV": str(self._folder)}
        variables |= self.compiling(variables["PATH"])
        return super().run_executable(executable, args, env=variables, **{**options, "dots": False})

    def install(self, requirements: Sequence[str], show_error: bool) -> None:
        variables = {**os.environ, **self.build_env_vars}
        self.run_executable("pip", ["install", *requirements], env=variables, display_error=show_error)

    def run_build_step(
        self, command: Sequence[str], cwd: str | None, variables: Mapping[str, str], tools: Path
    ) -> None:
        """As a build command is run, with the programs in `tools` at hand. Its output is not shown."""
        programs, self.programs = self.programs, tools
        given = {**os.environ, **self.build_env_vars, **variables}
        try:
            self.run_executable(
                command[0],
                list(command[1:]),
                env=given,
                cwd=cwd,
                timeout=self._install_timeout,
                display_error=False,
            )
        finally:
            self.programs = programs

    def before_build(self, action: Callable[[Path, Path], bool]) -> None:
        """Call `action` with the source and the folder for wheels. True means that it has done the build."""

        def build(original: Any, repo: Any, commit: str, source: str) -> None:
            if not action(Path(source), self._wheel_folder):
                original(repo, commit, source)

        self._build_project: Any = functools.partial(build, self._build_project)

    def before_install(self, action: Callable[[list[Path]], bool]) -> None:
        """Call `action` with the built wheels. True means that it has installed them."""

        def install(original: Any, *args: Any) -> None:
            if not action(list(self._wheel_folder.glob("*.whl"))):
                original(*args)

        self._install_project: Any = functools.partial(install, self._install_project)

    @property
    def _wheel_folder(self) -> Path:
        return Path(self._global_env_vars["ASV_BUILD_CACHE_DIR"])


def interpreter(env: Any) -> str:
    return env.find_executable("python") if env.can_install_project() else env._executable
