"""The workflows that `init --github` writes, run from a push to the site and a pull request's comment."""

import os
import re
from pathlib import Path

import pytest
from mock_issues import serving_issues
from toy import Toy

pytestmark = pytest.mark.e2e

SUITE = "import toy\ndef track_value(n): return toy.VALUE\ntrack_value.params = [0, 1]"
OUTSIDE = {
    "XDG_CACHE_HOME": Path.home() / ".cache",
    "XDG_CONFIG_HOME": Path.home() / ".config",
    **{k: v for k, v in os.environ.items() if not re.match("GITHUB_|RUNNER_|HOME$|PATH$", k)},
}


@pytest.fixture
def api():
    with serving_issues() as server:
        yield server


def test_a_project_from_init_to_its_site_comment_and_alert(github, api):
    toy = Toy(github.home, "unused")
    (toy.root / "asv.conf.json").unlink()
    toy.commit({"benchmarks/suite.py": SUITE, "src/toy/__init__.py": "VALUE = 1"})
    toy.run("tachograph", "init", "--action", "someone/tachograph@v1")
    first = toy.commit({})
    (github.home / "o").mkdir()
    (github.home / "o/r").symlink_to(toy.root)
    github.is_real = True

    def run(workflow, commit, **variables):
        github.variables, github.log, github.restored = OUTSIDE | variables, "", []
        return github.workflow(toy.root / f".github/workflows/benchmark-{workflow}.yml", commit)

    push = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main", "GITHUB_API_URL": api.url}
    assert run("history", first, **push) == {"measure": 0, "publish": 0}, github.log
    assert (github.home / "pages/index.html").exists()

    toy.git("switch", "--quiet", "--create", "topic")
    head = toy.commit({"src/toy/__init__.py": "VALUE = 2"})
    pull = {"number": 7, "head": {"sha": head}, "base": {"sha": first, "ref": "main"}}
    body = "$(touch injected)\r\nAccept-Regression: `suite.track_value(0)`\r\n"
    github.store(event={"pull_request": pull}, pull={"body": body})
    assert run("gate", head) == {"gate": 1}, github.log
    assert [key.split("-")[1] for _, key in github.restored] == ["tools", "history"]
    assert "## Failed: 1 regression" in (github.home / "summary").read_text()
    assert not (github.home / "work/injected").exists()
    assert github.comment([("gate", 1, "failure")], "failure")[1].startswith("## Failed: 1 regression")

    toy.git("switch", "--quiet", "--force-create", "main")
    assert run("history", head, **push) == {"measure": 0, "publish": 0}, github.log
    assert "Commits measured: 1." in github.log
    assert head[:8] in toy.git("show", "--stat=200", "benchmark-results")
    (issue,) = api.issues
    assert head[:8] in issue["title"]
    assert "https://o.github.io/r/" in issue["body"]
