"""Pack a project for a machine that shares no file system with this one."""

import io
import json
import os
import subprocess
import tarfile
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError
from tachograph.files import replacing_folder

MAX_BYTES = 2 * 2**30
_READ_BY_ASV = ("pyproject.toml", "environment.yml")


class Bundle(NamedTuple):
    """A tar of `repository`, which holds the commits, and `tree`, which holds the working tree."""

    label: str  # unique
    config: str  # its path in the tar
    content: bytes

    def unpack(self, folder: Path) -> Path:
        """Returns the configuration, which keeps its environments in `folder` from one bundle to the next."""
        if not (folder / "bundle" / self.label).exists():
            with replacing_folder(folder / "bundle") as staged:
                with tarfile.open(fileobj=io.BytesIO(self.content)) as tar:
                    tar.extractall(staged, filter="data")
                (staged / self.label).touch()
        return folder / "bundle" / self.config


def pack(project: Project, commits: list[str]) -> Bundle:
    """`commits` go with their ancestors."""
    if project.repo.dvcs != "git":
        raise TachographError("--scheduler needs a git repository")
    files = _working_files(project)
    root = Path(os.path.commonpath([Path.cwd(), *(path.parent for path in files)]))
    here = "tree" / Path.cwd().relative_to(root)
    conf = {
        **vars(project.conf),
        "version": 1,
        "repo": os.path.relpath("repository", here),
        "env_dir": os.path.relpath("../env", here),
        "benchmark_dir": os.path.relpath(project.conf.benchmark_dir),
        "branches": commits[-1:],
    }
    members = {str("tree" / path.relative_to(root)): path for path in files}
    with tempfile.TemporaryDirectory() as folder:
        repository, config = Path(folder, "repository"), str(here / "asv.conf.json")
        project.git("init", "--bare", "--template=", str(repository))
        wanted = "".join(f"{commit}:refs/heads/{commit[:12]}-\n" for commit in commits)
        fetch = ("fetch", "--no-auto-gc", "--update-shallow", "--stdin", str(project.checkout))
        project.git(f"--git-dir={repository}", *fetch, stdin=wanted)
        members[config] = Path(folder, "asv.conf.json")
        members[config].write_text(json.dumps(conf))
        if sum(path.stat().st_size for path in (*members.values(), *repository.rglob("*"))) > MAX_BYTES:
            raise TachographError(
                f"the history and working tree exceed the {MAX_BYTES >> 30} GiB that --scheduler sends to "
                "workers: use a shallow clone"
            )
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w", dereference=True) as tar:
            for name, path in {**members, "repository": repository}.items():
                tar.add(path, name)
    return Bundle(uuid.uuid4().hex, config, content.getvalue())


def _working_files(project: Project) -> set[Path]:
    """What git tracks around the configuration, and the whole of the benchmarks' folder."""
    conf = project.conf
    listed = subprocess.run(["git", "ls-files", "-z", ":/"], capture_output=True).stdout  # none outside git
    names = [
        *os.fsdecode(listed).split("\0"),
        *_READ_BY_ASV,
        getattr(conf, "conda_environment_file", "") or "",
    ]
    outputs = [Path(os.path.abspath(name)) for name in (conf.env_dir, conf.results_dir, conf.html_dir)]
    for folder, inside, own in os.walk(conf.benchmark_dir, followlinks=True):
        inside[:] = [
            name
            for name in inside
            if name not in ("__pycache__", ".git") and Path(os.path.abspath(folder), name) not in outputs
        ]
        names += [os.path.join(folder, name) for name in own]
    paths = (Path(os.path.abspath(name)) for name in names)
    return {path for path in paths if path.is_file() and not any(map(path.is_relative_to, outputs))}
