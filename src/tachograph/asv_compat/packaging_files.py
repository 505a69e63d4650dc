"""What a project's packaging files declare. They are read, never run."""

import ast
import configparser
import contextlib
import re
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tachograph.errors import TachographError
from tachograph.files import read_text

NAMES = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENT_FILES = ("*requirements*.txt", "*requirements*.in", "*/*requirements*.txt", "requirements/*.txt")


class PackagingFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._pyproject = _toml(root / "pyproject.toml")
        self._poetry = self._pyproject.get("tool", {}).get("poetry", {})
        self._setup = {**_setup_cfg(root / "setup.cfg"), **_setup_py(root / "setup.py")}

    @property
    def name(self) -> str:
        names = (
            table.get("name") for table in (self._pyproject.get("project", {}), self._poetry, self._setup)
        )
        return next((name for name in names if isinstance(name, str) and name), self._root.resolve().name)

    def requirement_sets(self) -> dict[str, list[Requirement]]:
        """By the name of the extra, group or file. Those of the project and its build have the name ""."""
        project = self._pyproject.get("project", {})
        lists = [
            ("", project.get("dependencies")),
            ("", self._pyproject.get("build-system", {}).get("requires")),
            ("", self._setup.get("install_requires")),
            ("", _poetry_lines(self._poetry.get("dependencies", {}))),
            *project.get("optional-dependencies", {}).items(),
            *self._pyproject.get("dependency-groups", {}).items(),
            *dict(self._setup.get("extras_require") or {}).items(),
            ("test", self._setup.get("tests_require")),
            ("dev", self._pyproject.get("tool", {}).get("uv", {}).get("dev-dependencies")),
            ("dev", _poetry_lines(self._poetry.get("dev-dependencies", {}))),
            *(
                (name, _poetry_lines(g.get("dependencies", {})))
                for name, g in self._poetry.get("group", {}).items()
            ),
            *(
                (str(path.relative_to(self._root)), path.read_text("utf-8-sig", errors="replace"))
                for pattern in _REQUIREMENT_FILES
                for path in sorted(self._root.glob(pattern))
                if path.is_file()
            ),
        ]
        entries: dict[str, list[Any]] = {}
        for name, own in lists:
            entries.setdefault(canonicalize_name(name), []).extend(
                own.splitlines() if isinstance(own, str) else own or ()
            )
        return {name: list(self._expanded(name, entries, set())) for name in entries}

    def _expanded(self, name: str, entries: dict[str, list[Any]], seen: set[str]) -> Iterator[Requirement]:
        """A set may include a group, or an extra of the project itself."""
        seen.add(name)
        for entry in entries.get(name, ()):
            included = [entry.get("include-group", "")] if isinstance(entry, dict) else []
            with contextlib.suppress(InvalidRequirement):  # an option or a path, or no line at all
                requirement = Requirement(re.sub(r"(^|\s)(#|--hash|\\$).*", "", str(entry)).strip())
                if canonicalize_name(requirement.name) == canonicalize_name(self.name):
                    included = sorted(requirement.extras)
                else:
                    yield requirement
            for other in map(canonicalize_name, included):
                yield from () if other in seen else self._expanded(other, entries, seen)


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise TachographError(f"{path}: {error}") from None


def _setup_cfg(path: Path) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path) if path.is_file() else "", str(path))
    except configparser.Error as error:
        raise TachographError(str(error)) from None
    metadata, options, extras = (
        dict(parser[name]) if name in parser else {}
        for name in ("metadata", "options", "options.extras_require")
    )
    return {**metadata, **options, "extras_require": extras}


def _setup_py(path: Path) -> dict[str, Any]:
    """The arguments of `setup` that are written out, there or in an assignment."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(path.read_bytes() if path.is_file() else "", str(path))))
    except SyntaxError as error:
        raise TachographError(f"{path}, line {error.lineno}: {error.msg}") from None
    assigned = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    calls = (
        node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup")
    )
    arguments = {}
    for keyword in (keyword for call in calls for keyword in call.keywords):
        with contextlib.suppress(TypeError, ValueError):
            arguments[keyword.arg or ""] = ast.literal_eval(
                assigned.get(ast.unparse(keyword.value), keyword.value)
            )
    return arguments


def _poetry_lines(table: dict[str, Any]) -> list[str]:
    """Names alone, since pip does not read Poetry's ranges. One with a source of its own is not on PyPI."""
    sources = {"git", "path", "source", "url"}
    return [
        n
        for n, wanted in table.items()
        if n != "python" and not (isinstance(wanted, dict) and sources & wanted.keys())
    ]
