"""Decide which files a project lacks, and write them. Nothing is asked, and nothing is overwritten."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from tachograph.adoption import repository
from tachograph.adoption.suites import Sources
from tachograph.asv_compat import packaging_files
from tachograph.asv_compat.environments import THIS_PYTHON
from tachograph.asv_compat.project import DEFAULT_BUILD, configs_below
from tachograph.errors import TachographError

_WORKFLOWS = ("benchmark-gate.yml", "benchmark-comment.yml", "benchmark-history.yml")
# No account on GitHub can take this name, so no stranger's code can run in its place.
_UNKNOWN_ACTION = "YOUR_ACCOUNT/tachograph@main"


def init(here: Path, github: bool, action: str | None) -> Iterator[str]:
    """Yields what it did, a line at a time, and last the command to run next."""
    if action is not None and not re.fullmatch(r"[\w-]+/[\w.-]+@[\w./-]+", action):
        raise TachographError(f"--action takes OWNER/REPOSITORY@REF; got {action!r}")
    top = repository.top(here)
    root = _root(here, top)
    branch = repository.default_branch(top)
    if configs := configs_below(root):
        config = configs[0]
        yield f"Kept {os.path.relpath(config, here)}"
    else:
        config = root / "asv.conf.json"
        yield from _configure(config, top, branch, here)
    if github:
        yield from _add_workflows(top, config, branch, action or repository.own_action(), here)
    is_topic = repository.current_branch(top) not in ("", branch)
    command = ["tachograph", "continuous", f"{branch}...HEAD" if is_topic else "HEAD"]
    if not repository.git(top, "rev-parse", "--verify", "HEAD^"):
        command = ["tachograph", "run"]  # there is no commit to compare with
    if configs_below(here) != [config]:
        command += ["--config", os.path.relpath(config, here)]
    yield f"\nNext: {shlex.join(command)}"


def _root(here: Path, top: Path) -> Path:
    for folder in (here, *here.parents):
        is_project = any((folder / name).is_file() for name in packaging_files.NAMES)
        if folder.is_relative_to(top) and is_project:
            return folder
    if configs_below(here):
        return here
    raise TachographError(
        "found no pyproject.toml or setup.py here or above: run it where `pip install .` works"
    )


def _configure(config: Path, top: Path, branch: str, here: Path) -> Iterator[str]:
    root = config.parent
    declared, sources = packaging_files.PackagingFiles(root), Sources(root, repository.files(root))
    conf: dict[str, Any] = {"version": 1, "project": declared.name, "repo": os.path.relpath(top, root)}
    if root != top:
        conf["repo_subdir"] = root.relative_to(top).as_posix()
    conf["branches"] = [branch]
    if address := repository.origin(top):
        conf |= {"project_url": address, "show_commit_url": f"{address}/commit/"}
    conf |= {"environment_type": "virtualenv", "build_command": DEFAULT_BUILD}
    conf |= {f"{name}_dir": f".asv/{name}" for name in ("env", "results", "html")}

    folder, others = sources.asv_folder(), sources.pytest_folders()
    if folder:
        yield f"Found asv benchmarks in {folder}"
    elif others:
        folder = others.pop(0)
        conf["pytest"] = {"requirements": sources.pytest_requirements(folder, declared.requirement_sets())}
        yield f"Found pytest benchmarks in {folder}"
    else:
        folder = Path("benchmarks/suite" if (root / "benchmarks").exists() else "benchmarks")
        first = _template("first_benchmark.py.txt", PACKAGE=sources.import_name(declared.name))
        yield _write(root / folder / "__init__.py", "", here)
        yield _write(root / folder / "first.py", first, here)
    for other in others:
        yield f"Left out the pytest benchmarks in {other}: a configuration has one benchmark_dir"
    yield _write(config, json.dumps({**conf, "benchmark_dir": folder.as_posix()}, indent=4) + "\n", here)
    yield from _ignore(root, here)


def _ignore(root: Path, here: Path) -> Iterator[str]:
    path = root / ".gitignore"
    rules = [
        rule for rule in (".asv/", "__pycache__/") if not repository.git(root, "check-ignore", f"{rule}x")
    ]
    if rules:
        old = path.read_bytes() if path.exists() else b""
        end = "\r\n" if b"\r\n" in old else "\n"
        start = end if old and not old.endswith(b"\n") else ""
        with path.open("ab") as file:
            file.write(f"{start}{end.join(rules)}{end}".encode())
        yield f"Added {' and '.join(rules)} to {os.path.relpath(path, here)}"


def _add_workflows(top: Path, config: Path, branch: str, action: str, here: Path) -> Iterator[str]:
    name, _, revision = (action or _UNKNOWN_ACTION).partition("@")
    has_site = repository.uses_pages(top, apart_from=_WORKFLOWS)
    values = {
        "PAGES": json.dumps(not has_site),
        "ACTION": name,
        "REVISION": revision,
        "BRANCH": json.dumps(branch),
        "CONFIG": json.dumps(config.relative_to(top).as_posix()),
        "PYTHON": THIS_PYTHON,
    }
    for workflow in _WORKFLOWS:
        text = _template(workflow, **values)
        yield _write(
            top / ".github/workflows" / workflow,
            re.sub(".*# for Pages\n", "", text) if has_site else text,
            here,
        )
    if not action:
        yield f"In the workflows, replace {name} with the repository on GitHub that holds tachograph."
    if has_site:
        yield "This repository already has a site on GitHub Pages, so the history's is not deployed."
    else:
        yield "For the site, set Settings → Pages → Source to GitHub Actions."


def _template(name: str, **values: str) -> str:
    text = resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
    return re.sub(r"<([A-Z]+)>", lambda found: values[found[1]], text)


def _write(path: Path, text: str, here: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return f"Kept {os.path.relpath(path, here)}"
    return f"Wrote {os.path.relpath(path, here)}"
