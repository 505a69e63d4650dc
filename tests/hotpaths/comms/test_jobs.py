"""Real MPI jobs, started by `hotpaths comms` itself and by mpiexec."""

import contextlib
import glob
import json
import os
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from hotpaths.comms import available, local, measure
from hotpaths.comms.local import find_tool

COMMAND = [sys.executable, "-c", "from hotpaths.cli import main; main()", "comms"]
QUICK = ["--side=4", "--seconds=0.05"]
LONG = ["--side=16"] * 500

ON_RANK_1 = """
import os, signal
if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
    from hotpaths.comms import messages, plan, sampling
    {}
"""
RAISE = "messages.Buffers.clear = lambda *_: 1 / 0"
CORRUPT = "messages.Buffers.fill = lambda *_: None"
DIE = "messages.Buffers.clear = lambda *_: os.kill(os.getpid(), signal.SIGKILL)"
DIE_STARTING = "from mpi4py import MPI; os.kill(os.getpid(), signal.SIGKILL)"  # the segment is still named
FREEZE = "messages.Buffers.clear = lambda *_: os.kill(os.getpid(), signal.SIGSTOP)"


@pytest.fixture(autouse=True)
def needs_mpi():
    if not available():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the mpi extra")


@pytest.fixture
def start(tmp_path):
    """Starts the command, with `fault` planted in rank 1. No process or segment may outlive it."""
    mark, segments = uuid.uuid4().hex, set(glob.glob("/dev/shm/mpich_*"))

    def start(*options, mpiexec=None, fault=None, **variables):
        variables = {**os.environ, **variables, "COMMS_TEST": mark}
        if fault:
            (tmp_path / "sitecustomize.py").write_text(ON_RANK_1.format(fault))
            variables["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
        launcher = [find_tool("mpiexec"), "-n", str(mpiexec)] if mpiexec else []
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*launcher, *COMMAND, *options],
            cwd=tmp_path,
            env=variables,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
            **pipes,
        )

    def survivors():
        everyone = psutil.process_iter(["environ"])
        return [process for process in everyone if (process.info["environ"] or {}).get("COMMS_TEST") == mark]

    yield start
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        left, leaked = survivors(), set(glob.glob("/dev/shm/mpich_*")) - segments
        if not (left or leaked):
            break
        time.sleep(0.05)
    for process in left:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    assert not left
    assert not leaked


def complaint(job):
    """The one line that a failed job leaves."""
    _, errors = job.communicate(timeout=60)
    lines = [line for line in errors.splitlines() if "outnumber" not in line]
    assert (job.returncode, len(lines)) == (2, 1), errors
    return lines[0]


def finished(job, path):
    output, errors = job.communicate(timeout=60)
    assert job.returncode == 0, errors
    return output, json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "mpiexec", "grid", "directions"),
    [
        ([], None, [1, 1, 1, 2], [3, 7]),
        (["--ranks=4"], None, [1, 1, 2, 2], [2, 3, 6, 7]),
        (["--ranks=2"], 2, [1, 1, 1, 2], [3, 7]),
        (["--grid=4.1.1.1"], 4, [4, 1, 1, 1], [0, 4]),
    ],
)
def test_a_whole_run(start, tmp_path, options, mpiexec, grid, directions):
    job = start(*options, *QUICK, "--json=out/c.json", mpiexec=mpiexec)
    output, report = finished(job, tmp_path / "out/c.json")
    assert (report["version"], report["grid"], report["nodes"]) == (1, grid, 1)
    assert os.listdir(tmp_path / "out") == ["c.json"]
    assert output.count("Latency") == 1
    for part, size in (("latency", 8), ("bandwidth", 4**3 * 12 * 96)):
        assert [row["dir"] for row in report[part]] == directions
        for row in report[part]:
            assert (row["shm"], row["bytes"]) == ("yes", size)
            assert 0 < row["min_us"] <= row["mean_us"] <= row["max_us"]
            assert row["sem_us"] == pytest.approx(row["std_us"] / row["samples"] ** 0.5)
            assert f"{row['mean_us']:.3f}" in output
    for row in report["bandwidth"]:
        per_microsecond = 2 * row["bytes"] * report["ranks"] / row["mean_us"]
        assert row["gib_per_s"] == pytest.approx(per_microsecond * 1e6 / 2**30)
    assert report["pingpong"]["one_way_us"] > 0
    assert report["pingpong_large"]["ranks"] == [0, report["ranks"] - 1]


@pytest.mark.skipif(not find_tool("mpichversion"), reason="only MPICH can pretend to have several nodes")
@pytest.mark.parametrize(
    ("grid", "expected"), [("1.1.2.2", ["no", "yes", "no", "yes"]), ("1.1.1.4", ["partial", "partial"])]
)
def test_two_nodes(start, tmp_path, grid, expected):
    nodes = {"MPIR_CVAR_NUM_CLIQUES": "2", "MPIR_CVAR_CLIQUES_BY_BLOCK": "1"}
    job = start(f"--grid={grid}", "--only=latency", *QUICK, "--json=c.json", **nodes)
    _, report = finished(job, tmp_path / "c.json")
    assert (report["nodes"], [row["shm"] for row in report["latency"]]) == (2, expected)


def test_a_slow_rank_other_than_0_is_reported(start, tmp_path):
    slow = "sampling.summarise = lambda seconds, plain=sampling.summarise: plain(seconds + 1000)"
    _, report = finished(start("--only=latency", "--json=c.json", fault=slow), tmp_path / "c.json")
    assert [(row["slowest_rank"], row["min_us"] >= 1e9) for row in report["latency"]] == [(1, True)] * 2


def test_from_python_with_no_launcher_on_the_path(monkeypatch):
    if os.path.dirname(find_tool("mpiexec")) == os.path.dirname(sys.executable):
        monkeypatch.setenv("PATH", os.defpath)
    report = measure(grid=(2, 1, 1, 1), parts=["latency"], seconds=60)
    assert [(row["dir"], row["samples"]) for row in report["latency"]] == [(0, 200), (4, 200)]
    assert (report["bandwidth"], report["pingpong"]) == ([], None)


@pytest.mark.parametrize(
    ("options", "mpiexec", "words"),
    [
        (["--ranks=2", "--grid=1.1.2.2"], None, "needs 4 ranks, but there are 2"),
        (["--grid=1.1.2.2"], 2, "needs 4 ranks, but there are 2"),
        (["--grid=2x2"], None, "four positive numbers"),
        (["--ranks=1"], None, "at least 2 ranks"),
        ([], 1, "at least 2 ranks"),
        (["--ranks=4"], 2, "the launcher started 2"),
        (["--ranks=1000000"], None, "their node has"),
        (["--json=."], None, "cannot write"),
        ([f"--json={os.devnull}/c.json"], 2, "cannot write"),
    ],
)
def test_a_bad_request_is_refused(start, options, mpiexec, words):
    assert words in complaint(start(*options, mpiexec=mpiexec))


@pytest.mark.parametrize(
    ("fault", "mpiexec", "words"),
    [
        (RAISE, None, "rank 1 failed: division by zero"),
        (RAISE, 2, "rank 1 failed: division by zero"),
        (CORRUPT, None, "received from rank 1 are not those that it sent"),
        (DIE, None, "a rank died or could not start"),
        (FREEZE, None, "no progress in"),
        ("plan._RANK_BYTES = 2**60", 2, "their node has"),
        (DIE_STARTING, None, "a rank died"),
    ],
    ids=["raises", "raises under mpiexec", "corrupts", "dies", "freezes", "lacks memory", "dies starting"],
)
def test_a_failing_rank_ends_the_job(start, tmp_path, fault, mpiexec, words):
    (tmp_path / "c.json").write_text("earlier")
    timeout = ["--timeout=2"] if fault == FREEZE else []
    assert words in complaint(start(*QUICK, *timeout, "--json=c.json", fault=fault, mpiexec=mpiexec))
    assert (tmp_path / "c.json").read_text() == "earlier"


def test_a_launcher_that_fails_after_the_last_row_fails_the_run(monkeypatch):
    command, variables = local.launcher(2)
    failing = ["sh", "-c", '"$@"; echo "OSError: no clean exit"; exit 1', "sh", *command]
    monkeypatch.setattr(local, "launcher", lambda _: (failing, variables))
    with pytest.raises(RuntimeError, match="no clean exit"):
        measure(2, parts=["latency"], seconds=0.05)


def test_mpiexec_ends_when_a_rank_dies(start):
    job = start(*QUICK, fault=DIE, mpiexec=2)
    assert "signal 9" in "".join(job.communicate(timeout=60))
    assert job.returncode


def test_a_rank_that_never_starts_is_not_awaited_for_ever(start):
    assert "no progress in 1 s" in complaint(start("--timeout=1", fault="os._exit(0)", mpiexec=2))


def test_a_mismatched_launcher_is_named(start):
    """srun without the right --mpi option sets only its own variables."""
    assert "launcher does not match" in complaint(start(SLURM_PROCID="0", SLURM_STEP_NUM_TASKS="2"))


def test_ctrl_c(start):
    job = start(*LONG)
    assert "2 ranks" in job.stdout.readline()
    job.send_signal(signal.SIGINT)
    assert complaint(job) == "hotpaths: interrupted"


@pytest.mark.skipif(not find_tool("mpiexec.gforker"), reason="other launchers open a port of their own")
def test_a_local_run_stays_off_the_network(start):
    job = start(*LONG)
    assert "2 ranks" in job.stdout.readline()
    family = psutil.Process(job.pid).children(recursive=True)
    addresses = {socket.laddr.ip for process in family for socket in process.net_connections()}
    job.terminate()
    job.communicate(timeout=60)
    assert len(family) == 3
    assert addresses <= {"127.0.0.1", "::1"}


def test_the_ranks_end_when_their_parent_is_killed(start):
    job = start(*LONG)
    assert "2 ranks" in job.stdout.readline()
    assert len(psutil.Process(job.pid).children(recursive=True)) >= 3
    job.kill()
    job.communicate(timeout=60)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--grid" in shown.stdout
    assert not {"numpy", "numba", "mpi4py"} & set(shown.stderr.split())


def test_without_mpi4py_the_extra_is_named(start, tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise ModuleNotFoundError(name='mpi4py')")
    assert "'mpi' extra" in complaint(start())
