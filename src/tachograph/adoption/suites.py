"""Find the benchmarks that a project already has, and what they need."""

import os
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tachograph.inside.pytest_imports import DEFINES_BENCHMARKS

_ASV_BENCHMARK = re.compile(rb"(?m)^\s*(async )?def (time|timeraw|peakmem|mem|track)_")
_IMPORT = re.compile(rb"(?m)^\s*(?:from|import) (\w+)|importorskip\(.(\w+)")
_FOR_TESTS = re.compile(r"\b(test|bench|perf|codspeed)")
_NOT_THE_PROJECT = {
    "bench",
    "benchmark",
    "benchmarks",
    "doc",
    "docs",
    "examples",
    "scripts",
    "test",
    "tests",
    "tools",
}
_PLUGINS = ("pytest-benchmark", "pytest-codspeed")


class Sources:
    """A project's Python files, named from its root."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        own = (
            f
            for f in files
            if f.suffix == ".py" and not any(p.startswith(".") or p == "site-packages" for p in f.parts)
        )
        self._texts = {file: (root / file).read_bytes() for file in own}

    def asv_folder(self) -> Path | None:
        """The outermost folder of benchmarks in asv's style, if its name says that it is for benchmarks."""
        files = (file for file, text in self._texts.items() if _ASV_BENCHMARK.search(text))
        folders = [file.parent for file in files if re.search("bench|asv", str(file.parent), re.IGNORECASE)]
        packages = [folder for folder in folders if folder / "__init__.py" in self._texts]
        return min(packages, key=lambda folder: len(folder.parts), default=None)

    def pytest_folders(self) -> list[Path]:
        """One for each top-level folder that has benchmarks, as narrow as can be. The fullest comes first."""
        uses_fixture = re.compile(rb"def \w+\([^)]*\b(codspeed_)?benchmark\b")
        files = [
            file
            for file, text in self._texts.items()
            if DEFINES_BENCHMARKS.search(text) or (b"pytest.fixture" in text and uses_fixture.search(text))
        ]
        tests = [file for file in files if DEFINES_BENCHMARKS.search(self._texts[file])]
        tops = Counter(file.parent.parts[:1] for file in tests or files)
        # A fixture that wraps `benchmark` may serve any test below it.
        return [
            Path(os.path.commonpath([file.parent for file in files if file.parent.parts[:1] == top]))
            for top, _ in tops.most_common()
        ]

    def pytest_requirements(self, folder: Path, sets: Mapping[str, Sequence[Requirement]]) -> list[str]:
        """The project's sets for tests and benchmarks, and from its others what the suite seems to use."""
        text = b"\n".join(
            text
            for file, text in self._texts.items()
            if folder in file.parents or (file.name == "conftest.py" and file.parent in folder.parents)
        )
        names = {(name or optional).decode() for name, optional in _IMPORT.findall(text)}
        imported = set(map(canonicalize_name, names - sys.stdlib_module_names))
        chosen = [requirement for name, own in sets.items() if _FOR_TESTS.search(name) for requirement in own]
        for name, requirement in ((name, line) for name, own in sets.items() if name for line in own):
            package = canonicalize_name(requirement.name)
            is_plugin = package in _PLUGINS or (package.startswith("pytest") and "dev" in name)
            if (is_plugin or package in imported) and not _has(chosen, package):
                chosen.append(requirement)
        if b"codspeed_benchmark" in text and not _has(chosen, "pytest-codspeed"):
            chosen.append(Requirement("pytest-codspeed"))
        if not any(_has(chosen, plugin) for plugin in _PLUGINS):
            chosen.append(Requirement("pytest-benchmark"))
        return sorted(set(map(str, chosen)), key=str.lower)

    def import_name(self, project: str) -> str:
        """The project's main package or module. Its distribution's name, if no other is found."""
        wanted = canonicalize_name(project).replace("-", "_")
        places = [file.parent if file.stem == "__init__" else file.with_suffix("") for file in self._texts]
        places = [place for place in places if str(place.parent) in (".", "src", "lib", "python")]
        packages = [p for p in places if p / "__init__.py" in self._texts and p.name not in _NOT_THE_PROJECT]
        names = [*(p.name for p in places if p.name.lower() == wanted), *(p.name for p in packages)]
        return next(filter(str.isidentifier, names), wanted)


def _has(requirements: Sequence[Requirement], package: str) -> bool:
    return any(canonicalize_name(requirement.name) == package for requirement in requirements)
