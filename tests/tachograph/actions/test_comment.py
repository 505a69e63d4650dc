"""The comment's Action."""

import re
import subprocess
import sys

import pytest
from mock_github import ROOT
from reports import same, worse

MARKER = "<!-- tachograph -->"


def test_a_matrix_with_shards_and_a_rerun(github):
    legs = [(threads, i) for threads in (1, 2) for i in (1, 2)]

    def run(index, case, attempt=1):
        threads, i = legs[index]
        matrix = {"os": "a/b: *", "shard": i, "threads": threads}
        github.job(case, matrix=matrix, position=(index, 4), attempt=attempt, shard=f"{i}/2")

    for index, case in enumerate([worse(), same("suite.time_b"), same()]):
        run(index, case)
    text = github.comment()[1]
    assert text.startswith("## Failed: 1 regression")
    assert "| **worse** | `suite.time_a [gate (a/b: *, 1)]`" in text
    assert "gate (a/b: *, 2): 1 of 2 shards are missing" in text

    run(3, same("suite.time_b"), attempt=2)
    run(0, same(), attempt=10)
    text = github.comment([("gate", 1, "failure"), ("gate", 10, "success")])[1]
    assert text.startswith("## Passed")
    assert "4 same" in text


def test_jobs_that_look_alike_keep_their_reports(github):
    github.job(worse())
    github.job(same())
    assert "1 worse, 1 same" in github.comment()[1]


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        (
            {"jobs": [("@team", 2, "failure"), ("@team", 2, "success"), ("mac", 1, "skipped")]},
            ["`the job @team ended as: failure`", "mac ended as: skipped"],
        ),
        ({"jobs": None}, ["could not be listed"]),
        (
            {"conclusion": "cancelled", "download": "failure"},
            ["ended as: cancelled", "not all be downloaded"],
        ),
    ],
)
def test_a_passing_report_does_not_hide_a_failure(github, options, reasons):
    github.job(same())
    text = github.comment(**options)[1]
    assert text.startswith("## Incomplete")
    assert all(reason in text for reason in reasons)


def test_a_missing_report_is_named(github):
    assert re.match("## Incomplete.*\n\n.*no job left a report", github.comment()[1])
    github.job(same(), matrix={"os": "linux"}, position=(0, 3))
    github.job(same(), matrix={"os": "mac"}, position=(1, 3))
    github.job(None, matrix={"os": "mac"}, position=(1, 3), attempt=2)
    (next(github.artifacts.iterdir()) / "cut.json").write_text("{")
    text = github.comment()[1]
    assert text.startswith("## Incomplete")
    for reason in ("gate (mac) left no report", "1 of the 3 jobs", " cut.json is not from"):
        assert reason in text


def test_one_comment_is_kept_whoever_owns_the_token(github):
    viewer = "maintainer"
    others = [("stranger", MARKER), ("github-actions[bot]", MARKER), (viewer, f"> {MARKER}\r\nWhy?")]
    request, text = github.comment(viewer=viewer, comments=others)
    assert request == "POST repos/o/r/issues/7/comments"
    request, _ = github.comment(viewer=viewer, comments=[*others, (viewer, text), *others])
    assert request == "PATCH repos/o/r/issues/comments/3"


def test_a_later_run_for_the_commit_has_the_last_word(github):
    assert github.comment(runs=("9", "99")) is None


def test_the_jobs_that_can_write_need_only_the_light_install():
    code = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['asv', 'numpy', 'packaging', 'psutil']));"
        f"runpy.run_path({str(ROOT / '.github/scripts/summarize.py')!r});"
        "import tachograph.cli, tachograph.report.alerts"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
