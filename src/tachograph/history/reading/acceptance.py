"""Which regressions somebody has accepted, in a commit message or in a file beside the configuration."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from tachograph.errors import TachographError
from tachograph.files import read_text
from tachograph.history.reading.branches import Order
from tachograph.history.reading.change import Change
from tachograph.text import accepted_in, is_named

FILE = "accepted-regressions.txt"
_LINE = re.compile(r"(\S+?)[,;:]?(?:\s+(.*))?")
_COMMENT = re.compile(r"(^|\s+)#|$")


class _Entry(NamedTuple):
    cause: str  # a hash or its start, or NAME==VERSION
    names: list[str]  # each way to read the rest of the line, since a parameter may hold a #


class Acceptance:
    def __init__(self, order: Order, folder: Path | None, notes: list[str]) -> None:
        self._git = order.git
        path = folder / FILE if folder else None
        self._entries = list(self._read(path, order, notes)) if path and path.exists() else []
        self._commits = functools.cache(lambda span: self._git.lines("rev-list", span))
        self._names = functools.cache(
            lambda span: accepted_in("\n".join(self._git.lines("log", "--format=%B", span)))
        )

    def accepts(self, change: Change) -> bool:
        """A commit's message counts if the commit lies inside the step."""
        span = f"{change.previous}..{change.commit}"
        is_git = not change.dependencies and f"{change.previous}{change.commit}".isalnum()
        if is_git and any(is_named(change.name, change.params, name) for name in self._names(span)):
            return True
        return any(
            entry.cause in change.versions
            if change.dependencies
            else any(
                c.startswith(entry.cause) for c in (change.commit, *(self._commits(span) if is_git else ()))
            )
            for entry in self._entries
            if any(not name or is_named(change.name, change.params, name) for name in entry.names)
        )

    def _read(self, path: Path, order: Order, notes: list[str]) -> Iterable[_Entry]:
        for number, text in enumerate(map(str.strip, read_text(path).splitlines()), 1):
            if text.startswith("#") or not (line := _LINE.fullmatch(text)):
                continue
            cause, rest = line[1], line[2] or ""
            names = [rest[: comment.start()].strip("`") for comment in _COMMENT.finditer(rest)]
            if pin := re.fullmatch(r"([\w.-]+)==?([^=]+)", cause):
                yield _Entry(f"{canonicalize_name(pin[1])}=={pin[2]}", names)
            elif commit := self._git.commit(cause):
                yield _Entry(commit, names)
            elif re.fullmatch(r"[0-9a-fA-F]{7,64}", cause):
                if not any(commit.startswith(cause.lower()) for commit in order.commits):
                    notes.append(f"{FILE}, line {number}: there is no commit {cause} here.")
                yield _Entry(cause.lower(), names)
            else:
                raise TachographError(
                    f"{path}, line {number}: {cause[:80]!r} is not a commit or NAME==VERSION. "
                    "Start the line with one, and follow it with a benchmark's name if it accepts only that."
                )
