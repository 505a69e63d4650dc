"""What the gate's Action gives to tachograph, and what it keeps in the cache."""

import runpy

import pytest
from mock_github import ROOT
from toy import Toy


def test_the_current_description_is_read_and_the_token_kept_from_the_benchmarks(github):
    event = {"pull_request": {"number": 7, "body": "stale"}}
    assert github.call(github.home, event, base="v1")["description"] == "stale"
    assert "::warning::The current description could not be read" in github.log

    github.store(pull={"body": "Accept-Regression: a"})
    queued = {"merge_group": {"head_ref": "refs/heads/gh-readonly-queue/pr-1-a/pr-7-abc123"}}
    expected = {"base": "v1", "description": "Accept-Regression: a\n", "token": None}
    assert [github.call(github.home, each, base="v1") for each in (event, queued)] == [expected] * 2

    github.store(pull={"body": None})
    assert github.call(github.home, event, base="v1")["description"] == "\n"


@pytest.mark.parametrize(
    ("matrix", "shard", "name"),
    [
        ({"part": "1/2", "threads": 1}, "1/2", "gate (1)"),
        ({"part": 2, "python": "3.12"}, "2/2", "gate (3.12)"),
        ({"threads": 1}, "1/1", "gate (1)"),
        ({}, "1/2", "gate"),
    ],
)
def test_a_jobs_name_leaves_out_its_shard(matrix, shard, name):
    assert runpy.run_path(ROOT / ".github/scripts/register.py")["job_name"]("gate", matrix, shard) == name


@pytest.mark.parametrize(
    ("event", "ref", "is_the_events_commit", "saves"),
    [
        ("pull_request", "refs/pull/7/merge", False, True),
        ("push", "refs/heads/main", True, True),
        ("pull_request", "refs/heads/main", True, False),  # as when a merged one is closed
        ("pull_request_target", "refs/heads/main", True, False),
        ("issue_comment", "refs/heads/main", False, False),
        ("workflow_dispatch", "refs/heads/main", False, False),
    ],
)
def test_only_a_branchs_own_code_saves_to_its_cache(github, event, ref, is_the_events_commit, saves):
    toy = Toy(github.home, "env")
    commits = [toy.commit({}) for _ in range(2)]
    github.variables = {
        "GITHUB_EVENT_NAME": event,
        "GITHUB_REF": ref,
        "GITHUB_SHA": commits[is_the_events_commit],
    }
    github.call(toy.root, {}, base="main", cache="true")
    assert [key.split("-")[1] for _, key in github.caches] == ["tools", "gate"] * saves


def test_a_cache_serves_until_the_environment_changes(github):
    toy = Toy(github.home, "env")
    toy.commit({})

    def restored(**inputs):
        github.restored = []
        github.call(toy.root, {}, base="main", cache="true", **inputs)
        return [key.split("-")[1] for _, key in github.restored]

    assert [restored(), restored(arguments="--threshold=5")] == [[], ["tools", "gate"]]
    assert [restored(arguments=f"-E\nuv:{python}") for python in ("3.12", "3.13")] == [["tools"]] * 2
    toy.commit({"asv.conf.json": "{}"})
    assert (restored(), github.installs) == (["tools"], 1)
