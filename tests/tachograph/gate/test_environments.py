"""Two environments, in the gate and in the history."""

import json
import types

import pytest
from toy import Toy, write_wheel

from tachograph.asv_compat import environments
from tachograph.gate.matrices import pair_up

SUITE = """
    import os, dep
    def track_cost(): return dep.COST
    def track_variable(): return int(os.environ["LEVEL"])
    def time_answer(): return {"cost": [1.0, dep.COST]}
    time_answer.gate_threshold = 1000
    def time_random(): return os.urandom(8)
    time_random.gate_threshold = 1000
"""


def paired(bases, heads, is_sided=False):
    def env(name):
        python, numpy = name.split()
        return types.SimpleNamespace(name=name, python=python, requirements={"numpy": numpy}, env_vars={})

    return [(a.name, b.name) for a, b in pair_up(list(map(env, bases)), list(map(env, heads)), is_sided)]


def test_an_environment_meets_the_one_that_it_replaces():
    assert paired(["3.11 1", "3.12 1"], ["3.12 2", "3.11 2"]) == [("3.12 1", "3.12 2"), ("3.11 1", "3.11 2")]
    assert paired(["3.11 1"], ["3.11 1", "3.11 2"]) == [("3.11 1", "3.11 1"), ("3.11 2", "3.11 2")]
    assert paired(["3.11 1", "3.12 1"], ["3.12 1"]) == [("3.12 1", "3.12 1")]
    assert paired(["3.11 1"], ["3.11 1", "3.11 2"], is_sided=True) == [("3.11 1", "3.11 2")]
    assert paired(["3.11 1", "3.12 1"], ["3.12 1"], is_sided=True) == [("3.11 1", "3.12 1")]


def test_a_side_takes_only_the_entries_that_its_commit_changes():
    def conf(matrix, python="3.11"):
        return types.SimpleNamespace(matrix=matrix, pythons=[python], include=[], exclude=[])

    base, head = (
        conf({"a": "1", "b": "1", "gone": []}),
        conf({"req": {"a": "2", "b": "1", "new": []}}, "3.12"),
    )
    working = conf({"a": "3", "b": "3", "new": []}, "3.13")
    assert environments.with_own_matrix(working, base, head) == conf(
        {"req": {"a": "1", "b": "3", "gone": []}}
    )
    assert environments.with_own_matrix(working, base, base).pythons == ["3.13"]


def test_a_pin_is_met_however_it_is_spelt():
    pins = ["NumPy=2.0", "torch=2.1.0", "scipy=1.1", "newest="]
    assert environments.unmet(pins, {"numpy": "2.0.0", "torch": "2.1.0+cpu", "scipy": "1.13.0"}) == {
        "scipy": "1.1"
    }


@pytest.mark.e2e
def test_a_bumped_pin(tmp_path, env_dir):
    for version in (1, 2):
        write_wheel(tmp_path / "wheels", "dep", version, {"dep.py": f"COST = {version}.0"})
    links = {"PIP_FIND_LINKS": str(tmp_path / "wheels")}
    toy = Toy(tmp_path, env_dir, matrix={"req": {"dep": "1"}, "env_nobuild": {"LEVEL": "1"}})
    first = toy.commit({"benchmarks/suite.py": SUITE})
    toy.run("tachograph", "run", "-b", "cost", **links)
    bumped = {"req": {"dep": "2"}, "env_nobuild": {"LEVEL": "3"}}
    toy.commit({"asv.conf.json": json.dumps({**toy.conf, "matrix": bumped})})

    output, cases = toy.gate("HEAD", "--compare-values", status=1, **links)
    assert (cases["track_cost"]["ratio"], cases["track_variable"]["ratio"]) == (2, 3)
    assert "The environments differ: LEVEL 1 → 3, dep 1 → 2." in output
    assert "The returned value['cost'][1] is 1.0 at base and 2.0 at head" in output
    assert [
        (cases[name]["returned"], cases[name]["regression"]) for name in ("time_answer", "time_random")
    ] == [
        ("differs", True),
        ("unknown", False),
    ]

    output, cases = toy.gate("HEAD", "HEAD", "--head-pin", "dep=1", "-b", "cost", **links)
    assert (cases["track_cost"]["ratio"], "Passed" in output) == (0.5, True)

    output = toy.run("tachograph", "run", "HEAD", "-b", "cost", **links)
    assert "New in this run: 1 regression" in output.splitlines()[-1]
    toy.run("tachograph", "steps", "--check", "--json", tmp_path / "steps.json", status=1)
    found = json.loads((tmp_path / "steps.json").read_text())
    assert [(c["dependencies"], c["commit"], c["ratio"]) for c in found["dependencies"]] == [
        ("dep 1 → 2", first, 2)
    ]
    assert found["steps"] == []
