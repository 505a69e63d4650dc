"""Which commit the gate's Action compares with."""

import json

import pytest
from reports import report
from toy import Toy


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A repository, and its commits by name. `merge` and `updated` join the same two, in opposite order."""
    toy = Toy(tmp_path_factory.mktemp("origin"), "env")
    commits = {"old": toy.commit({})}
    graph = {
        "newer": ["old"],
        "main": ["newer"],
        "first": ["old"],
        "second": ["first"],
        "merge": ["newer", "second"],
        "updated": ["second", "newer"],
        "merge-of-updated": ["main", "updated"],
        "queued": ["main"],
        "also-queued": ["queued"],
    }
    for name, parents in graph.items():
        options = [part for parent in parents for part in ("-p", commits[parent])]
        commits[name] = toy.git("commit-tree", *options, "-m", f"{name}\n\nparent of more", "HEAD^{tree}")
        toy.git("update-ref", f"refs/heads/{name}", commits[name])
    return toy, commits


def checkout(history, folder, name, *options):
    history[0].git(
        "clone", "--quiet", f"--branch={name}", *options, f"file://{history[0].root}", folder / "work"
    )
    return folder / "work"


def event_for(commits, kind, name):
    """For a pull request, `name` is its head, and the recorded base lags."""
    sha = commits.get(name, name)
    return {"repository": {"default_branch": "main"}} | {
        "pull": {"pull_request": {"head": {"sha": sha}, "base": {"sha": commits["old"], "ref": "main"}}},
        "queue": {"merge_group": {"base_sha": sha}},
        "push": {"before": sha},
        "schedule": {},
    }[kind]


@pytest.mark.parametrize(
    ("kind", "named", "head", "shallow", "base"),
    [
        ("pull", "second", "merge", False, "newer"),
        ("pull", "second", "merge", True, "newer"),
        ("pull", "second", "second", False, "old"),
        ("pull", "updated", "updated", False, "newer"),
        ("pull", "updated", "updated", True, "newer"),
        ("pull", "updated", "merge-of-updated", False, "main"),
        ("queue", "main", "also-queued", True, "main"),
        ("push", "old", "main", True, "old"),
        ("push", "0" * 40, "second", True, "old"),
        ("push", "second", "also-queued", False, "main"),
        ("schedule", "", "main", False, "newer"),
    ],
)
def test_the_base_leaves_out_other_peoples_work(github, history, kind, named, head, shallow, base):
    work, commits = checkout(history, github.home, head, *["--depth=1"] * shallow), history[1]
    assert github.call(work, event_for(commits, kind, named))["base"] == commits[base]


@pytest.mark.parametrize(("head", "depth", "status"), [("merge", 2, 0), ("merge", 1, 2), ("second", 1, 2)])
def test_a_shallow_clone_that_cannot_fetch(github, history, head, depth, status):
    work = checkout(history, github.home, head, f"--depth={depth}")
    history[0].git("-C", work, "remote", "set-url", "origin", github.home / "gone")
    github.store(report=json.loads(report().to_json()))
    assert github.compare(work, event_for(history[1], "pull", "second")) == status
    assert ("fetch-depth: 0" in github.log) == bool(status)


def test_a_checkout_without_the_pull_request_fails(github, history):
    work, event = checkout(history, github.home, "main"), event_for(history[1], "pull", "second")
    variables = {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_SHA": history[1]["main"]}
    assert github.compare(work, event, variables=variables) == 2
    assert "not the pull request" in github.log
