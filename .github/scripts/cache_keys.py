"""Name the two caches, and say whether this job may save them.

`tools` is tachograph's own install. `builds` holds the project's environments, builds and footprints.
"""

import datetime
import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

_CHOOSES_AN_ENVIRONMENT = re.compile(r"-E|--(config|environment|(base-|head-)?(pin|python))\b")
_TRUSTED_EVENTS = ("push", "schedule", "workflow_dispatch")


def git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, errors="replace").stdout.strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def may_save() -> bool:
    """GitHub lets only a pull request restore what was saved under its ref. Others may restore a branch's."""
    env = os.environ
    if env["GITHUB_REF"].startswith("refs/pull/"):
        return True
    return env["GITHUB_EVENT_NAME"] in _TRUSTED_EVENTS and git("rev-parse", "HEAD") == env["GITHUB_SHA"]


def main() -> None:
    env, scripts = os.environ, Path(__file__).resolve().parent
    source = scripts.parents[1]
    # A virtual environment cannot move. The week bounds the age of whatever is not pinned.
    place = env["RUNNER_TEMP"], str(source), os.path.realpath(sys.executable), sys.version
    system = env["RUNNER_OS"], env["RUNNER_ARCH"], env.get("ImageOS"), datetime.date.today().isocalendar()[:2]
    tools = digest(
        place, system, (source / "pyproject.toml").read_bytes(), (scripts / "install.sh").read_bytes()
    )

    lines = env["ARGUMENTS"].splitlines()
    # An option's value may stand on the next line.
    chosen = [
        lines[i : i + 1 + ("=" not in line)]
        for i, line in enumerate(lines)
        if _CHOOSES_AN_ENVIRONMENT.match(line)
    ]
    configs = git("ls-files", "--stage", "--", "*asv.conf.json*", *filter(None, [env["CONFIG"]]))
    builds = digest(tools, os.getcwd(), env["CONFIG"], configs, chosen)
    with open(env["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"tools=tachograph-tools-{tools}\nbuilds={builds}\nsave={str(may_save()).lower()}\n")


if __name__ == "__main__":
    main()
