"""The gate measures what a change can affect, and screens the rest. The cases run on a clock of their own."""

import pytest
from toy import Toy, verdicts

pytestmark = pytest.mark.e2e

LIBRARY = """
SIZE = {n}
def edited(): return {n}
def cached(): return {n}
def lazy(): return {n}
def untouched(): return 10  # {n}
def unused(): return {n}
"""
SUITE = r"""
import sys, toy
now = 0.0
def timer(): return now
def spend(seconds):
    global now
    now += seconds
def time_edited(): spend(toy.edited())
def time_untouched(): spend(toy.untouched())
def track_constant(): return getattr(toy, "size".upper())
def track_untouched(): return toy.untouched()
def track_unseen():
    with open("{folder}/prefixes", "a+") as file:
        file.write(sys.prefix + "\n")
        file.seek(0)
        return 1 if file.readline().strip() == sys.prefix else 2
class Cached:
    def setup_cache(self): return toy.cached()
    def time_cached(self, cache): spend(cache)
class Lazy:
    def setup(self): self.calls = getattr(self, "calls", 0) + 1
    def time_later(self): spend(toy.lazy() if self.calls > 1 else 10)
"""


def test_only_affected_cases_get_the_full_comparison(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    suite = SUITE.format(folder=tmp_path)
    for n in (100, 110):  # too little for the screen
        toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": LIBRARY.format(n=n)})
    output, cases = toy.gate("HEAD", "--markdown", tmp_path / "comment.md", status=1)
    assert {name: case["reason"] for name, case in cases.items() if case["verdict"] == "worse"} == {
        "time_edited": "runs `edited`, changed in toy/__init__.py",
        "time_cached": "runs `cached`, changed in toy/__init__.py",
        "time_later": "runs `lazy`, changed in toy/__init__.py",
        "track_constant": "reads `SIZE`, changed in toy/__init__.py",
        "track_unseen": "its footprint is untouched, but a brief run showed a difference",
    }
    for name in ("time_untouched", "track_untouched"):
        assert [cases[name][key] for key in ("verdict", "unaffected", "pairs", "ratio")] == [
            "same",
            True,
            1,
            1,
        ]
    for text in (output, (tmp_path / "comment.md").read_text()):
        assert "affected: runs `edited`, changed in toy/__init__.py" in text
        assert "unused (toy/__init__.py)" in text
        assert "edited (toy/__init__.py)" not in text

    _, cases = toy.gate("HEAD", "-b", "untouched", "--measure-all")
    assert set(verdicts(cases).values()) == {"same"}
    assert all(case["pairs"] >= 3 and not case["unaffected"] for case in cases.values())


COUNTED = """
import os, sys, time, toy
time.sleep({sleep})
def log(event):
    with open("{folder}/log", "a") as file:
        file.write(event + "\\n")
def is_traced(): return bool(sys.gettrace() or hasattr(sys, "monitoring") and sys.monitoring.get_tool(4))
assert os.environ["ASV_" + "COMMIT".upper()] and os.path.isdir(os.environ["ASV_" + "build_dir".upper()])
log("traced import" if is_traced() else "import")
def track_value(): return toy.other() if os.environ.get("OTHER") else 1
"""


def test_footprints_are_kept_until_a_variable_changes(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    suite = COUNTED.format(folder=tmp_path, sleep=0)
    for n in (100, 110, 120):
        toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": f"def other(): return {n}"})
    for commit, run in (("HEAD~1", "1"), ("HEAD", "2")):
        assert toy.gate(commit, GITHUB_RUN_ID=run)[1]["track_value"]["unaffected"]
    assert (tmp_path / "log").read_text().count("traced") == 1
    case = toy.gate("HEAD", OTHER="1", status=1)[1]["track_value"]
    assert case["reason"] == "runs `other`, changed in toy/__init__.py"


def test_a_slow_module_is_imported_once_for_each_side_and_once_to_trace(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir).two_commits(COUNTED.format(folder=tmp_path, sleep=5.1))
    assert toy.gate("HEAD")[1]["track_value"]["unaffected"]
    assert sorted((tmp_path / "log").read_text().splitlines()) == ["import", "import", "traced import"]


def test_cases_traced_by_either_thread_have_their_own_footprints(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    suite = "import time, toy\n" + "".join(
        f"def track_{i}():\n    time.sleep(0.6)\n    return toy.f{i}() * 0\n" for i in range(4)
    )
    for n in (1, 2):
        library = "".join(f"def f{i}(): return {n if i in (0, 3) else 0}\n" for i in range(4))
        toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": library})
    cases = toy.gate("HEAD", "--quick")[1]
    assert [cases[f"track_{i}"]["reason"][:9] for i in range(4)] == ["runs `f0`", "", "", "runs `f3`"]
    assert [cases[f"track_{i}"]["unaffected"] for i in range(4)] == [False, True, True, False]
