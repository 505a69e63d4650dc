"""Small asv projects in temporary git repositories."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

# An in-tree build backend with no dependencies keeps each build quick and offline.
BACKEND = """
import pathlib, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name = "toy-1.0-py3-none-any.whl"
    files = {str(p.relative_to("src")): p.read_text() for p in pathlib.Path("src").rglob("*.py")}
    files["toy-1.0.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: toy\\nVersion: 1.0\\n" + "".join(
        f"Requires-Dist: {line}\\n" for line in pathlib.Path("requires.txt").read_text().split())
    files["toy-1.0.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["toy-1.0.dist-info/RECORD"] = "".join(f"{f},,\\n" for f in [*files, "toy-1.0.dist-info/RECORD"])
    with zipfile.ZipFile(pathlib.Path(wheel_directory, name), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return name
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BIN = Path(sys.executable).parent


class Toy:
    def __init__(self, root, env_dir, **conf):
        self.root = root / "toy"
        self.root.mkdir()
        self.home = root / "home"  # asv keeps its machine file there
        self.home.mkdir()
        self.conf = {
            "version": 1,
            "project": "toy",
            "repo": ".",
            "branches": ["main"],
            "environment_type": "virtualenv",
            "env_dir": str(env_dir),
            **conf,
        }
        self.git("init", "--quiet", "--initial-branch=main")
        self.write(
            {
                "asv.conf.json": json.dumps(self.conf),
                "backend.py": BACKEND,
                "pyproject.toml": PYPROJECT,
                "requires.txt": "",
                ".gitignore": "__pycache__\n",
                "src/toy/__init__.py": "",
                "benchmarks/__init__.py": "",
            }
        )

    def git(self, *arguments):
        identity = ["-c", "user.name=toy", "-c", "user.email=toy@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.root, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text))

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--", ".", ":!results", ":!html")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, program, *arguments, cwd=".", **variables):
        kept = {k: v for k, v in os.environ.items() if not k.startswith("TACHOGRAPH_")}
        shared = {"XDG_CACHE_HOME": Path.home() / ".cache", "XDG_CONFIG_HOME": Path.home() / ".config"}
        path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=self.root / cwd,
            env={**shared, **kept, "HOME": self.home, "PATH": path, "COLUMNS": "200", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, program, *arguments, status=0, **options):
        with self.start(program, *arguments, **options) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def results(self, commit):
        """Each benchmark's stored values, or None if the commit has no results file."""
        for path in self.root.glob(f"results/*/{commit[:8]}-*.json"):
            return {name: row[0] for name, row in json.loads(path.read_text())["results"].items()}
        return None
