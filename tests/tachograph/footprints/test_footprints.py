"""The reference is the case itself: a change affects it if it then returns other values."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from footprint_ways import AFFECTING, HARMLESS, SUITE, files_of, two

from tachograph import inside
from tachograph.footprints.decision import Decider
from tachograph.footprints.footprint import Footprint
from tachograph.footprints.trees import Tree

# The tracer works in another way from Python 3.12 on.
PYTHON = os.environ.get("FOOTPRINT_PYTHON", sys.executable)


def install(folder, way, dependencies=({}, {})):
    sides = []
    for side in (0, 1):
        prefix = folder / f"build{side}"
        site = prefix / "lib/python/site-packages"
        site.mkdir(parents=True)
        for name, text in files_of(way, side).items():
            path = prefix / name if name.startswith("suite/") else site / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        sides.append(Tree(prefix, prefix / "suite", dependencies[side], folder))
    return sides


def run(tree, python=(PYTHON, "-S")):
    """The case's values, and its footprint."""
    folders = json.dumps(tree.folders_to_trace())
    command = [*python, "-I", Path(__file__).with_name("traced.py"), inside.__path__[0], folders]
    values, footprint = json.loads(subprocess.check_output(command))
    return values, Footprint.from_json(footprint)


def trace(tree):
    return run(tree)[1]


def why(base, head):
    return Decider(base, head).why_affected(trace(base))


def compare(base, head):
    """Whether the values differ, and whether the case is affected by base's footprint and by head's."""
    (old, at_base), (new, at_head) = run(base), run(head)
    reasons = Decider(base, head).why_affected(at_base), Decider(head, base).why_affected(at_head)
    return old != new, *map(bool, reasons)


@pytest.mark.parametrize("name", AFFECTING)
def test_a_change_in_what_the_case_does_affects_it(tmp_path, name):
    assert compare(*install(tmp_path, AFFECTING[name])) == (True, True, True)


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_does_not(tmp_path, name):
    assert compare(*install(tmp_path, HARMLESS[name])) == (False, False, False)


def random_program(rng):
    """Three modules of names that are made from earlier ones. One number in them differs."""
    forms = [
        ("{name} = {value}", "{name}"),
        ("{name} = [{value}]", "{name}[0]"),
        ("def {name}(): return {value}", "{name}()"),
        ("def {name}(x={value}): return x", "{name}()"),
        ("{name} = lambda: {value}", "{name}()"),
        ("class {name}: x = {value}", "{name}.x"),
        ("class {name}:\n def f(s): return {value}", "{name}().f()"),
        ("{name} = {{}}\n{name}[0] = {value}", "{name}[0]"),
    ]
    way, uses, edited = {}, [], rng.randrange(9)
    for module, header in (
        ("last", ""),
        ("other", "from .last import *"),
        ("__init__", "from .other import *"),
    ):
        lines = [header]
        for _ in range(3):
            value = "«1¦2»" if len(uses) == edited else rng.choice([*uses, "0"])
            definition, use = (text.format(name=f"n{len(uses)}", value=value) for text in rng.choice(forms))
            lines.append(definition)
            uses.append(use)
        way[f"lib/{module}.py"] = "\n".join(lines)
    way["lib/__init__.py"] += f"\ndef run(): return {rng.choice(uses)}, {rng.choice(uses)}"
    return way


def test_random_programs_that_differ_are_affected(tmp_path):
    outcomes = set()
    for seed in range(int(os.environ.get("FOOTPRINT_PROGRAMS", 20))):
        outcome = compare(*install(tmp_path / str(seed), random_program(random.Random(seed))))
        assert all(outcome) or not outcome[0], seed
        outcomes.add(outcome)
    assert {(True, True, True), (False, False, False)} <= outcomes


def test_reasons_and_uncovered_functions(tmp_path):
    other = "class Graph:\n def add(s): return «1¦2»\n def remove(s): return «1¦2»"
    way = two("from .other import Graph\ndef run(): return Graph().add()", other, test_it="def f(): «1¦a»")
    base, head = install(tmp_path, way)
    footprint, decider = trace(base), Decider(base, head)
    assert decider.why_affected(footprint) == "runs `Graph.add`, changed in lib/other.py"
    assert decider.uncovered([footprint]) == [("lib/other.py", "Graph.remove")]
    assert Footprint.from_json(json.loads(json.dumps(footprint.to_json()))) == footprint


def test_another_version_of_a_dependency_affects_all(tmp_path):
    other = install(tmp_path, HARMLESS["nothing"], ({"dep": "1"}, {"dep": "2"}))
    assert why(*other) == "may use dep, whose version changed"


def test_a_file_that_cannot_be_parsed_affects_those_that_import_it(tmp_path):
    base, head = install(tmp_path, "def run(): pass\n«¦def f(:»")
    assert why(base, head) == "imports lib/__init__.py, which changed"


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="compiles ELF libraries")
@pytest.mark.parametrize(("value", "is_affected"), [("«1¦2»", True), ("1 /* «a¦b\n» */", False)])
def test_a_library_counts_by_what_it_loads(tmp_path, value, is_affected):
    code = "import ctypes\ndef run(): return ctypes.CDLL(__path__[0] + '/f.so').f()"
    sides = install(
        tmp_path, {"lib/__init__.py": code, "../../../project/f.c": f"int f() {{return {value};}}"}
    )
    for tree in sides:
        library = tree.folders["site"] / "lib/f.so"
        subprocess.run(
            ["cc", "-g", "-shared", "-fPIC", "-o", library, tree.prefix / "project/f.c"], check=True
        )
    assert (run(sides[0])[0] != run(sides[1])[0]) == is_affected
    assert why(*sides) == ("loads lib/f.so, which changed" if is_affected else None)


def test_numba_with_a_warm_cache(tmp_path):
    kernel = "import numba\nfrom .other import f\n@numba.njit(cache=True)\ndef run(): return f()"
    callee = "from numba.extending import register_jitable\nN = 1\n@register_jitable\ndef f(): return N"
    base, _ = install(tmp_path, {**two(kernel, callee), "suite/bench.py": SUITE})
    assert run(base, python=[sys.executable])[0] == ["1", "1"]
    footprint = run(base, python=[sys.executable])[1]
    edits = {"N = 1": "N = 2", "return N": "return N + 1", "\nN": "\n# a comment\nN"}
    reasons = []
    for index, (old, new) in enumerate(edits.items()):
        _, head = install(tmp_path / str(index), two(kernel, callee.replace(old, new)))
        reasons.append(Decider(base, head).why_affected(footprint))
    assert list(map(bool, reasons)) == [True, True, False]


def test_a_statement_that_would_fail_affects_those_that_import_it(tmp_path):
    assert why(*install(tmp_path, "def run(): pass\n«¦def f(n=missing): pass»"))


@pytest.mark.parametrize("statement", ["from os import pth", "import json.tol", "import msvcrt"])
def test_a_new_standard_import_that_fails_affects_those_that_import_it(tmp_path, statement):
    assert why(*install(tmp_path, f"«¦{statement}»\ndef run(): pass"))


@pytest.mark.parametrize(
    ("before", "draw", "is_chance"),
    [
        ("np.random.seed(0)", "np.random.random()", True),
        ("R = np.random.default_rng(0)", "R.random()", True),
        ("", "np.random.seed(0) or np.random.random()", False),
        ("", "np.random.default_rng(0).random()", False),
    ],
)
def test_numpys_generators_are_chance_unless_each_call_seeds_them(tmp_path, before, draw, is_chance):
    way = f"import numpy as np\n{before}\ndef f(): return «1¦2»\ndef run():\n if ({draw}) < 0.01: return f()"
    base, head = install(tmp_path, way)
    assert bool(Decider(base, head).why_affected(run(base, [sys.executable])[1])) == is_chance
