"""This repository's own workflows and CI script."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from mock_github import ROOT
from toy import Toy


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
