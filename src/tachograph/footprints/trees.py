"""The files of an installed build, and which of them differ from another build's."""

import functools
import hashlib
import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tachograph.inside.tracer_names import without_version

SITE, PREFIX, CHECKOUT, SUITE = "site", "prefix", "checkout", "suite"

_SKIPPED_FOLDERS = {"__pycache__", ".git", ".hg"}
_INSTALL_FOLDERS = {"bin", "etc", "include", "lib", "libexec", "sbin", "share"}
_OF_THE_ENVIRONMENT = re.compile(r"prefix/bin/(activate(\.\w+)?|python[\d.]*)")
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_ELF_SECTION = struct.Struct("<4xIQQQQ")  # type, flags, address, offset, size
_ELF_NOTE, _ELF_NO_BITS, _ELF_LOADED = 7, 8, 2


class Tree:
    """One side of a comparison: a build's virtual environment, and the suite that runs against it."""

    def __init__(
        self,
        prefix: Path,
        suite: Path,
        dependencies: Mapping[str, str],
        environments: Path,
        support: Sequence[Path] = (),
    ) -> None:
        """`environments` holds the dependencies' files, and may lie inside the suite.

        `support` are files and folders that belong to the suite, and are named like `suite/../conftest.py`.
        """
        self.prefix, self.dependencies, self._environments = prefix, dependencies, environments
        site = next(prefix.glob("lib/*/site-packages"))
        self.folders = {SITE: site, PREFIX: prefix, CHECKOUT: prefix / "project", SUITE: suite}
        self._support = {f"{SUITE}/{os.path.relpath(path, suite)}": path for path in support}
        self.paths = functools.cache(self._paths)
        self.digest = functools.cache(self._digest)
        self.read = functools.cache(self._read)

    def folders_to_trace(self) -> dict[str, str]:
        """The tracer's argument. What lies under the empty label is not the project's."""
        folders = {**self.folders, **self._support, "": self._environments}
        return {label: str(folder) for label, folder in folders.items()}

    def _paths(self, label: str) -> dict[str, Path]:
        root = self.folders[label]
        found = {
            without_version(f"{label}/{p.relative_to(root)}"): p for p in self._walk(root, label == PREFIX)
        }
        for name, path in self._support.items() if label == SUITE else ():
            found |= (
                {f"{name}/{p.relative_to(path)}": p for p in self._walk(path)}
                if path.is_dir()
                else {name: path}
            )
        return {file: path for file, path in found.items() if not _OF_THE_ENVIRONMENT.fullmatch(file)}

    def _walk(self, folder: Path, is_prefix: bool = False) -> Iterator[Path]:
        for entry in os.scandir(folder) if folder.is_dir() else ():
            path = Path(entry.path)
            if entry.name in _SKIPPED_FOLDERS or (is_prefix and entry.name not in _INSTALL_FOLDERS):
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield path
            elif path not in (*self.folders.values(), self._environments):
                yield from self._walk(path)

    def _read(self, file: str) -> bytes | None:
        """None if the build has no such file."""
        path = self.paths(label_of(file)).get(file)
        if path is None:
            return None
        is_lent = label_of(file) == PREFIX and path.is_symlink()  # by the environment, to both builds
        contents = path.read_bytes() if path.is_file() and not is_lent else os.fsencode(path.resolve())
        return contents.replace(os.fsencode(self.prefix), b"<prefix>") if b"\0" not in contents else contents

    def _digest(self, file: str) -> bytes | None:
        contents = self._read(file)
        if contents is None:
            return None
        return hashlib.sha256(_loaded_part(contents).replace(os.fsencode(self.prefix), b"<prefix>")).digest()


def label_of(file: str) -> str:
    return file.partition("/")[0]


def shown(file: str) -> str:
    return file.partition("/")[2]


def differing(one: Tree, other: Tree, label: str) -> list[str]:
    """The files under a label that were changed, added or removed."""
    if one.folders[label] == other.folders[label]:
        return []
    files = one.paths(label).keys() | other.paths(label).keys()
    return sorted(file for file in files if one.digest(file) != other.digest(file))


def _loaded_part(contents: bytes) -> bytes:
    """The sections of an ELF file that a process maps. Its id and debug paths differ in every build."""
    if not contents.startswith(_ELF_64_LITTLE_ENDIAN):
        return contents
    try:
        table, entry_size, count = struct.unpack_from("<Q10xHH", contents, 0x28)
        sections = [_ELF_SECTION.unpack_from(contents, table + i * entry_size) for i in range(count)]
    except struct.error:
        return contents
    parts = [
        b"%d %d " % (address, size) + (b"" if kind == _ELF_NO_BITS else contents[offset : offset + size])
        for kind, flags, address, offset, size in sections
        if flags & _ELF_LOADED and kind != _ELF_NOTE
    ]
    return b"".join(parts) or contents
