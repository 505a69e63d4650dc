import subprocess

import pytest

from tachograph.history.methods import methods
from tachograph.model import Benchmark

FILES = {
    "__init__.py": "",
    "common.py": "SIZE = 10\nOTHER = 1\ndef make(): return [0] * SIZE\nclass Base:\n    number = 5",
    "unrelated.py": "SIZE = 3\ndef time_far(): pass",
    "input.txt": "data",
    "suite.py": '''
import os
from .common import Base, make
os.environ["THREADS"] = "1"
N = 1000
M = 7
def setup(): open("data/input.txt")
class Sort(Base):
    timeout = 10
    def time_sort(self):
        """Sorts."""
        sorted(make() * N)
    def time_other(self): return M
''',
}


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("suite.py", "N = 1000", "N = 2000", True),
        ("suite.py", '= "1"', '= "2"', True),
        ("suite.py", "timeout = 10", "version = 2", True),
        ("suite.py", "open(", "print(", True),
        ("common.py", "SIZE = 10", "SIZE = 20", True),
        ("common.py", "number = 5", "number = 1", True),
        ("input.txt", "data", "more data", True),
        ("suite.py", '"""Sorts."""', "# a comment", False),
        ("suite.py", "M = 7", "M = 8", False),
        ("suite.py", "return M", "return M\n    def time_new(self): pass", False),
        ("suite.py", "Base, make", "Base, OTHER, make", False),
        ("suite.py", "timeout = 10", "timeout = 99", False),
        ("common.py", "OTHER = 1", "OTHER = 2", False),
        ("unrelated.py", "SIZE = 3", "SIZE = 4", False),
    ],
)
def test_a_method_covers_what_the_benchmark_can_reach(tmp_path, file, old, new, changes):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    sort = [Benchmark("benchmarks.suite", "time", None, {"name": "suite.Sort.time_sort", "version": "1"})]
    before = methods(tmp_path, sort)
    (tmp_path / file).write_text(FILES[file].replace(old, new))
    assert (methods(tmp_path, sort) != before) == changes
