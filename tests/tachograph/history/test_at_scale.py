"""`tachograph run` with unchanged commits, a budget, kills, a rival and a Dask cluster."""

import contextlib
import json
import os
import random
import subprocess
import time

import psutil
import pytest
from toy import BIN, Toy

from tachograph.history.paired import read_paired

pytestmark = pytest.mark.e2e


def logging_suite(log, wait="0"):
    """A benchmark that notes each time that it runs."""
    text = f"""
        import os, time, toy
        def track_value():
            with open({str(log)!r}, "a") as log:
                print(toy.VALUE, os.getpid(), file=log)
            time.sleep({wait})
            return toy.VALUE
    """
    return {"benchmarks/suite.py": text}


def measured(log):
    """The values of the commits that have run."""
    return {int(line.split()[0]) for line in log.read_text().splitlines()} if log.exists() else set()


def value(number):
    return {"src/toy/__init__.py": f"VALUE = {number}"}


def stored(toy, commits):
    return [(toy.results(commit) or {}).get("suite.track_value", [None])[0] for commit in commits]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("conf", [{}, {"measured_paths": ["src"]}], ids=["by its build", "by its paths"])
def test_the_same_code_is_measured_once(tmp_path, env_dir, conf):
    toy, log = Toy(tmp_path, env_dir, **conf), tmp_path / "log"
    changes = [{**logging_suite(log), **value(1)}, {"docs/a.md": "a"}, value(2), {"README.md": "b"}, value(1)]
    commits = [toy.commit(change) for change in changes]

    assert "measured: 2. Unchanged: 3." in toy.run("tachograph", "run", "ALL")

    assert stored(toy, commits) == [1, 1, 2, 2, 1]
    files = [next(toy.root.glob(f"results/*/{commit[:8]}-*.json")) for commit in commits]
    assert read_paired(files).unchanged == {commits[1], commits[3]}
    assert "measured: 1." in toy.run("tachograph", "run", "--force", commits[1])


def test_prose_that_the_build_reads_is_code(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    backend = (toy.root / "backend.py").read_text()
    reads = (
        '    files["toy/__init__.py"] = pathlib.Path("docs/value.md").read_text()\n    files["toy-1.0.dist'
    )
    toy.write({"backend.py": backend.replace('    files["toy-1.0.dist', reads, 1)})
    toy.write(logging_suite(tmp_path / "log"))
    changes = [{"docs/value.md": "VALUE = 1"}, {"docs/value.md": "VALUE = 2"}, {"docs/other.md": ""}]
    commits = [toy.commit(change) for change in (*changes, {"docs/other.md": "more"})]
    toy.run("tachograph", "run", "ALL")
    assert stored(toy, commits) == [1, 2, 2, 2]


def test_a_budget_leaves_the_rest_to_the_next_run(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    commits = [toy.commit({**logging_suite(tmp_path / "log"), **value(n)}) for n in range(5)]
    assert "Left for the next run: 4" in toy.run("tachograph", "run", "--budget", "0.1s")
    for _ in range(2):
        toy.run("tachograph", "run", "--budget", "0.1s")
    assert stored(toy, commits) == [0, None, 2, None, 4]
    assert "such as 90s" in toy.run("tachograph", "run", "--budget", "30", status=2)


def test_kills_and_a_rival_lose_nothing(tmp_path):
    toy, log = Toy(tmp_path, tmp_path / "env"), tmp_path / "log"
    commits = [toy.commit({**logging_suite(log), **value(n)}) for n in range(6)]
    moments, before = random.Random(0), [None] * 6
    for runs in (0, 0, 1, 2, 3):
        with toy.start("tachograph", "run", "ALL") as process:
            wait_for(lambda runs=runs: len(measured(log)) >= runs)
            time.sleep(moments.uniform(0, 1.5))
            process.kill()
        now = stored(toy, commits)  # it reads every file
        assert all(
            new in (None, n) and old in (None, new)
            for n, (old, new) in enumerate(zip(before, now, strict=True))
        )
        before = now

    with toy.start("tachograph", "run", "ALL") as rival:
        output = toy.run("tachograph", "run", "ALL") + rival.communicate()[0]
        assert rival.returncode == 0, output

    assert stored(toy, commits) == list(range(6))
    assert not any(
        f"Measuring {c[:8]}" in output for c, n in zip(commits, before, strict=True) if n is not None
    )
    assert all(output.count(f"Measuring {commit[:8]}") <= 1 for commit in commits)


@contextlib.contextmanager
def cluster(folder, workers):
    """A scheduler's address and its workers, on loopback. Each has temporary files and a home of its own."""
    local, file = (
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
        folder / "dask.json",
    )
    started = []

    def start(*arguments):
        (home := folder / f"node{len(started)}").mkdir()
        variables = {**os.environ, "TMPDIR": home, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        command = [BIN / "dask", *arguments, *local, f"--scheduler-file={file}"]
        started.append(subprocess.Popen(command, cwd=home, env=variables, stderr=subprocess.DEVNULL))
        return started[-1]

    try:
        start("scheduler", "--port=0")
        nodes = [start("worker", "--nthreads=1", "--no-nanny") for _ in range(workers)]
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"], nodes
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_lost_workers_commit_is_measured_again(tmp_path, env_dir):
    toy, log = Toy(tmp_path, env_dir), tmp_path / "log"
    stalls = f"60 * ([line[0] for line in open({str(log)!r})].count('0') == 1)"
    commits = [toy.commit({**logging_suite(log, stalls), **value(n)}) for n in range(4)]
    with (
        cluster(tmp_path, workers=2) as (address, workers),
        toy.start("tachograph", "run", "ALL", "--scheduler", address) as run,
    ):
        wait_for(lambda: len(measured(log)) == 2 or run.poll() is not None)
        assert stored(toy, commits) == [None, None, None, 3]
        listening = [c for c in psutil.Process(run.pid).net_connections() if c.status == psutil.CONN_LISTEN]
        benchmark = psutil.Process(
            int(next(line for line in log.read_text().splitlines() if line[0] == "0").split()[1])
        )
        next(w for w in workers if w.pid in [parent.pid for parent in benchmark.parents()]).kill()
        output = run.communicate()[0]

    assert (run.returncode, listening) == (0, []), output
    assert (output.count(f"Measuring {commits[0][:8]}"), stored(toy, commits)) == (2, [0, 1, 2, 3])
    assert not benchmark.is_running() or benchmark.status() == psutil.STATUS_ZOMBIE
    assert len(list(toy.root.glob("results/cluster/????????-*.json"))) == 4
    toy.run("asv", "publish")
    index = json.loads((toy.root / "html/index.json").read_text())
    assert sorted(index["revision_to_hash"].values()) == sorted(commits)


def test_a_cluster_without_workers_is_an_error(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    toy.commit({})
    with cluster(tmp_path, workers=0) as (address, _):
        assert "no worker for 1 s" in toy.run(
            "tachograph", "run", "--scheduler", address, "--wait=1s", status=2
        )
