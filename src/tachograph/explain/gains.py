"""From each side's profile to the lines that gained, and to the boxes of a flame graph."""

import collections
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tachograph.explain.places import Frame, Function, Places, Stack, moved_lines
from tachograph.model import Box, Gain

_MOST_GAINS, _MOST_CALLS = 5, 3
_ERRORS = 3  # standard errors, below which a gain is noise
_LEAST_SHARE = 0.1  # of the change
_SMALLEST_BOX = 0.005  # of the whole


@dataclass
class Profile:
    """One side of a case."""

    places: Places
    weights: collections.Counter[Stack] = field(default_factory=collections.Counter)  # samples or bytes
    seconds: float | None = None  # the measured time, which the samples divide up; None for memory
    calls: Mapping[tuple[Frame, Frame], int] = field(default_factory=dict)  # by caller and callee

    def amounts[Key](self, key: Callable[[_Blame], Key]) -> dict[Key, float]:
        """Seconds or bytes."""
        scale = 1 if self.seconds is None else self.seconds / max(1, self.weights.total())
        found: dict[Key, float] = collections.defaultdict(float)
        for stack, weight in self.weights.items():
            if stack:
                found[key(_blame(stack, self.places))] += weight * scale
        return found

    def variance(self, amount: float) -> float:
        """Of a part of the time, from counting samples. A part that got none might have got one."""
        if self.seconds is None:
            return 0
        samples = max(1, self.weights.total())
        return (max(0, amount * (self.seconds - amount)) + self.seconds**2 / samples) / samples


class _Blame(NamedTuple):
    function: Function
    line: int
    path: tuple[Function, ...]  # the whole stack


def _blame(stack: Stack, places: Places) -> _Blame:
    """The innermost changed function answers for what it calls. Without one, the project's innermost does."""
    path = tuple(map(places.function, stack))
    depth = max(range(len(path)), key=lambda i: (path[i].is_changed, path[i].is_own, i))
    return _Blame(path[depth], stack[depth].line, path)


def largest_error(base: Profile, head: Profile) -> float:
    """The standard error of the largest gain."""
    return next((error for _, _, error in _by_function(base, head)), math.inf)


def gains(base: Profile, head: Profile, change: float) -> list[Gain]:
    """The functions that gained or lost beyond the noise, the largest gain first."""
    plain = [
        (function, amount)
        for function, amount, error in _by_function(base, head)
        if abs(amount) > max(_ERRORS * error, _LEAST_SHARE * abs(change))
    ]
    kept = sorted(plain, key=lambda pair: -abs(pair[1]))[:_MOST_GAINS]
    return [_gain(function, amount, base, head) for function, amount in plain if (function, amount) in kept]


def boxes(base: Profile, head: Profile) -> list[Box]:
    """The call tree, less its smallest branches. A parent comes before its children."""
    totals: dict[tuple[Function, ...], list[float]] = collections.defaultdict(lambda: [0.0, 0.0])
    for side, profile in enumerate((base, head)):
        for path, amount in profile.amounts(lambda blame: blame.path).items():
            calls = [own for i, own in enumerate(path) if not i or own != path[i - 1]]
            for depth in range(len(calls) + 1):
                totals[tuple(calls[:depth])][side] += amount
    least = _SMALLEST_BOX * max(totals[()])
    kept = {path: i for i, path in enumerate(sorted(p for p in totals if max(totals[p]) >= least))}
    return [
        Box(kept[path[:-1]] if path else None, _title(path[-1]) if path else "all", *totals[path])
        for path in kept
    ]


def _by_function(base: Profile, head: Profile) -> Iterator[tuple[Function, float, float]]:
    """Each one's gain and its standard error, the largest gain first."""
    old, new = (side.amounts(lambda blame: blame.function) for side in (base, head))
    for function, amount in _differences(old, new):
        yield (
            function,
            amount,
            (base.variance(old.get(function, 0)) + head.variance(new.get(function, 0))) ** 0.5,
        )


def _differences[Key](old: Mapping[Key, float], new: Mapping[Key, float]) -> list[tuple[Key, float]]:
    found = ((key, new.get(key, 0) - old.get(key, 0)) for key in {**old, **new})
    return sorted(found, key=lambda pair: -pair[1])


def _gain(function: Function, amount: float, base: Profile, head: Profile) -> Gain:
    """A gain is shown at head's line, and a loss at base's."""
    lesser, greater = (base, head) if amount > 0 else (head, base)
    source = greater.places.lines(function)
    moved = moved_lines(lesser.places.lines(function), source)

    def largest[Key](
        of_lesser: Callable[[_Blame], Key], of_greater: Callable[[_Blame], Key]
    ) -> tuple[Key, float]:
        old = lesser.amounts(lambda blame: (blame.function, of_lesser(blame)))
        new = greater.amounts(lambda blame: (blame.function, of_greater(blame)))
        return next((key[1], part) for key, part in _differences(old, new) if key[0] == function)

    line, _ = largest(
        lambda blame: moved.get(blame.line, 0) if source else blame.line, lambda blame: blame.line
    )
    innermost, part = largest(lambda blame: blame.path[-1], lambda blame: blame.path[-1])
    return Gain(
        amount,
        function.name,
        function.file,
        line,
        source[line - 1].strip()[:200] if 0 < line <= len(source) else "",
        function.is_changed,
        _title(innermost) if innermost != function and part > abs(amount) / 2 else "",
        _changed_calls(function, base, head),
    )


def _changed_calls(function: Function, base: Profile, head: Profile) -> dict[str, tuple[int, int]]:
    old, new = (collections.Counter[str]() for _ in range(2))
    for counts, profile in ((old, base), (new, head)):
        for name, count in _calls_around(function, profile):
            counts[name] += count
    changed = [name for name in {**old, **new} if old[name] != new[name]]
    changed.sort(key=lambda name: (name != function.name, -abs(new[name] - old[name])))
    return {name: (old[name], new[name]) for name in changed[:_MOST_CALLS]}


def _calls_around(function: Function, profile: Profile) -> Iterable[tuple[str, int]]:
    """The calls of a function, and those that it makes."""
    for (caller, callee), count in profile.calls.items():
        called = profile.places.function(callee)
        is_outermost = called.is_own and called.name.rpartition(".")[2] == callee.name
        if profile.places.function(caller) == function or (is_outermost and called == function):
            yield called.name if is_outermost else _builtin(callee.name), count


def _builtin(name: str) -> str:
    """cProfile writes `<built-in method time.sleep>` and `<method 'sort' of 'list' objects>`."""
    name = re.sub(r"<method '(\w+)' of '([\w.]+)' objects>", r"\2.\1", name)
    return re.sub(r"<built-in method (?:builtins\.)?([\w.]+).*>", r"\1", name)


def _title(function: Function) -> str:
    return f"{function.name} ({function.file})" if function.name else function.file
