"""`tachograph find` on a real repository. Its case is an exact value, so no test needs a quiet machine."""

import json

import pytest
from toy import Toy

from tachograph.asv_compat.project import open_project
from tachograph.find import edits, lines

SUITE = """
    from toy import left, right
    def track_cost(): return left.cost() * right.cost()
    def track_steady(): return 1
"""


def cost(name, value):
    return {f"src/toy/{name}.py": f"def cost(): return {value}"}


def find(toy, *arguments, status):
    path = toy.home / "found.json"
    output = toy.run("tachograph", "find", *arguments, "-E", "existing", "--json", path, status=status)
    return output, json.loads(path.read_text())["steps"]


def test_the_commits_that_edit_a_function(tmp_path):
    toy = Toy(tmp_path, tmp_path / "env")
    sources = [
        "def cost(): return 1",
        "def cost(): return 1 # Why",
        "def cost(): return 2",
        "def cost(): return 2\ndef other(): return 3",
    ]
    line = [toy.commit({}), *(toy.commit({"src/toy/left.py": source}) for source in sources)]
    with open_project(toy.root / "asv.conf.json") as project:
        assert lines.between(project, line[0], line[-1]) == line
        assert edits.editing(project, line, [("site/toy/left.py", "cost")]) == {line[1], line[3]}
        toy.git("switch", "--quiet", "--detach", line[2])
        aside = toy.commit({}, "Aside")
        assert lines.between(project, aside, line[-1]) == [aside, *line[2:]]


@pytest.mark.e2e
def test_merges_gains_and_commits_that_do_not_build(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    first = toy.commit({"benchmarks/suite.py": SUITE, **cost("left", 8), **cost("right", 1)})
    gain = toy.commit(cost("left", 4), "Halve the cost")
    broken = toy.commit({**cost("left", 3), "backend.py": "raise SystemExit(1)"})
    toy.git("revert", "--no-edit", broken)
    toy.git("switch", "--quiet", "--create", "topic", first)
    culprit = toy.commit(cost("right", 5), "Do [bold]more[/bold]")
    toy.git("merge", "--quiet", "--no-edit", gain)
    toy.git("switch", "--quiet", "main")
    toy.git("merge", "--quiet", "--no-edit", "--no-ff", "topic")
    merge = toy.git("rev-parse", "HEAD")

    output, steps = find(toy, f"{first}..main", status=1)

    assert [(s["name"], s["commit"], s["ratio"], s["note"]) for s in steps] == [
        ("suite.track_cost", gain, 0.5, ""),
        ("suite.track_cost", culprit, 5, f"merged by {merge[:8]}"),
    ]
    assert "Do [bold]more[/bold]" in output
    assert f"Passing over {broken[:8]}" in output
    assert "1 of 2 cases changed" in output

    output, steps = find(toy, first, "main", "-b", "steady", status=0)
    assert (steps, "do not differ" in output) == ([], True)
    assert "older end comes first" in toy.run("tachograph", "find", f"main..{first}", status=2)
