"""StarPU's performance-model files, versions 44 and 45: sizes in bytes and times in microseconds."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tachograph.errors import TachographError
from tachograph.scaling.timings import Timing

_DEVICES = {0: "cpu", 1: "cuda", 2: "opencl"}


def is_model(text: str) -> bool:
    """A model starts with its version, alone on a line."""
    first = next(
        (line for line in text[:10_000].splitlines() if line.strip() and line.lstrip()[0] != "#"), ""
    )
    return re.fullmatch(r"\s*\d{2}\s*", first) is not None


def read(path: Path, text: str) -> Iterator[Timing]:
    tokens = (
        (number, token)
        for number, line in enumerate(text.splitlines(), 1)
        for token in line.partition("#")[0].split()
    )

    def take(what: str, kind: Callable[[str], Any] = int) -> Any:
        number, token = next(tokens, (0, ""))
        try:
            return kind(token)
        except ValueError:
            where = (
                f"line {number}: found {token[:40]!r} in place of" if token else "at its end: it stops before"
            )
            raise TachographError(f"{path}, {where} {what}") from None

    version = take("the version")
    if version not in (44, 45):
        raise TachographError(
            f"{path} is a StarPU model of version {version}, but only 44 and 45 can be read"
        )
    for _ in range(take("the number of combinations")):
        devices = []
        for _ in range(take("the number of devices")):
            kind, number, cores = take("a device's type"), take("its id"), take("its cores")
            devices.append(f"{_DEVICES.get(kind, f'type{kind}_')}{number}" + f"x{cores}" * (cores != 1))
        for implementation in range(take("the number of implementations")):
            entries = take("the number of entries")
            for _ in range(9 + 3):
                take("a regression sum or parameter", float)
            for _ in range(take("the number of further coefficients") if version == 45 else 0):
                take("a coefficient", float)
            for _ in range(entries):
                take("an entry's hash", lambda token: int(token, 16))
                size, _, mean, *_ = take("its size"), *(take("one of its figures", float) for _ in range(6))
                yield Timing(f"{'+'.join(devices)}_impl{implementation}", {"bytes": str(size)}, mean * 1e-6)
