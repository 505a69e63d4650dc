"""The private names of asv and asv_runner that tachograph relies on."""

import inspect

from asv import environment, runner
from asv.commands import find, run
from asv.config import Config
from asv.plugins.virtualenv import Virtualenv
from asv.results import Results
from asv_runner import discovery
from asv_runner.benchmarks import _base
from asv_runner.benchmarks.time import TimeBenchmark

from tachograph.asv_compat.environments import THIS_PYTHON


def test_asv():
    env = Virtualenv(Config(), THIS_PYTHON, {}, {})
    assert {
        "_executable",
        "_global_env_vars",
        "_cache",
        "_repo_subdir",
        "_set_build_dirs",
        "_set_commit_hash",
        "_project",
        "_build_project",
        "_install_project",
        "_install_timeout",
        "_uninstall_command",
        "_tagged_env_vars",
    } <= set(dir(env))
    assert environment._parse_matrix_entries({("python", None): "3", ("req", "a"): "1"}) == (
        "3",
        {"a": "1"},
        {},
    )
    assert "_filename" in vars(Results.unnamed())
    assert all(callable(module.run_benchmarks) for module in (runner, run, find))
    assert "BENCHMARK_RUN_SCRIPT" in inspect.getsource(runner.Spawner.run)


def test_asv_runner():
    benchmark = TimeBenchmark("time_it", test_asv, [test_asv])
    assert {"_setups", "_teardowns", "_build_params", "_get_timer", "_setup_cache"} <= set(dir(benchmark))
    assert "disc_modules(" in inspect.getsource(discovery.disc_benchmarks)
    assert "get_source_code(" in inspect.getsource(_base.Benchmark.__init__)
    assert {"_attr_sources", "_params", "_setup_isolates_timed_calls", "redo_setup"} <= set(dir(benchmark))
