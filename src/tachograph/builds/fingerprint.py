"""A digest of everything that a build installed, to tell when two commits have the same code."""

import hashlib
import json
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.version import InvalidVersion, Version

from tachograph.builds.builder import STAMP, Build

_CHECKOUT = "project"
_NOT_INSTALLED = {
    STAMP,
    _CHECKOUT,
    "asv-build-cache",
    "asv-env-info.json",
    "asv-install-status.json",
    "numba-cache",
    "pyvenv.cfg",
}
_ABOUT_THE_INSTALL = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "licenses"}
_VERSION_FILE = re.compile(r"_?version\.py")
_VERSION_LINE = re.compile(rb"(?im)^\w*(version|commit|revision)\w* = .*")
_STAMP = re.compile(rb"\b(dev|post)\d+\b|\bg[0-9a-f]{7,40}\b|(?<=['\"])[0-9a-f]{40}(?=['\"])")
_SMALL = 2**20
_ELSEWHERE = "elsewhere"  # in place of the digest of a file that names the checkout, and so may load from it


def fingerprint(build: Build) -> str | None:
    """None when the build's own files do not hold the whole project, as after an editable install."""
    prefix, entries = build.prefix, []
    for file in _files(prefix, _NOT_INSTALLED):
        name = file.path[len(str(prefix)) :]
        if found := re.fullmatch(r"(.*/[^/-]+)-([^/]+)\.dist-info(/.*)", name):
            name = f"{found[1]}-{_release(found[2])}{found[3]}"
        entries.append((name, _digest(Path(file.path), prefix)))
    if build.packages == build.dependencies or any(digest == _ELSEWHERE for _, digest in entries):
        return None
    return hashlib.sha256(json.dumps([sorted(entries), build.dependencies]).encode()).hexdigest()


def _files(folder: Path | str, skipped: set[str]) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.name in skipped or entry.name == "__pycache__":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path, _ABOUT_THE_INSTALL if entry.name.endswith(".dist-info") else set())
        elif entry.is_symlink() or entry.is_file():
            yield entry


def _digest(path: Path, prefix: Path) -> str:
    checkout = prefix / _CHECKOUT
    if path.is_symlink():
        leads_out = path.resolve().is_relative_to(checkout.resolve())
        return _ELSEWHERE if leads_out else "link " + os.readlink(path).replace(str(prefix), "")
    if not path.stat().st_size:
        return ""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        if any(mapped.find(os.fsencode(folder)) >= 0 for folder in {checkout, checkout.resolve()}):
            return _ELSEWHERE
        if len(mapped) > _SMALL:
            return hashlib.sha256(mapped).hexdigest()
        content = mapped.read()
    if path.name == "METADATA" and path.parent.suffix == ".dist-info":  # the rest holds the README
        content = b"".join(re.findall(rb"(?m)^Requires-.*\n", content.partition(b"\n\n")[0] + b"\n"))
    elif _VERSION_FILE.fullmatch(path.name):
        content = _VERSION_LINE.sub(lambda line: _STAMP.sub(b"", line[0]), content)
    return hashlib.sha256(content.replace(os.fsencode(prefix), b"")).hexdigest()


def _release(version: str) -> str:
    """A version without the commit count and hash that a build takes from git."""
    try:
        parsed = Version(version)
    except InvalidVersion:
        return version
    return f"{parsed.base_version}{parsed.pre}{parsed.is_devrelease}"
