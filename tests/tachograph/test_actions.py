"""The Actions' own steps, run with stand-ins for GitHub's runner, artifact store and `gh`."""

import glob
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from toy import BIN, Toy
from typer.testing import CliRunner

from tachograph.cli import app
from tachograph.errors import TachographError
from tachograph.gate.merging import merge, read
from tachograph.gate.report import Finding, Report

ROOT = Path(__file__).parents[2]
MARKER = "<!-- tachograph -->"


def worse(name="suite.time_a"):
    return Finding(name, [], "worse", 1.1, 1.05, 1.15, 1e-3, 1.1e-3, "seconds", regression=True)


def same(name="suite.time_a"):
    return Finding(name, [], "same", 1.0, 0.99, 1.01, 1e-3, 1e-3, "seconds")


def report(*cases, **fields):
    return Report("a" * 40, "b" * 40, list(cases), **fields)


def test_merging_needs_every_shard_once():
    first, second = report(same(), shard=(1, 2)), report(worse("suite.time_b"), shard=(2, 2))
    assert (merge([first, second]).exit_status, merge([first]).exit_status) == (1, 2)
    with pytest.raises(TachographError, match="twice"):
        merge([first, first])
    with pytest.raises(TachographError, match="not shards of one"):
        merge([first, Report("c", "d", [], shard=(2, 2))])


def test_merging_tells_jobs_apart_and_counts_the_shards_of_each():
    halves = report(same(), job="linux", shard=(1, 2)), report(same(), job="mac", shard=(2, 2))
    assert merge(halves).errors == [
        "linux: 1 of 2 shards are missing, starting with 2/2",
        "mac: 1 of 2 shards are missing, starting with 1/2",
    ]
    merged = merge([report(same(), job="linux"), Report("c", "d", [worse()], job="mac")])
    assert [case.environment for case in merged.cases] == [
        "linux: bbbbbbbb against aaaaaaaa",
        "mac: d against c",
    ]
    assert (merged.exit_status, merged.errors) == (1, [])


def test_jobs_without_names_are_merged_by_counting_shards():
    shards = [report(same(f"time_{job}{i}"), shard=(i, 2)) for job in "ab" for i in (1, 2)]
    assert merge(shards).exit_status == 0
    assert merge(shards[:3]).errors == ["1 of 4 shards are missing, starting with 2/2"]


def test_merge_opens_a_report_with_no_job_and_takes_an_error(tmp_path):
    path, fields = tmp_path / "report.json", json.loads(report(same()).to_json())
    del fields["job"]
    path.write_text(json.dumps(fields))
    assert CliRunner().invoke(app, ["merge", str(path)]).exit_code == 0
    result = CliRunner().invoke(app, ["merge", str(path), "--error=a job was lost"])
    assert (result.exit_code, "a job was lost" in result.output) == (2, True)
    path.write_text(json.dumps(fields | {"shard": [3, 2]}))
    with pytest.raises(TachographError, match="shard"):
        read(path)


FAKE_GH = r"""
if [[ $* == *--method* ]]; then
  echo "$4 $5" > "$HOME/request"
  exec cp "${7#body=@}" "$HOME/comment"
fi
case $* in
  *graphql*) cat "$HOME/viewer.json" ;;
  */pulls/7\ --jq*) jq -r "$4" "$HOME/pull.json" ;;
  */pulls\?*) cat "$HOME/pulls.json" ;;
  */runs/1/jobs\?filter=all*) cat "$HOME/jobs.json" ;;
  */workflows/2/runs\?*) cat "$HOME/runs.json" ;;
  */issues/7/comments) cat "$HOME/comments.json" ;;
  *) exit 1 ;;
esac
"""
FAKE_TACHOGRAPH = """
import json, os, pathlib, sys
home, arguments = pathlib.Path.home(), sys.argv[1:]
def option(name): return arguments[arguments.index(name) + 1]
description = pathlib.Path(option("--accept-from")).read_text()
call = {"base": arguments[1], "description": description, "token": os.environ.get("GH_TOKEN")}
(home / "call.json").write_text(json.dumps(call))
report = json.loads((home / "report.json").read_text()) or sys.exit(2)
report["shard"] = [int(part) for part in option("--shard").split("/")]
report["job"] = next(a for a in arguments if a.startswith("--job=")).removeprefix("--job=")
pathlib.Path(option("--json")).write_text(json.dumps(report))
"""


class GitHub:
    """One workflow run."""

    def __init__(self, home):
        self.home, self.artifacts, self.log = home, home / "artifacts", ""
        self.artifacts.mkdir()
        (home / "bin").mkdir()
        self.program("gh", f"#!/usr/bin/env bash{FAKE_GH}")
        self.program("tachograph", f"#!{sys.executable} -S{FAKE_TACHOGRAPH}")

    def program(self, name, text):
        (self.home / "bin" / name).write_text(text)
        (self.home / "bin" / name).chmod(0o755)

    def store(self, **values):
        for name, value in values.items():
            (self.home / f"{name}.json").write_text(json.dumps(value))

    def run(self, action, cwd, inputs, context, **variables):
        """Run a composite action, except for its installation. Returns the first failing status, or 0."""
        definition = yaml.safe_load((action / "action.yml").read_text())
        temp = Path(tempfile.mkdtemp(dir=self.home))
        context = {"github.token": "secret", "runner.temp": str(temp), **context}

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: context[match[1]], text)

        for name, declared in definition["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, expand(declared["default"]))
        variables = {
            "PATH": f"{self.home / 'bin'}:{BIN}:{os.environ['PATH']}",
            "HOME": self.home,
            "RUNNER_TEMP": temp,
            "GITHUB_ACTION_PATH": action,
            "GITHUB_EVENT_PATH": self.home / "event.json",
            "GITHUB_OUTPUT": temp / "output",
            "GITHUB_STEP_SUMMARY": self.home / "summary",
            "GITHUB_REPOSITORY": "o/r",
            **variables,
        }
        status = 0
        for step in definition["runs"]["steps"]:
            if step.get("name") == "Install tachograph" or (status and "if" not in step):
                continue
            if "upload-artifact" in step.get("uses", ""):
                folder = self.artifacts / expand(step["with"]["name"])
                folder.mkdir()  # as on GitHub, a name can be used once
                for path in glob.glob(expand(step["with"]["path"])):
                    shutil.copy(path, folder)
            elif "download-artifact" in step.get("uses", ""):
                for folder in self.artifacts.glob(step["with"]["pattern"]):
                    shutil.copytree(folder, Path(expand(step["with"]["path"]), folder.name))
            else:
                (temp / "output").write_text("")
                env = {**variables, **{name: expand(text) for name, text in step["env"].items()}}
                done = subprocess.run(
                    ["bash", "-ec", step["run"]], cwd=cwd, env=env, capture_output=True, text=True
                )
                status, self.log = status or done.returncode, self.log + done.stdout + done.stderr
                for name, value in re.findall(r"(\w+)=(.*)", (temp / "output").read_text()):
                    context[f"steps.{step['id']}.outputs.{name}"] = value
        return status

    def compare(self, cwd, event, matrix=None, position=(0, 1), attempt=1, variables=(), **inputs):
        self.store(event=event)
        strategy = dict(zip(("job-index", "job-total"), position, strict=True))
        context = {"toJSON(matrix)": json.dumps(matrix), "toJSON(strategy)": json.dumps(strategy)}
        job = {
            "GITHUB_JOB": "gate",
            "GITHUB_RUN_ATTEMPT": str(attempt),
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
        }
        return self.run(ROOT, cwd, inputs, context, **dict(variables), **job)

    def call(self, cwd, event, **inputs):
        """What the Action gave to tachograph."""
        self.store(report=json.loads(report(same()).to_json()))
        assert self.compare(cwd, event, **inputs) == 0, self.log
        return json.loads((self.home / "call.json").read_text())

    def job(self, case, **options):
        """A job whose report has this case, or that leaves none."""
        self.store(report=case and json.loads(report(case).to_json()))
        assert self.compare(self.home, {}, base="main", **options) == (0 if case else 2), self.log

    def comment(
        self,
        jobs=(),
        conclusion="success",
        download="success",
        viewer="github-actions[bot]",
        comments=(),
        runs=("9",),
    ):
        """The request made and the comment, or None. `jobs` are (name, attempt, conclusion)."""
        fork = {"full_name": "fork/r"}
        run = {"id": 1, "workflow_id": 2, "head_sha": "h", "head_repository": fork, "run_started_at": "9"}
        self.store(
            event={"workflow_run": run | {"conclusion": conclusion, "html_url": "log"}},
            runs={"workflow_runs": [run | {"run_started_at": started} for started in runs]},
            jobs=jobs
            if jobs is None
            else {"jobs": [{"name": n, "run_attempt": a, "conclusion": c} for n, a, c in jobs]},
            viewer={"data": {"viewer": {"login": viewer}}},
            pulls=[{"number": n, "head": {"sha": sha, "repo": fork}} for n, sha in ((6, "x"), (7, "h"))],
            comments=[
                {"id": i, "user": {"login": who}, "body": text} for i, (who, text) in enumerate(comments)
            ],
        )
        context = {"steps.download.outcome": download}
        assert self.run(ROOT / ".github/actions/comment", self.home, {}, context) == 0, self.log
        if not (self.home / "request").exists():
            return None
        return (self.home / "request").read_text().strip(), (self.home / "comment").read_text()


@pytest.fixture
def github(tmp_path):
    return GitHub(tmp_path)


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


@pytest.mark.e2e
def test_from_a_pull_request_to_its_comment(github, env_dir):
    toy = Toy(github.home, env_dir)
    suite = "import toy\ndef track_value(n): return 1 + toy.HEAD\ntrack_value.params = list(range(6))"
    base, head = (
        toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": f"HEAD = {n}"}) for n in (0, 1)
    )
    (github.home / "bin/tachograph").unlink()
    github.store(pull={"body": "$(touch injected)\r\nAccept-Regression: `suite.track_value(0)`\r\n"})
    event = {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"sha": base, "ref": "main"}}}
    variables = {"XDG_CACHE_HOME": Path.home() / ".cache", "XDG_CONFIG_HOME": Path.home() / ".config"}
    variables |= {
        k: v
        for k, v in os.environ.items()
        if k not in ("HOME", "PATH") and not re.match("GITHUB_|RUNNER_", k)
    }

    status = github.compare(toy.root, event, variables=variables, arguments="--bench=[01]\n-Eexisting\n")

    assert status == 1, github.log
    assert (github.home / "summary").read_text().startswith("## Failed: 1 regression")
    assert not (toy.root / "injected").exists()
    assert github.comment([("gate", 1, "failure")], "failure")[1].startswith("## Failed: 1 regression")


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


def test_our_check_follows_edits_and_runs_the_bases_gate(tmp_path):
    workflow = yaml.load((ROOT / ".github/workflows/pull-request.yml").read_text(), yaml.BaseLoader)
    (job,) = workflow["jobs"].values()
    assert "edited" in workflow["on"]["pull_request"]["types"]
    assert "if" not in job
    assert set(job.get("permissions", workflow["permissions"]).values()) == {"read"}

    *_, prepare, gate = job["steps"]
    toy = Toy(tmp_path, "env")
    toy.commit({"action.yml": "base's"})
    toy.commit({"action.yml": "head's", f"{gate['uses']}/action.yml": "head's"})
    default = re.search(r"\|\| '(.*)'", prepare["env"]["BASE"])[1]
    subprocess.run(
        ["bash", "-ec", prepare["run"]], cwd=toy.root, env=os.environ | {"BASE": default}, check=True
    )
    assert (toy.root / gate["uses"] / "action.yml").read_text() == "base's"


@pytest.mark.parametrize(
    ("ubuntu", "installed", "expected"),
    [
        (False, "bin/apt-chromium", "bin/chromium"),
        (True, "bin/google-chrome", "bin/google-chrome"),
        (True, "bin/apt-chromium", ".venv/browser/chromium"),
        (True, "snap/bin/chromium", ".venv/browser/chromium"),
    ],
)
def test_ci_finds_a_browser_that_is_no_snap(tmp_path, ubuntu, installed, expected):
    programs = {
        installed: "",
        "bin/id": "echo 0",
        "bin/grep": f"exit {int(not ubuntu)}",
        "bin/apt-get": 'case "$*" in *chromium*) ln -s apt-chromium bin/chromium; esac',
        "bin/make": '[ "$1" != test ] || echo "$CI $(command -v chromium || command -v google-chrome)"',
        ".venv/bin/playwright": "",
        ".venv/bin/python": 'echo "$PWD/.venv/bin/playwright"',
    }
    for name, script in programs.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("bash", "dirname", "ln", "mkdir"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    variables = {"PATH": f"{tmp_path}/bin:{tmp_path}/snap/bin"}
    output = subprocess.check_output([tmp_path / ".ci/run"], env=variables, text=True)
    assert output == f"1 {tmp_path / expected}\n"
