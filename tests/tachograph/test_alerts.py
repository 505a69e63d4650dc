"""What a maintainer is told: by `steps`, in the feed, and in GitHub's issues."""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from fake_history import NAME, FakeHistory
from markdown_it import MarkdownIt
from mock_issues import serving_issues
from sites import chromium, visiting
from toy import Toy
from typer.testing import CliRunner

from tachograph.cli import app
from tachograph.errors import TachographError
from tachograph.history.reading.folder import read_history
from tachograph.history.reading.listing import list_changes
from tachograph.report.steps import print_news
from tachograph.site.publish import publish_folder

SUBJECT = "Ask @team | <img src=x> `about` #1 --> <!-- tachograph regression: abc -->"


@pytest.fixture
def github():
    with serving_issues() as server:
        yield server


class Project(FakeHistory):
    """Case 0 steps at 2 and is fixed at 6. Cases 1 and 2 step at 4. Case 3 steps at 3, which accepts it."""

    def __init__(self, root):
        truth = np.full((8, 4), 1e-3)
        truth[2:6, 0] *= 1.5
        truth[4:, 1:3] *= 1.2
        truth[3:, 3] *= 2
        self.toy = Toy(root, root / "env")
        super().__init__(self.toy.root / "results", truth, noise=0.003)
        messages = {2: SUBJECT, 3: f"Check more\n\naccept-regression: {NAME}(3)"}
        self.commits[:] = [self.toy.commit({}, messages.get(i, "Change")) for i in range(8)]
        self.place = {commit: i for i, commit in enumerate(self.commits)}
        self.packages, self.by_package = {"numpy": "1.26.4"}, {("numpy", "2.2.6"): 1.3}
        self.folder.mkdir()
        fields = {**self.cases()[0].benchmark.fields, "type": "time", "param_names": ["case"]}
        (self.folder / "benchmarks.json").write_text(json.dumps({NAME: fields, "version": 2}))
        self.json = root / "steps.json"
        self.run(range(6))

    def list(self, *options, status=0):
        done = CliRunner().invoke(
            app, ["steps", *map(str, (self.folder, "--json", self.json, *options))], catch_exceptions=False
        )
        assert done.exit_code == status
        return json.loads(self.json.read_text())

    def accept(self, text):
        (self.toy.root / "accepted-regressions.txt").write_bytes(text.encode("utf-8-sig"))

    def alert(self, github, *options, token="secret"):
        self.list(*options)
        variables = {
            "GH_TOKEN": token,
            "GITHUB_API_URL": github.url,
            "GITHUB_REPOSITORY": "o/r",
            "no_proxy": "*",
        }
        return (
            CliRunner().invoke(app, ["alert", str(self.json)], env=variables, catch_exceptions=False).output
        )


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def is_text(markdown):
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    children = [child for token in tokens for child in token.children or ()]
    shown = [token for token in (*tokens, *children) if token.type != "inline" and "@team" in token.content]
    return [(token.type, token.content) for token in shown] == [("code_inline", SUBJECT)]


def test_a_standing_regression_fails_the_check_until_it_is_accepted(project, tmp_path):
    found = project.list("--check", "--markdown", tmp_path / "steps.md", status=1)
    assert {step["params"][0]: step["accepted"] for step in found["steps"]} == {
        "0": False,
        "1": False,
        "2": False,
        "3": True,
    }
    assert is_text((tmp_path / "steps.md").read_text())
    assert len(project.list("--since", project.commits[3], "--check", status=1)["steps"]) == 2
    project.toy.git("tag", "v1", project.commits[4])
    assert (
        project.list("--since", "v1", "--check")["steps"]
        == project.list("--since", "2030-01-01")["steps"]
        == []
    )
    with pytest.raises(TachographError, match="--since takes"):
        project.list("--since", "v2")

    project.run()
    project.accept(f"# Known\r\n\r\nv1\t{NAME}(1)  # it checks (more)\r\n")
    project.list("--check", status=1)
    project.accept(f" {project.commits[4][:8].upper()} # all of it\n{'f' * 8} suite\n")
    assert project.list("--check")["notes"] == [
        "accepted-regressions.txt, line 2: there is no commit ffffffff here."
    ]
    project.accept(f"\n{NAME}")
    with pytest.raises(TachographError, match=r"line 2: 'suite\.time_it' is not a commit"):
        project.list()


def test_new_packages_are_measured_once_and_listed_apart(project, capsys):
    before = project.list()["steps"]
    project.packages = {"numpy": "2.2.6"}
    assert project.run(range(6)).changed_dependencies == ["numpy 1.26.4 → 2.2.6"]
    assert project.run(range(6)).changed_dependencies == []

    found = project.list("--since", project.commits[5], "--check", status=1)
    assert [(c["dependencies"], c["commit"], c["ratio"]) for c in found["dependencies"]] == [
        ("numpy 1.26.4 → 2.2.6", project.commits[5], pytest.approx(1.3, rel=0.01))
    ] * 4
    assert project.list()["steps"] == before
    print_news(list_changes(read_history(project.folder)), found["dependencies"][0]["found_at"])
    assert "New in this run: 4 regressions and 0 gains" in capsys.readouterr().out
    project.accept("NumPy==2.2.6")
    project.list("--since", project.commits[5], "--check")

    project.accept("")
    project.packages = {"numpy": "2.2.7"}
    project.run(range(6))
    assert len(project.list("--since", project.commits[5], "--check")["dependencies"]) == 8


def test_each_commit_gets_one_issue_which_closes_when_its_regression_is_gone(project, github):
    mark = f"<!-- tachograph regression: {project.commits[2]} -->"
    github.add(body=mark, user={"type": "User"})
    github.add(body=mark, pull_request={})
    for state in ("open", "closed") * 3:
        github.add(state=state)
    others = len(github.issues)

    project.alert(github)
    assert project.alert(github) == "The issues are up to date.\n"
    first, second = sorted(github.issues[others:], key=lambda issue: mark not in issue["body"])
    assert first["title"] == f"Performance regression at {project.commits[2][:8]}"
    assert is_text(first["body"])
    assert ("2 cases got worse" in second["body"], "toy.py:3 in work" in second["body"]) == (True, True)
    project.alert(github, "--since", project.commits[5])
    assert (first["state"], second["state"]) == ("open", "open")

    project.run()
    project.accept(f"{project.commits[4]} {NAME}(1)")
    project.alert(github)
    assert (first["state"], first["comments"]) == (
        "closed",
        [f"The regression is fixed at {project.commits[6]}."],
    )
    assert (second["state"], "1 case got worse" in second["body"]) == ("open", True)

    second["state"] = "closed"
    assert project.alert(github) == "The issues are up to date.\n"
    assert [issue["state"] for issue in github.issues[:2]] == ["open", "open"]
    with pytest.raises(TachographError, match=r"403.*issues: write"):
        project.alert(github, token="other")


def test_the_feed_and_the_site_show_what_steps_lists(project, tmp_path):
    project.packages = {"numpy": "2.2.6"}
    project.run()
    site = publish_folder(project.folder, tmp_path / "site", None)

    entries = ET.parse(site / "regressions.xml").findall("{*}entry")
    titles = [entry.findtext("{*}title") for entry in entries]
    assert sorted(titles) == sorted(
        [
            f"1 regression: {project.commits[2][:8]} {SUBJECT}",
            f"1 regression: {project.commits[3][:8]} Check more",
            f"2 regressions: {project.commits[4][:8]} Change",
            f"1 gain: {project.commits[6][:8]} Change",
            "4 regressions: numpy 1.26.4 → 2.2.6",
        ]
    )
    assert len({entry.findtext("{*}id") for entry in entries}) == 5
    with chromium() as browser, visiting(browser, site) as page:
        assert "at toy.py:3 in work" in page.locator("#regressions .gain").first.inner_text()
        assert page.locator("#regressions .tag", has_text="accepted").count() == 1
        assert (
            "numpy 1.26.4 → 2.2.6" in page.locator(".card", has_text="Changes of dependencies").inner_text()
        )
