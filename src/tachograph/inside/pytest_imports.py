"""Import the project from the commit's install, and its tests from the suite's copy.

pytest and conftest files put the working tree on `sys.path`. Left alone, both sides would measure that.
"""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from . import installed
from .tracer_names import file_of

DEFINES_BENCHMARKS = re.compile(rb"def test\w*\([^)]*benchmark|mark\.(codspeed_)?benchmark\b")
_TEST_CODE = re.compile(r"conftest|tests|(test|bench)_\w+|\w+_test")
_SUITE_NAME = re.compile(r"test|bench(es|marks?|marking)?|perf(ormance)?")


class InstallFirst:
    """A finder for `sys.meta_path`."""

    def __init__(self, root: Path, suite: Path) -> None:
        self.root, self.suite, self.path = root, suite, list(sys.path)
        self.prefix = Path(os.environ["ASV_ENV_DIR"]).resolve()
        self.packages = installed.project_folders(self.prefix)
        self.tests: set[str] = set()  # the modules that came from the suite's copy, though installed too
        # Where the project's packages lie in the working tree, if the suite is inside one.
        inside = (folder for folder in (suite, *suite.parents) if root in folder.parents)
        self.sources = [
            *(folder.parent for folder in inside if folder.name in self.packages),
            root,
            root / "src",
        ]

    def shares_a_package(self) -> bool:
        """Whether tests may lie inside one of the project's packages."""
        folders = (
            s / name for s in self.sources for name in self.packages if not self._is_test_code(s, [name])
        )
        return any(
            f.is_dir() and (f in (self.suite, *self.suite.parents) or self.suite in f.parents)
            for f in folders
        )

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        parts = name.split(".")
        if parts[0] not in self.packages:
            return None
        for source in self.sources:
            if self._is_test_code(source, parts):
                spec = PathFinder.find_spec(name, [str(source.joinpath(*parts[:-1]))])
                if spec:
                    self.tests.add(name)
                    return spec
        if len(parts) > 1:
            return None
        spec = PathFinder.find_spec(name, self.path)
        if spec and not spec.origin:  # a namespace package's path would follow sys.path
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        return spec

    def _is_test_code(self, source: Path, parts: list[str]) -> bool:
        place = source.joinpath(*parts)
        is_in_suite = self.suite in (place, *place.parents)
        if is_in_suite and _SUITE_NAME.fullmatch(self.suite.name):
            return self.suite.name != parts[0] or len(self.packages) > 1
        is_near = is_in_suite or place in self.suite.parents or {"conftest", "tests"} & set(parts)
        return bool(is_near) and any(map(_TEST_CODE.fullmatch, parts))

    def furnish(self, folder: Path) -> None:
        """Make `folder` look like the project's root, and lead child processes to the install."""
        for entry in self.root.iterdir():
            name = re.sub(r"\.py$", "", entry.name)
            is_installed = name in self.packages and not self._is_test_code(self.root, [name])
            link = folder / entry.name
            if not link.is_symlink():
                link.symlink_to(self.packages[name] / entry.name if is_installed else entry)
        sys.path[:0] = {str(site) for site in self.packages.values()}

    def check(self) -> None:
        """Fail if the working tree's code was measured."""
        installed.check_origin(self.tests)
        files = {name: file_of(module) for name, module in list(sys.modules.items())}
        if any(name.partition(".")[0] in self.packages for name in files.keys() - self.tests):
            return
        for name, file in files.items():
            above = Path(str(file)).parents
            if (
                self.root in above
                and self.suite not in above
                and not any(folder in above for folder in map(Path, self.path))
                and not any(map(_TEST_CODE.fullmatch, [*name.split("."), above[0].name]))
                and not name.startswith(str(__package__))
            ):
                raise RuntimeError(
                    f"it imports {file} from the working tree, and nothing that the commit installed. "
                    "Make that code part of the project's wheel."
                )
