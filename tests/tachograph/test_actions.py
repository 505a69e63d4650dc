import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from toy import BIN, Toy

from tachograph.errors import TachographError
from tachograph.gate.merging import merge
from tachograph.gate.report import Finding, Report

SCRIPTS = Path(__file__).parents[2] / ".github/scripts"


def worse(name="suite.time_a", **fields):
    return Finding(
        name, [], "worse", 1.1, 1.05, 1.15, 1e-3, 1.1e-3, **{"unit": "seconds", **fields}, regression=True
    )


def report(*cases, **fields):
    return Report("a" * 40, "b" * 40, list(cases), **fields)


def test_merging_needs_every_shard_once():
    first, second = report(shard=(1, 2)), report(worse(), shard=(2, 2))
    assert (merge([first, second]).exit_status, merge([first]).exit_status) == (1, 2)
    with pytest.raises(TachographError, match="twice"):
        merge([first, first])
    with pytest.raises(TachographError, match="not shards of one"):
        merge([first, Report("c", "d", [], shard=(2, 2))])


@pytest.mark.e2e
def test_the_action_compares_with_the_merge_base(tmp_path, env_dir):
    toy = Toy(tmp_path, env_dir)
    suite = "import toy\ndef track_value(n): return 1 + toy.HEAD\ntrack_value.params = list(range(6))"
    for head in (False, True):
        toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": f"HEAD = {head}"})
    variables = {
        **os.environ,
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": tmp_path / "output",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "BASE": "",
        "TARGET": toy.git("commit-tree", "-p", "HEAD^", "-m", "Elsewhere", "HEAD^{tree}"),
        "DESCRIPTION": "$(touch injected)\r\nAccept-Regression: `suite.track_value(0)`\r\n",
        "ARGUMENTS": "--bench=[01]\n--threshold=5\n",
        "SHARD": "1/1",
    }
    script = SCRIPTS / "compare.sh"
    assert subprocess.run(["bash", script], cwd=toy.root, env=variables).returncode == 1
    assert (tmp_path / "summary").read_text().startswith("## Failed: 1 regression\n")
    assert not (toy.root / "injected").exists()


FAKE_GH = """
import json, os, sys
path = next(a for a in sys.argv if a.startswith("repos/"))
if "--method" in sys.argv:
    body = open(sys.argv[-1].removeprefix("body=@")).read()
    with open(os.environ["CALLS"], "w") as file:
        json.dump([sys.argv[sys.argv.index("--method") + 1], path, body], file)
elif "pulls" in path:
    heads = {n: {"sha": sha, "repo": {"full_name": "fork/r"}} for n, sha in ((6, "x"), (7, "h"))}
    print(json.dumps([{"number": n, "head": head} for n, head in heads.items()]))
else:
    print(os.environ["COMMENTS"])
"""


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        ("github-actions[bot]", ["PATCH", "repos/o/r/issues/comments/5"]),
        ("other", ["POST", "repos/o/r/issues/7/comments"]),
    ],
)
def test_the_action_keeps_one_comment(tmp_path, author, expected):
    (tmp_path / "gh").write_text(f"#!{sys.executable}\n{FAKE_GH}")
    (tmp_path / "gh").chmod(0o755)
    (tmp_path / "reports/shard").mkdir(parents=True)
    (tmp_path / "reports/shard/1.json").write_text(report(worse()).to_json())
    variables = {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CALLS": tmp_path / "calls",
        "COMMENTS": json.dumps([{"id": 5, "user": {"login": author}, "body": "<!-- tachograph -->"}]),
        "REPORTS": tmp_path / "reports",
        "GITHUB_REPOSITORY": "o/r",
        "HEAD_SHA": "h",
        "HEAD_REPOSITORY": "fork/r",
        "RUN_URL": "log",
    }
    subprocess.run(["bash", SCRIPTS / "comment.sh"], env=variables, check=True)
    *request, body = json.loads((tmp_path / "calls").read_text())
    assert request == expected
    assert body.startswith("## Failed: 1 regression")
