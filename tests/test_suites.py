"""This repository's own benchmarks and asv configuration."""

import importlib.util
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from asv import runner
from asv.config import Config
from asv.environment import iter_matrix

from tachograph.asv_compat.hooks import LAUNCHER

ROOT = Path(__file__).parent.parent
CONF = Config.load(ROOT / "asv.conf.json")
CUDA = {"cupy-cuda13x", "nvidia-cublas", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime"}


def asv_script(*arguments):
    script = os.environ.get("TACHOGRAPH_ASV_SCRIPT", runner.BENCHMARK_RUN_SCRIPT)
    variables = {**os.environ, "TACHOGRAPH_PROBES": "1", "TACHOGRAPH_ASV_SCRIPT": script}
    subprocess.run([sys.executable, LAUNCHER, *arguments], env=variables, check=True)


@pytest.fixture(scope="module")
def benchmarks(tmp_path_factory):
    path = tmp_path_factory.mktemp("discover") / "benchmarks.json"
    asv_script("discover", ROOT / "benchmarks", path)
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def need():
    spec = importlib.util.spec_from_file_location("common", ROOT / "benchmarks/common.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.need


def test_every_benchmark_has_a_version_and_declares_its_work(benchmarks):
    asv_script("check", ROOT / "benchmarks")
    for benchmark in benchmarks:
        assert len(benchmark["version"]) < 20, benchmark["name"]
        assert benchmark["type"] == "track" or benchmark["work"], benchmark["name"]
        assert ("Full." in benchmark["name"]) == (benchmark.get("profile") == "full"), benchmark["name"]


@pytest.mark.parametrize("workload", ["classifier", "gemm", "powerlaw", "training"])
def test_every_workload_has_time_memory_and_quality(benchmarks, workload):
    default = [b for b in benchmarks if b["name"].startswith(workload) and "profile" not in b]
    assert {b["type"] for b in default} == {"time", "peakmemory", "track"}


def test_the_resnet_reads_at_least_its_weights_and_moments(tmp_path):
    name = "training.FirstSteps.peakmem_build_and_train-0"
    asv_script("run", ROOT / "benchmarks", name, "{}", "None", tmp_path / "result")
    assert json.loads((tmp_path / "result").read_text()) >= 128 * 2**20


def test_only_a_missing_name_skips(need, tmp_path, monkeypatch):
    for module, name in (("hotpaths.future", "f"), ("hotpaths.gemm", "future"), ("no_such.package", "f")):
        with pytest.raises(NotImplementedError):
            need(module, name)
    with pytest.raises(NotImplementedError):
        need("hotpaths.gemm", "gemm", "future_argument")
    (tmp_path / "faulty.py").write_text("import no_such_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError):
        need("faulty", "f")


@pytest.mark.parametrize(("platform", "absent"), [("linux", set()), ("darwin", CUDA), ("win32", {"mpich"})])
def test_the_matrix_is_one_exactly_pinned_environment(monkeypatch, platform, absent):
    monkeypatch.setattr(sys, "platform", platform)
    (row,) = iter_matrix("virtualenv", ["3.12"], CONF)
    pins = {name: version for (kind, name), version in row.items() if kind == "req"}
    assert {"numpy", "numba", "scipy", "torch", "mpi4py", "mpich", *CUDA} - set(pins) == absent

    lines = (ROOT / "constraints.txt").read_text().splitlines()
    lines += tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    installed = dict(line.split("==") for line in lines if "==" in line)
    for name, version in pins.items():
        assert installed.get(name.removeprefix("pip+"), version) == version
