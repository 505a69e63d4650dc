"""pytest's benchmarks, in the gate and the history. The cases run on a clock of their own."""

import json
import os
import re

import pytest
from toy import Toy, verdicts

from tachograph.asv_compat.project import open_project
from tachograph.errors import TachographError

LIBRARY = """
def edited(): return {n}
def for_fixture(): return {n}
def for_conftest(): return {n}
def by_chance(): return {n}
def answer(): return {n} // 20
def untouched(): return 10  # {n}
"""
ROOT_CONFTEST = """
import random, sys, pathlib, pytest
sys.path.insert(0, str(pathlib.Path(__file__).parent / "src"))
import toy
@pytest.fixture(scope="session")
def from_root(): return toy.for_conftest()
@pytest.fixture
def rarely():
    return lambda: toy.by_chance() if random.random() > 2 else 10
"""
CLOCK = """
spent = [0.0]
def timer(): return spent[0]
def spend(seconds):
    spent[0] = spent[0] + seconds
    return seconds
"""
TESTS = """
import pathlib, pytest, toy
from tests.clock import spend, timer
pytestmark = pytest.mark.benchmark(timer=timer)

@pytest.fixture
def cost(tmp_path):
    (tmp_path / "fresh").mkdir()
    yield toy.for_fixture()

@pytest.fixture
def wrapped(benchmark): return benchmark

@pytest.mark.parametrize("n", [1, pytest.param(2, id="two"), pytest.param(3, marks=pytest.mark.skip("no"))])
def test_edited(benchmark, n):
    assert benchmark(lambda k: spend(k * toy.edited()), k=n) == n * toy.edited()
    assert benchmark.stats["mean"] > 0

def test_untouched(wrapped):
    assert pathlib.Path("tests/data.txt").read_text() == "relative to the root"
    wrapped(lambda: spend(toy.untouched()))

class TestFixtures:
    def test_own(self, benchmark, cost): benchmark(spend, cost)
    def test_root(self, benchmark, from_root): benchmark(spend, from_root)
    def test_rare(self, benchmark, rarely): benchmark(lambda: spend(rarely()))

def test_pedantic(benchmark):
    left = []
    def setup():
        left.append(spend(1000))
        return ([toy.edited()],), {}
    benchmark.pedantic(lambda costs: spend(costs.pop()), setup=setup, teardown=lambda _: left.pop(), rounds=5)
    assert not left

def test_once(benchmark):
    costs = [toy.edited()]
    assert benchmark.pedantic(lambda: spend(costs.pop())) == toy.edited()

def test_wrong_answer(benchmark):
    assert benchmark(lambda: spend(1) and toy.answer()) == 0

@pytest.mark.filterwarnings("ignore")
def test_never_timed(benchmark): pass
"""
CODSPEED = """
import pytest, toy
from tests.clock import spend, timer

@pytest.mark.benchmark(timer=timer)
def test_marked(monkeypatch): spend(toy.edited())

@pytest.mark.benchmark(timer=timer)
def test_codspeed(codspeed_benchmark): codspeed_benchmark(spend, toy.edited())

def test_ordinary(): raise SystemExit("no benchmark")
"""
FILES = {
    "pytest.ini": "[pytest]\naddopts = --strict-config --benchmark-skip -n 2 -m 'not benchmark'\n"
    "filterwarnings = error\nfaulthandler_timeout = 5",
    "conftest.py": ROOT_CONFTEST,
    "tests/clock.py": CLOCK,
    "tests/data.txt": "relative to the root",
    "tests/speed/test_speed.py": TESTS,
    "tests/speed/deeper/bench_codspeed.py": CODSPEED,
    "tests/speed/test_unrelated.py": "import not_installed",
    "tests/speed/test_bench_gpu.py": "import pytest\npytest.importorskip('not_installed')",
}
NOTHING_TO_INSTALL = {"requirements": []}


@pytest.mark.e2e
def test_the_gate_runs_them_as_they_are(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, benchmark_dir="tests/speed", pytest=NOTHING_TO_INSTALL)
    for n in (10, 20):
        toy.commit({**FILES, "src/toy/__init__.py": LIBRARY.format(n=n)})

    _, cases = toy.gate("HEAD", "-E", "existing", status=1)

    slower = ["edited 1", "edited two", "own", "root", "pedantic", "once", "marked", "codspeed"]
    others = {"untouched": "same", "rare": "same", "wrong_answer": "broken"}
    expected = dict.fromkeys(slower, "worse") | dict.fromkeys(["edited 3", "never_timed"], "skipped") | others
    assert verdicts(cases) == {f"test_{name}": verdict for name, verdict in expected.items()}
    assert [cases[f"test_{name}"]["ratio"] for name in slower] == pytest.approx([2] * len(slower))
    assert cases["test_own"]["name"] == "test_speed.TestFixtures.test_own"
    assert cases["test_untouched"]["unaffected"], cases["test_untouched"]["reason"]
    for name, function in (("own", "for_fixture"), ("root", "for_conftest"), ("rare", "rarely")):
        assert function in cases[f"test_{name}"]["reason"]
    assert "AssertionError" in cases["test_wrong_answer"]["note"]
    assert not toy.git("status", "--porcelain")


@pytest.mark.e2e
@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_tests_inside_the_package_measure_the_install(tmp_path, env_dir, mode):
    tests = f"""{CLOCK}
import pytest
from .. import edited
@pytest.mark.benchmark(timer=timer)
def test_edited(benchmark, cost): benchmark(spend, cost * edited())
"""
    options = {**NOTHING_TO_INSTALL, "args": [f"--import-mode={mode}"]}
    toy = Toy(tmp_path, env_dir, benchmark_dir="src/toy/tests", pytest=options)
    files = {
        "src/toy/conftest.py": "import pytest\n@pytest.fixture\ndef cost(): return 3",
        "src/toy/tests/__init__.py": "",
        "src/toy/tests/test_it.py": tests,
    }
    for n in (10, 20):
        toy.commit({**files, "src/toy/__init__.py": LIBRARY.format(n=n)})
    case = toy.gate("HEAD", "-E", "existing", "--quick", "--measure-all")[1]["test_edited"]
    assert (case["base"], case["head"]) == pytest.approx((30, 60))


@pytest.mark.e2e
def test_what_cannot_be_measured_does_not_pass(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, benchmark_dir="tests", pytest=NOTHING_TO_INSTALL)
    files = {
        "app.py": "def main(): pass",
        "tests/test_app.py": "import app\ndef test_app(benchmark): benchmark(app.main)",
        "tests/test_typo.py": "def test_it(benchmark:",
    }
    output, cases = toy.two_commits(files).gate("HEAD", "-E", "existing", "--quick", status=2)
    assert "app.py from the working tree" in cases["test_app"]["note"]
    assert "neither commit can import tests.test_typo: SyntaxError" in output


@pytest.mark.e2e
def test_a_history_is_stored_in_asvs_format(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir, benchmark_dir="tests/speed", pytest=NOTHING_TO_INSTALL)
    commits = [toy.commit({**FILES, "src/toy/__init__.py": LIBRARY.format(n=n)}) for n in (10, 20)]

    # The environment borrows this one's pytest.
    toy.run("tachograph", "run", "-b", "test_edited", ASV_PYTHONPATH=os.path.dirname(pytest.__path__[0]))

    for commit, cost in zip(commits, (10, 20), strict=True):
        assert toy.results(commit)["test_speed.test_edited"][:2] == pytest.approx([cost, 2 * cost])
    listed = json.loads((toy.root / "results/benchmarks.json").read_text())["test_speed.test_edited"]
    assert (listed["param_names"], listed["params"], listed["type"]) == (["n"], [["1", "two", "3"]], "time")
    assert re.search(r"2\.00 +\| test_speed.test_edited\(two\)", toy.run("asv", "compare", *commits))


@pytest.mark.parametrize("value", [True, {"arguments": []}, {"args": "-x"}, {"requirements": ["-r dev.txt"]}])
def test_a_wrong_configuration_is_named(tmp_path, value):
    toy = Toy(tmp_path, "env", pytest=value)
    with (
        pytest.raises(TachographError, match="`pytest` "),
        open_project(toy.root / "asv.conf.json") as project,
    ):
        project.check_suite()
