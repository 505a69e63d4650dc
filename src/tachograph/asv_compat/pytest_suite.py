"""The `pytest` key of a configuration, which says that the benchmarks are pytest's tests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from packaging.requirements import InvalidRequirement, Requirement

from tachograph.errors import TachographError

_DEFAULTS = {"requirements": ["pytest-benchmark"], "args": []}
_READ_BY_PYTEST = (
    *("conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_FORM = '`pytest` takes the form {"requirements": ["pytest-benchmark"], "args": ["--ignore=tests/slow"]}'


@dataclass(frozen=True)
class PytestSuite:
    requirements: tuple[str, ...]
    arguments: tuple[str, ...]
    place: Path  # of the suite, from the project's root

    @classmethod
    def of(cls, conf: Any) -> Self | None:
        given = getattr(conf, "pytest", None)
        if given is None:
            return None
        if not isinstance(given, dict) or given.keys() - _DEFAULTS.keys():
            raise TachographError(_FORM)
        requirements, arguments = lists = list((_DEFAULTS | given).values())
        if not all(isinstance(own, list) and all(isinstance(text, str) for text in own) for own in lists):
            raise TachographError(_FORM)
        for line in requirements:
            try:
                Requirement(line)
            except InvalidRequirement:
                raise TachographError(f"`pytest` lists {line!r}, which is not a requirement") from None
        suite = Path(conf.benchmark_dir).resolve()
        roots = Path(conf.repo, conf.repo_subdir).resolve(), Path.cwd(), suite
        root = next(root for root in roots if suite.is_relative_to(root))
        return cls(tuple(requirements), tuple(arguments), suite.relative_to(root))

    @property
    def package(self) -> str:
        """What the names of its modules begin with."""
        return self.place.name.replace(".", "_") or "suite"

    def root(self, suite: Path) -> Path:
        """The project's root, in the copy that holds `suite`."""
        return (suite, *suite.parents)[len(self.place.parts)]

    def support(self, suite: Path) -> list[Path]:
        """What belongs to the suite outside its folder: a folder of tests around it, and pytest's files."""
        above = suite.parents[: len(self.place.parts)]
        tests = [folder for folder in above[:-1] if folder.name in ("test", "testing", "tests")][-1:]
        outside = [folder for folder in above if not any(map(folder.is_relative_to, tests))]
        return [*tests, *(path for f in outside for name in _READ_BY_PYTEST if (path := f / name).is_file())]
