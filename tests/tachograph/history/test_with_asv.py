"""Real asv, with and without the plugin, on temporary repositories."""

import json
import math
import re
import signal
import sysconfig
import time

import pytest
from stored import write_results
from toy import Toy

pytestmark = pytest.mark.e2e

PLUGIN = {
    "plugins": [".tachograph.plugin"],
    "build_command": ["python -m pip wheel --no-deps --no-build-isolation -w {build_cache_dir} {build_dir}"],
}
VALUE = {"benchmarks/suite.py": "import toy\ndef track_value(): return toy.VALUE"}
MEMORY = """
class Memory:
    def setup(self):
        self.held = b"x" * 100_000_000
    def peakmem_body(self):
        size = 10_000_000
        b"y" * size
"""


def value(number):
    return {"src/toy/__init__.py": f"VALUE = {number}"}


def test_stock_commands_measure_each_commits_code_with_our_probes(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, **PLUGIN)
    # Each commit installs a `tachograph` that cannot be used, so the probes must be the driver's.
    poisoned = {"src/tachograph/__init__.py": "raise SystemExit('the commit supplied the probes')"}
    suite = {**VALUE, "benchmarks/memory.py": MEMORY, "html/README.md": "kept"}
    commits = [toy.commit({**poisoned, **suite, **value(n)}) for n in (1, 1, 5)]

    toy.run("asv", "run", "main")

    assert [toy.results(c)["suite.track_value"] for c in commits] == [[1], [1], [5]]
    assert toy.results(commits[0])["memory.Memory.peakmem_body"] == [pytest.approx(10e6, abs=2e6)]
    record = json.loads(next(toy.root.glob(f"results/*/{commits[0][:8]}-*.runs.jsonl")).read_text())
    assert (record["packages"]["toy"], len(record["load"])) == ("1.0", 3)
    assert {"cpu", "caches", "frequency_mhz"} <= set(record)

    assert "Error" not in toy.run("asv", "publish")
    index = json.loads((toy.root / "html/index.json").read_text())
    assert sorted(index["revision_to_hash"].values()) == sorted(commits)
    assert all(
        (toy.root / "html" / name).exists() for name in ("asv.html", "regressions.xml", "tachograph/app.js")
    )
    assert (toy.root / "html/README.md").read_text() == "kept"

    assert re.search(r"\+ +\| 1 +\| 5 ", toy.run("asv", "compare", commits[1], commits[2]))
    assert "PERFORMANCE DECREASED" in toy.run("asv", "continuous", "-b", "value", "HEAD", status=1)
    found = toy.run("asv", "find", f"{commits[0]}..main", "track_value")
    assert f"Greatest regression found: {commits[2][:8]}" in found


def test_a_commit_that_changes_only_a_numba_callee(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, **PLUGIN)
    toy.write(
        {
            "benchmarks/suite.py": "from toy.caller import f\ndef track_value(): return f()",
            "src/toy/caller.py": """
                import numba
                from .callee import g
                @numba.njit(cache=True)
                def f(): return g()
            """,
        }
    )
    callee = "import numba\n@numba.njit\ndef g(): return {}"
    commits = [toy.commit({"src/toy/callee.py": callee.format(n)}) for n in (1, 2)]
    toy.write({"benchmarks/__init__.py": f"import sys; sys.path.append({sysconfig.get_path('platlib')!r})"})
    toy.run("asv", "run", "main", NUMBA_CACHE_DIR=str(tmp_path / "numba"))
    assert [toy.results(c)["suite.track_value"] for c in commits] == [[1], [2]]


def test_the_working_tree_cannot_stand_in_for_the_commit(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, **PLUGIN)
    commit = toy.commit({**VALUE, **value(1)})
    toy.write({"benchmarks/__init__.py": f"import sys; sys.path.insert(0, {str(toy.root / 'src')!r})"})
    output = toy.run("asv", "run", "-e", status=2)
    assert "not from the commit installed" in output
    assert toy.results(commit) == {"suite.track_value": None}


def test_a_default_run_keeps_full_and_gpu_results(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, **PLUGIN)
    suite = """
        import os
        class Small:
            params = ["cpu", "gpu"]
            def setup(self, device):
                if device == "gpu" and "HAS_GPU" not in os.environ:
                    raise NotImplementedError
            def track_run(self, device):
                return int(os.environ["RUN"])
        class Large(Small):
            profile = "full"
    """
    commit = toy.commit({"benchmarks/suite.py": suite})

    toy.run("asv", "run", RUN="1")
    assert toy.results(commit).keys() == {"suite.Small.track_run"}
    assert math.isnan(toy.results(commit)["suite.Small.track_run"][1])
    toy.run("asv", "run", RUN="2", HAS_GPU="1", TACHOGRAPH_PROFILE="full")
    toy.run("asv", "run", RUN="3")

    assert toy.results(commit) == {"suite.Small.track_run": [3, 2], "suite.Large.track_run": [2, 2]}


def test_run_takes_the_newest_three_of_an_unmodified_project(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    commits = [toy.commit({**VALUE, "benchmarks/memory.py": MEMORY, **value(n)}) for n in range(4)]

    toy.run("tachograph", "run")

    assert toy.results(commits[0]) is None
    assert [toy.results(c)["suite.track_value"] for c in commits[1:]] == [[1], [2], [3]]
    assert toy.results(commits[3])["memory.Memory.peakmem_body"] == [pytest.approx(10e6, abs=2e6)]
    assert (toy.root / "html/index.html").exists()
    assert toy.run("tachograph", "run").count("Measuring") == 1
    assert toy.results(commits[0])["suite.track_value"] == [0]
    assert "Commits with results: 4" in toy.run("tachograph", "steps")


def test_an_interrupted_run_keeps_what_it_finished(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    waiting = tmp_path / "waiting"
    suite = f"""
        import pathlib, time, toy
        def track_value():
            if toy.VALUE == 0 and not pathlib.Path("{waiting}").exists():
                pathlib.Path("{waiting}").touch()
                time.sleep(50)
            return toy.VALUE
    """
    old, new = (toy.commit({"benchmarks/suite.py": suite, **value(n)}) for n in range(2))
    with toy.start("tachograph", "run") as process:
        while not waiting.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "tachograph: interrupted" in process.communicate()[0]
    assert (process.returncode, toy.results(old), toy.results(new)) == (2, None, {"suite.track_value": [1]})

    toy.run("tachograph", "run")
    assert toy.results(old) == {"suite.track_value": [0]}

    (toy.root / "results/benchmarks.json").write_text("{")
    assert "benchmarks.json" in toy.run("tachograph", "publish", status=2)
    assert (toy.root / "html/index.html").exists()


def test_a_broken_build_costs_only_its_commit(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    good = toy.commit({**VALUE, **value(1)})
    bad = toy.commit({"backend.py": "raise SystemExit('no compiler')"})
    assert f"{bad[:8]} does not build" in toy.run("tachograph", "run", status=2)
    assert (toy.results(good), toy.results(bad)) == ({"suite.track_value": [1]}, {"suite.track_value": None})


@pytest.mark.parametrize(
    ("conf", "arguments", "message"),
    [
        ({}, ["run", "nope..main"], "unknown commit 'nope'"),
        ({}, ["publish"], "run `tachograph run` first"),
        ({"environment_type": "hatch"}, ["run"], "-E virtualenv:3."),
    ],
)
def test_errors_say_what_to_do(tmp_path, env_dir, conf, arguments, message):
    toy = Toy(tmp_path, env_dir, **conf)
    toy.commit(VALUE)
    assert message in toy.run("tachograph", *arguments, status=2)


def steps(toy):
    toy.run("tachograph", "steps", "--json", toy.home / "steps.json")
    return json.loads((toy.home / "steps.json").read_text())["steps"]


def test_a_history_of_stock_asv_continues_in_pairs_on_a_slower_runner(tmp_path, env_dir):
    """Its wheel has another name than `project`, and pip would leave the installed version in place."""
    install = ["in-dir={env_dir} python -m pip install {wheel_file}"]
    toy = Toy(tmp_path, env_dir, build_command=PLUGIN["build_command"], install_command=install)
    suite = """
        import os, toy
        from importlib.metadata import version
        now = 0
        def timer(): return now
        class Work:
            rounds, warmup_time, repeat, number, version = 1, 0, 2, 1, "1"
            params = list({"x" * n for n in range(1, 4)})
            def time_work(self, text):
                global now
                now += toy.VALUE * len(text) * int(os.environ["SLOWNESS"])
        class Rate:
            higher_is_better = True
            def track_rate(self): return 100 / toy.VALUE
        def track_pair(): return 1, 2
    """
    first = toy.commit({"benchmarks/suite.py": suite, "benchmarks/memory.py": MEMORY, **value(2)})
    toy.git("tag", "v1")
    toy.run("asv", "machine", "--yes")
    toy.run("asv", "run", "-b", r"time_work\('x'\)|peakmem", SLOWNESS="1", PYTHONHASHSEED="1")
    stock = toy.results(first)
    toy.write({"asv.conf.json": json.dumps({**toy.conf, "project": "other"})})
    second, third = (toy.commit({"src/toy/__init__.py": f"VALUE = {n}"}) for n in ("1 + 1", 3))

    output = toy.run("tachograph", "run", "NEW", status=2, SLOWNESS="5", PYTHONHASHSEED="2")

    assert "it returned (1, 2), which is not a number" in output
    assert repr(toy.results(first)) == repr(stock)
    for commit, level in ((second, 2), (third, 3)):
        rows = json.loads(next(toy.root.glob(f"results/*/{commit[:8]}-*.json")).read_text())["results"]
        results, (labels,) = rows["suite.Work.time_work"][:2]
        # Only the case that asv measured has a level to continue.
        expected = {"'x'": level, "'xx'": 10 * level, "'xxx'": 15 * level}
        assert dict(zip(labels, results, strict=True)) == pytest.approx(expected)
    found = {(s["name"], s["commit"], s["worse"], round(s["ratio"], 2)) for s in steps(toy)}
    assert found == {("suite.Work.time_work", third, True, 1.5), ("suite.Rate.track_rate", third, True, 0.67)}
    for word in ("NEW", "TAGS", "EXISTING"):
        assert "Measuring" not in toy.run("tachograph", "run", word, "-b", "Work|Memory", SLOWNESS="5")

    assert "1.50" in toy.run("asv", "compare", second, third)
    assert "suite.Work.time_work" in toy.run("asv", "show", third, "--details")
    toy.run("asv", "publish", "--html-dir", tmp_path / "stock")
    (graph,) = (tmp_path / "stock/graphs").glob("arch*/**/suite.Work.time_work.json")
    assert [min(filter(None, values)) for _, values in json.loads(graph.read_text())] == pytest.approx(
        [2, 2, 3]
    )


def test_without_posix_publishing_works_and_measuring_is_refused(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    write_results(toy.root / "results", {"time_a": {"values": [1]}}, hashes=[toy.commit(VALUE)])
    program = """if True:
        import asv.util, psutil, os, signal, sys
        del os.getuid, os.killpg, signal.SIGKILL, signal.SIGSTOP
        if "run" in sys.argv:  # asv's publishing needs it here, and spawns on Windows
            del os.fork
        from tachograph.cli import main
        main()
    """
    assert "Published" in toy.run("python", "-c", program, "publish")
    assert toy.run("python", "-c", program, "run", status=2).endswith("on Windows, use WSL\n")
