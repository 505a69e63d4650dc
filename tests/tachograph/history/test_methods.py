import subprocess
from pathlib import Path

import pytest

from tachograph.asv_compat.pytest_suite import PytestSuite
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


PYTEST_FILES = {
    "conftest.py": "import pytest\npytest_plugins = ['tests.plugin']\n"
    "@pytest.fixture(name='size')\ndef make_size(): return 10\n@pytest.fixture\ndef unused(): return 1",
    "tests/plugin.py": "import pytest\n@pytest.fixture(autouse=True)\ndef timeout(): return 5",
    "tests/helpers.py": "def load(): return open('input.txt')",
    "tests/input.txt": "data",
    "tests/other/conftest.py": "def size(): return 7",
    "tests/speed/test_sort.py": "from tests.helpers import load\nclass TestSort:\n"
    "    def test_sort(self, benchmark, size): benchmark(load)\n    def test_other(self): return 2",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("conftest.py", "10", "20", True),
        ("tests/plugin.py", "5", "6", True),
        ("tests/helpers.py", "open", "print", True),
        ("tests/input.txt", "data", "more", True),
        ("tests/speed/test_sort.py", "benchmark(load)", "benchmark(load, 1)", True),
        ("tests/speed/test_sort.py", "return 2", "return 3", False),
        ("conftest.py", "return 1\n", "return 2\n", False),
        ("tests/other/conftest.py", "7", "8", False),
    ],
)
def test_a_tests_method_covers_its_fixtures_and_helpers(tmp_path, file, old, new, changes):
    for name, text in PYTEST_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    fields = {"name": "test_sort.TestSort.test_sort", "version": "1", "fixtures": ["size", "timeout"]}
    sort = [Benchmark("speed.test_sort", "time", None, fields)]
    arguments = tmp_path / "tests/speed", sort, PytestSuite((), (), Path("tests/speed"))
    before = methods(*arguments)
    (tmp_path / file).write_text(f"{PYTEST_FILES[file]}\n".replace(old, new))
    assert (methods(*arguments) != before) == changes
