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
        "track_unseen": "its footprint is untouched, but a first look showed a difference",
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
