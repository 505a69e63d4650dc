"""Find the series over sizes among a benchmark's cases."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_NUMBER = r"\d+\.?\d*(?:[eE][-+]?\d+)?"
_SHAPE = re.compile(rf"[(\[]? *({_NUMBER}(?: *[,x×] *{_NUMBER})*),? *[)\]]?")
_NOT_SIZES = re.compile(r"(^|_)(seed|axis|random_state|run|rep|repeat|repetition|trial|id)$", re.IGNORECASE)
_LEAST_RANGE = 4


class Family(NamedTuple):
    """Cases that differ only in one parameter, which is a size."""

    parameter: str
    others: dict[str, str]
    members: list[int]  # in order of size
    sizes: list[float]

    @property
    def label(self) -> str:
        return ", ".join([f"n={self.parameter}", *(f"{name}={value}" for name, value in self.others.items())])


def size_of(text: str) -> float | None:
    """A positive number, or the number of elements in a shape such as "(100, 5)"."""
    match = _SHAPE.fullmatch(re.sub(r"^np\.\w+", "", text.strip("'\" ")))
    size = math.prod(map(float, re.findall(_NUMBER, match[1]))) if match else 0
    return size if 0 < size < math.inf else None


def families(cases: Sequence[Mapping[str, str]], size: str | None = None) -> list[Family]:
    """Series of three or more sizes. Beside a parameter with a wide range, narrower ones are options."""
    found = []
    for parameter in dict.fromkeys(name for case in cases for name in case):
        if parameter != size and (size or _NOT_SIZES.search(parameter)):
            continue
        groups: dict[tuple[tuple[str, str], ...], list[tuple[float, int]]] = {}
        for index, case in enumerate(cases):
            if value := size_of(case.get(parameter, "")):
                others = tuple(item for item in case.items() if item[0] != parameter)
                groups.setdefault(others, []).append((value, index))
        for others, points in groups.items():
            if len({value for value, _ in points}) >= 3:
                points.sort()
                found.append(Family(parameter, dict(others), [i for _, i in points], [v for v, _ in points]))
    wide = {family.parameter for family in found if family.sizes[-1] >= _LEAST_RANGE * family.sizes[0]}
    return [family for family in found if family.parameter in wide or not wide]
