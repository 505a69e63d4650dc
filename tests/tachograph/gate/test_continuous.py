"""The gate on temporary repositories. Planted changes are large, so no test needs a quiet machine."""

import json
import re
import signal
import time

import psutil
import pytest
from toy import BIN, PYPROJECT, Toy, verdicts

pytestmark = pytest.mark.e2e

EXISTING = ("-E", "existing")
WIDE = ("--threshold", "30")


def two_commits(tmp_path, env_dir, files, **conf):
    return Toy(tmp_path, env_dir, **conf).two_commits(files)


def test_every_kind_of_benchmark(tmp_path, env_dir):
    suite = """
        import os, time, toy
        N = 4 if toy.HEAD else 1
        def slow_part(): sum(range(30_000 * N))
        def time_slower(): slow_part()
        def time_faster(): sum(range(120_000 // N))
        def time_sleeps(): time.sleep(0.003 * N)
        def timeraw_import(): return "time.sleep(0.05 if toy.HEAD else 0.005)", "import time, toy"
        def peakmem_grows(): b"x" * (N * 10_000_000)
        def peakmem_under_the_floor(): b"x" * (N * 100_000)
        def mem_list(): return [0] * (N * 1000)
        def track_from_zero(): return N - 1
        def track_negative(): return -10 + 2 * N
        def track_rate(): return N
        track_rate.higher_is_better = True
        def track_tolerated(): return N
        track_tolerated.gate_threshold = 400
        calls = [0]
        def time_every_fifth_call():
            calls[0] += 1
            time.sleep(0.001 + 0.03 * (toy.HEAD and calls[0] % 5 == 0))
        class Cached:
            params = [1, 2]
            def setup_cache(self):
                open("made", "w").close()
                return N
            def track_cache(self, cache, n): return cache * n + os.path.getsize("made")
    """
    toy = two_commits(tmp_path, env_dir, suite)

    output, cases = toy.gate("HEAD", *WIDE, "--profile", "--markdown", tmp_path / "out.md", status=1)

    expected = dict.fromkeys(cases, "worse") | dict.fromkeys(["time_faster", "track_rate"], "better")
    assert verdicts(cases) == expected | dict.fromkeys(["peakmem_under_the_floor", "track_tolerated"], "same")
    assert len(cases) == 14
    assert (cases["track_cache 2"]["base"], cases["track_cache 2"]["ratio"]) == (2, 4)
    assert cases["peakmem_grows"]["head"] == pytest.approx(40e6, abs=2e6)
    assert 1 < cases["time_slower"]["low"] < cases["time_slower"]["ratio"] < cases["time_slower"]["high"]
    assert next(iter(cases["time_slower"]["profile"])) == "slow_part (suite.py)"
    for name, line in (("time_slower", 4), ("time_sleeps", 7), ("peakmem_grows", 9)):
        gain, change = cases[name]["gains"][0], cases[name]["head"] - cases[name]["base"]
        assert (gain["line"], gain["amount"]) == (line, pytest.approx(change, rel=0.25))
    assert "No profile" in cases["timeraw_import"]["note"]
    assert "Failed: 10 regressions" in output
    assert (tmp_path / "out.md").read_text().startswith("## Failed")
    assert toy.git("status", "--porcelain") == ""


def test_failures_cost_their_case_alone(tmp_path, env_dir):
    suite = f"""
        import fcntl, os, pathlib, time, toy
        def skip(): raise NotImplementedError
        def track_fine(): return 1
        def time_raises(): assert not toy.HEAD, "a clear cause"
        def time_crashes(): toy.HEAD and os.abort()
        def time_hangs(): time.sleep(100 * toy.HEAD)
        time_hangs.timeout = 1
        def time_mended(): assert toy.HEAD
        def time_always_broken(): 1 / 0
        def time_always_skipped(): pass
        time_always_skipped.setup = skip
        def time_newly_skipped(): pass
        time_newly_skipped.setup = lambda: toy.HEAD and skip()
        class Download:
            def setup(self):
                tried = pathlib.Path("{tmp_path}/tried")
                if toy.HEAD and not tried.exists():
                    tried.touch()
                    skip()
            def track_download(self): return 1
        class Exclusive:
            def setup(self):
                self.file = open("{tmp_path}/lock", "w")
                fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            def track_exclusive(self): return 1
        def track_params(kind): return str(kind).count("t")
        track_params.params = [[float, (len, skip), int] if toy.HEAD else [int, (len, skip), str]]
    """
    added = "from toy import HEAD\nassert HEAD\ndef track_added(): return 1"
    toy = two_commits(tmp_path, env_dir, suite)
    toy.commit({"benchmarks/added.py": added})

    output, cases = toy.gate("HEAD~2", "HEAD", status=1)

    assert "Failed: 5 regressions; 10 of 15 cases could not be compared" in output
    assert {name: (case["verdict"], case["regression"]) for name, case in cases.items()} == {
        "track_fine": ("same", False),
        "time_raises": ("broken", True),
        "time_crashes": ("broken", True),
        "time_hangs": ("broken", True),
        "time_mended": ("broken", False),
        "track_added": ("new", False),
        "time_always_broken": ("broken", False),
        "time_always_skipped": ("skipped", False),
        "time_newly_skipped": ("skipped", True),
        "track_download": ("same", False),
        "track_exclusive": ("same", False),
        "track_params <class 'int'>": ("same", False),
        "track_params (<built-in function len>, <function skip>)": ("same", False),
        "track_params <class 'float'>": ("new", False),
        "track_params <class 'str'>": ("skipped", True),
    }
    assert all(cause in output for cause in ("a clear cause", "SIGABRT", "no answer in 1 s"))


def test_cases_are_seeded_isolated_and_set_up_afresh(tmp_path, env_dir):
    suite = f"""
        import functools, random, numpy as np, toy
        with open("{tmp_path}/imports", "a") as file: file.write("x")
        AT_IMPORT = random.random() + np.random.rand()
        def track_random():
            return AT_IMPORT + random.random() + random.Random().random() + np.random.default_rng().random()
        track_random.gate_threshold = 0
        touched = []
        def track_isolated(n):
            touched.append(n)
            assert touched == [n]
            return 1
        track_isolated.params = list(range(30))
        class Mutates:
            def setup(self):
                self.values = np.random.rand(100_000)
                self.values[0] = 2
            def time_mutates(self):
                assert self.values[0] == 2
                self.values[0] = 3
        @functools.cache
        def cached(): return helper()
        def helper(): return sum(range(4000 if toy.HEAD else 400))
        class HiddenCache:
            def setup(self):
                cached.cache_clear()
                sum(range(50_000))
            def time_hidden_cache(self): cached()
    """
    files = {"benchmarks/suite.py": suite, "benchmarks/costly.py": "raise SystemExit('imported in vain')"}
    toy = two_commits(tmp_path, env_dir, files)

    _, cases = toy.gate("HEAD", *EXISTING, *WIDE, "-b", r"^suite\.", "--effort=0.2", status=1)

    assert cases.pop("time_hidden_cache")["verdict"] == "worse"
    assert cases.pop("time_mutates")["verdict"] in ("same", "unsure")
    assert set(verdicts(cases).values()) == {"same"}
    assert len((tmp_path / "imports").read_text()) < sum(case["pairs"] for case in cases.values()) * 2


@pytest.mark.parametrize("preload", [[], ["numba", "not_installed"]])
def test_each_side_has_its_own_numba_cache_and_survives_threads_at_import(tmp_path, env_dir, preload):
    toy = Toy(tmp_path, env_dir, preload=preload)
    caller = "import numba\nfrom .callee import g\n@numba.njit(cache=True)\ndef f(): return g()"
    pool = """
        from concurrent.futures import ThreadPoolExecutor
        POOL = ThreadPoolExecutor(1)
        POOL.submit(int).result()
        def track_pool(): return POOL.submit(int, 1).result(timeout=5)
    """
    suite = "from toy.caller import f\ndef track_value(): return f()"
    toy.write({"src/toy/caller.py": caller, "benchmarks/suite.py": suite, "benchmarks/pool.py": pool})
    for n in (2, 1):
        toy.commit({"src/toy/callee.py": f"import numba\n@numba.njit\ndef g(): return {n}"})
    _, cases = toy.gate("HEAD", *EXISTING, "--quick", NUMBA_CACHE_DIR=str(tmp_path / "numba"))
    assert [(case["base"], case["head"]) for case in cases.values()] == [(1, 1), (2, 1)]


def test_a_changed_exponent_is_named(tmp_path, env_dir):
    suite = """
        import toy
        def time_sum(n): sum(range(n * n if toy.HEAD else 40 * n))
        time_sum.params = [100, 200, 400, 800]
    """
    output, cases = two_commits(tmp_path, env_dir, suite).gate("HEAD", *WIDE, status=1)
    before, after = map(float, re.fullmatch(r"n\^(.+) → n\^(.+)", cases["time_sum 800"]["exponent"]).groups())
    assert after - before == pytest.approx(1, abs=0.6)
    assert cases["time_sum 800"]["exponent"] in output


VALUE = "import toy\ndef track_value(n): return 1 + toy.HEAD\ntrack_value.params = list(range(6))"


def test_uncommitted_work_shards_and_acceptance(tmp_path, env_dir):
    toy = two_commits(tmp_path, env_dir, VALUE)
    toy.write({"src/toy/__init__.py": "from .new import HEAD", "src/toy/new.py": "HEAD = 5"})
    before = toy.git("status", "--porcelain")
    assert toy.gate("WORKTREE", status=1)[1]["track_value 0"]["ratio"] == 3
    assert toy.git("status", "--porcelain") == before

    shards = [tmp_path / f"{i}.json" for i in (1, 2)]
    for i, path in enumerate(shards, 1):
        toy.run("tachograph", "continuous", "HEAD", f"--shard={i}/2", "--json", path, status=1)
    assert "(6 worse)" in toy.run("tachograph", "merge", *shards, status=1)

    toy.commit({}, "Slow down\n\nAccept-Regression: suite.track_value(0)")
    output, _ = toy.gate(
        "HEAD", "-b", r"\([01]\)", "--accept", "suite.track_value(1)", "-f", "1.1", "--split"
    )
    assert "Passed: 2 regressions accepted" in output


def test_an_untidy_project(tmp_path, env_dir):
    """Benchmarks in a repository of their own, a conf for conda, and a build that leaves two wheels."""
    toy = two_commits(tmp_path, env_dir, {"requires.txt": "six"})
    conf = f"""{{
        // comments and trailing commas
        "version": 1, "project": "toy", "repo": "file://{toy.root}", "dvcs": "git", "env_dir": "{env_dir}",
        "environment_type": "conda", "pythons": ["2.7"], "matrix": {{"idna": ["0.0.0.1"],}},
        "build_command": ["pip wheel -w {{build_cache_dir}} {{build_dir}}"],
    }}"""
    files = {
        "asv.conf.json": conf,
        "benchmarks/__init__.py": "",
        "benchmarks/suite.py": f"import idna, six\n{VALUE}",
    }
    toy.write({f"../elsewhere/asv_bench/{name}": text for name, text in files.items()})
    options = {"cwd": "../elsewhere", "PATH": f"{BIN}:/usr/bin:/bin"}

    assert "-E virtualenv:3." in toy.run("tachograph", "continuous", "main", status=2, **options)
    output, cases = toy.gate("main", "-E", "virtualenv", "--pin", "idna=", status=1, **options)
    assert "Python 2.7 cannot be used here" in output
    assert set(verdicts(cases).values()) == {"worse"}


def test_errors_exit_2_and_say_what_to_do(tmp_path, env_dir):
    toy = two_commits(tmp_path, env_dir, VALUE)

    def error(*arguments, **options):
        output = toy.run("tachograph", "continuous", *arguments, status=2, **options)
        assert "Traceback" not in output.rpartition("tachograph: ")[2]
        return output

    assert "git fetch" in error("nope", "HEAD")
    assert "-b takes a regular expression" in error("HEAD", "-b", "nothing")
    assert "not a regular expression" in error("HEAD", "-b", "(")
    assert "exact version" in error("HEAD", "--pin", "numpy>=2")
    assert "twice" in error("HEAD", "--pin", "numpy=1.26.4", "--pin", "NumPy=2.2.6")
    assert "cannot write" in error("HEAD", "--json", "asv.conf.json/x")
    toy.git("clone", "--quiet", "--depth=1", f"file://{toy.root}", "../shallow")
    assert "fetch-depth: 0" in error("HEAD", cwd="../shallow")
    toy.write({"benchmarks/typo.py": "def time_it(:"})
    assert "neither commit can import benchmarks.typo" in error("HEAD", "HEAD")
    toy.commit({"backend.py": "raise SystemExit('no compiler')"})
    assert all(text in error("HEAD") for text in ("no compiler", "failed to build"))
    toy.commit({"pyproject.toml": f'{PYPROJECT}[project]\nrequires-python = ">=4"'})
    assert "needs Python >=4" in error("HEAD")
    (toy.root / "asv.conf.json").write_text(json.dumps(toy.conf) + "\n}")
    assert "asv.conf.json: line 2" in error("HEAD")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process(tmp_path, env_dir, number):
    suite = f"""
        import pathlib, subprocess, time
        def time_waits():
            subprocess.Popen(["sleep", "100"], start_new_session=True)
            pathlib.Path("{tmp_path}/waiting").touch()
            time.sleep(100)
    """
    toy = two_commits(tmp_path, env_dir, suite)
    with toy.start("tachograph", "continuous", "HEAD", "--measure-all") as process:
        while not (tmp_path / "waiting").exists() and process.poll() is None:
            time.sleep(0.05)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert "interrupted" in process.communicate()[0]
    assert (process.returncode, len(descendants) >= 8) == (2, True)
    alive = psutil.wait_procs(descendants, timeout=2)[1]
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
