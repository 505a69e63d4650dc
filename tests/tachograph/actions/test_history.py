"""Storing a history's results on their branch."""

import io
import tarfile

import pytest
from mock_github import ROOT
from toy import Toy

BRANCH = "benchmark-results"


@pytest.fixture
def origin(github):
    toy = Toy(github.home, "env")
    toy.commit({})
    (github.home / "o").mkdir()
    (github.home / "o/r").symlink_to(toy.root)
    return toy


def publish(github, files, parent=""):
    """Run the publish Action on what a measuring job might have packed."""
    (github.artifacts / "benchmark-history").mkdir(exist_ok=True)
    with tarfile.open(github.artifacts / "benchmark-history/history.tar", "w") as archive:
        for name, text in {"parent": parent, **files}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return github.run(ROOT / ".github/actions/publish", github.home, {}, {})


def test_results_are_only_added_to_what_they_continue(github, origin):
    first = {"results/m/a.jsonl": "1", "results/.gitignore": "*", "README.md": "elsewhere"}
    assert publish(github, first) == 0, github.log
    parent = origin.git("rev-parse", BRANCH)
    second = {"results/m/b.jsonl": "2", "html/index.html": "site"}
    assert [publish(github, second, parent) for _attempt in range(2)] == [0, 0], github.log

    stale = {"results/m/b.jsonl": "older", "html/index.html": "older"}
    assert publish(github, stale, parent) == 2
    assert "Re-run all jobs" in github.log
    stored = origin.git("ls-tree", "-r", "--name-only", BRANCH).split()
    assert stored == ["results/.gitignore", "results/m/a.jsonl", "results/m/b.jsonl"]
    assert (
        origin.git("rev-list", "--count", BRANCH) == origin.git("show", f"{BRANCH}:results/m/b.jsonl") == "2"
    )
    assert (github.home / "pages/index.html").read_text() == "site"


@pytest.mark.parametrize(
    ("event", "options", "cause"),
    [("push", ["--depth=1"], "fetch-depth: 0"), ("pull_request", [], "use the gate")],
)
def test_a_history_needs_a_branchs_whole_clone(github, origin, event, options, cause):
    origin.commit({})
    origin.git("clone", "--quiet", *options, f"file://{origin.root}", github.home / "work")
    action = ROOT / ".github/actions/history"
    assert github.run(action, github.home / "work", {}, {}, GITHUB_EVENT_NAME=event) == 2
    assert cause in github.log
    assert not list(github.artifacts.iterdir())
