"""The gate times the commit's work, and nothing else. Most cases here run on a clock of their own."""

import os
import timeit

import pytest
from toy import Toy, verdicts

pytestmark = pytest.mark.e2e

CLOCK = """
import os, random
noise, now = random.SystemRandom(), 0.0
def timer(): return now
def spend(seconds):
    global now
    now += seconds
speeds = {}
def spend_noisily(seconds):
    \"\"\"Each process has a speed of its own, each call some jitter, and a few are interrupted.\"\"\"
    speed = speeds.setdefault(os.getpid(), noise.lognormvariate(0, 0.003))
    spend(seconds * speed * noise.lognormvariate(0, 0.02) * (1 + (noise.random() < 0.01)))
"""


def gate(tmp_path, env_dir, suite, *arguments, status=1, **conf):
    files = {"benchmarks/suite.py": suite, "benchmarks/clock.py": CLOCK}
    return Toy(tmp_path, env_dir, **conf).two_commits(files).gate("HEAD", *arguments, status=status)


def test_from_samples_to_verdicts_at_the_default_threshold(tmp_path, env_dir):
    suite = """
        import toy
        from .clock import spend_noisily, timer
        def time_work(factor): spend_noisily(1e-4 * (factor if toy.HEAD else 1))
        time_work.params = [0.95, 1, 1.01, 1.05]
    """
    _, cases = gate(tmp_path, env_dir, suite)
    assert list(verdicts(cases).values()) == ["better", "same", "same", "worse"]
    for case in cases.values():
        assert case["ratio"] == pytest.approx(float(case["params"][0]), abs=0.012)
        assert (case["base"], case["threshold"]) == (pytest.approx(1e-4, rel=0.05), 3)


def test_set_up_attributes_and_coroutines(tmp_path, env_dir):
    suite = f"""
        import asyncio, multiprocessing, time, toy
        from .clock import spend, timer
        K = 1 + toy.HEAD
        class HiddenCache:
            def setup(self):
                time.sleep(0.002)
                toy.cache = None
            def time_cold(self):
                spend(1 if toy.cache else 10 * K)
                toy.cache = True
        class Counted:
            number = 200
            def setup(self): time.sleep(0.005)
            def time_counted(self):
                with open("{tmp_path}/calls", "a") as calls: calls.write(str(K))
                spend(K)
        class FirstCall:
            warmup_time, repeat, number, compiled = 0, 1, 1, False
            def time_compile(self):
                spend(1 if self.compiled else 5 * K)
                self.compiled = True
        class Async:
            async def setup_cache(self): return 3
            async def setup(self, cache): self.loop = asyncio.get_running_loop()
            async def time_await(self, cache):
                await asyncio.sleep(0)
                assert asyncio.get_running_loop() is self.loop
                spend(cache * K)
            async def track_await(self, cache): return cache * K
        def job(): return K
        def track_spawned():
            with multiprocessing.get_context("spawn").Pool(1) as pool: return pool.apply(job)
        class _Inherited:
            def setup_cache(self): return self.make()
        class A(_Inherited):
            def make(self): return 10 * K
            def track_a(self, cache): return cache
        class B(_Inherited):
            def make(self): return 100 * K
            def track_b(self, cache): return cache
    """
    _, cases = gate(tmp_path, env_dir, suite)
    bases = {"time_cold": 10, "time_counted": 1, "time_compile": 5, "time_await": 3, "track_await": 3}
    bases |= {"track_spawned": 1, "track_a": 10, "track_b": 100}
    assert {name: (case["verdict"], case["base"], case["ratio"]) for name, case in cases.items()} == {
        name: ("worse", pytest.approx(base), pytest.approx(2)) for name, base in bases.items()
    }
    assert (tmp_path / "calls").read_text().count("1") >= 200


def test_a_timeout_covers_one_call_and_its_set_up(tmp_path, env_dir):
    suite = """
        import time
        class Slow:
            timeout = 2
            def setup(self): time.sleep(0.3)
            def time_slow(self): time.sleep(0.3)
    """
    assert gate(tmp_path, env_dir, suite, "--quick", status=0)[1]["time_slow"]["ratio"]


def test_work_in_another_process_is_not_taken_for_a_wait(tmp_path, env_dir):
    suite = """
        import multiprocessing, toy
        def serve(connection):
            while True: connection.send(sum(range(connection.recv())))
        class Server:
            setup_once = True
            def setup(self):
                self.connection, theirs = multiprocessing.Pipe()
                multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
            def time_request(self):
                self.connection.send(100_000)
                self.connection.recv()
    """
    one_core = ["--cpu-affinity", min(os.sched_getaffinity(0))] if hasattr(os, "sched_getaffinity") else []
    _, cases = gate(tmp_path, env_dir, suite, "--quick", "--effort=0.01", *one_core, status=0)
    work = min(timeit.repeat("sum(range(100_000))", number=1, repeat=50))
    assert cases["time_request"]["base"] > work / 3


@pytest.mark.parametrize("conf", [{}, {"launch_method": "spawn"}])
def test_cases_share_no_open_file_and_spawn_shares_no_import(tmp_path, env_dir, conf):
    files = {
        "benchmarks/reads.py": """
            FILE = open(__file__, "rb", buffering=0)
            def track_read(n): return len(FILE.read(10 * n))
            track_read.params = [5, 6, 7]
        """,
        "benchmarks/imports.py": """
            import os
            PID = os.getpid()
            def track_own_import(): return PID == os.getpid()
        """,
    }
    _, cases = Toy(tmp_path, env_dir, **conf).two_commits(files).gate("HEAD")
    assert [case["head"] for case in cases.values()] == [bool(conf), 50, 60, 70]


def test_failures_that_come_and_go(tmp_path, env_dir):
    suite = f"""
        import os, pathlib, signal, toy
        def visits(name):
            path = pathlib.Path("{tmp_path}", name)
            with path.open("a") as file: file.write("x")
            return len(path.read_text())
        def track_crashes():
            if toy.HEAD and visits("crashes") % 2 == 0: os.kill(os.getpid(), signal.SIGSEGV)
            return 1
        def track_once():
            assert not toy.HEAD or visits("once") > 1, "a passing fault"
            return 1
    """
    toy = Toy(tmp_path, env_dir).two_commits(suite)
    _, cases = toy.gate("HEAD", "--markdown", tmp_path / "comment.md", status=1)
    assert verdicts(cases) == {"track_crashes": "broken", "track_once": "same"}
    assert "a passing fault" in (tmp_path / "comment.md").read_text()
    (tmp_path / "once").unlink()
    assert toy.gate("HEAD", "--quick", "-b", "once")[1]["track_once"]["ratio"] == 1
