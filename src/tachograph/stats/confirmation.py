"""Which changes in one case's comparisons are confirmed, and which are suspected and need fresh pairs.

Thousands of first comparisons will suggest some changes by chance, so none of them is believed. A change is
listed only on the evidence of a comparison that was made to test it.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tachograph.model import Estimate
from tachograph.stats import creep
from tachograph.stats.decision import interval
from tachograph.stats.levels import Floats, Link, Network

CLEAR = 5 / 3  # of the tolerance: a change this large should not be missed
_NEAR = 0.75  # of the tolerance: an estimate this large is tested
_MOST_ATTEMPTS = 3
_ERRORS_FOR_CREEP = 6  # typical errors; levels that are far apart differ by a few of them
_ERRORS_TO_MOVE = 8  # typical errors; a change under the tolerance that still shows in the levels
_MOST_CREEPS = 20


@dataclass
class Reading:
    """What one case's links show."""

    network: Network
    moving: np.ndarray  # by gap
    steps: list[Link] = field(default_factory=list)
    creeps: list[Link] = field(default_factory=list)  # each without the steps that lie inside it
    suspects: list[tuple[int, int]] = field(default_factory=list)  # to confirm
    undecided: list[Link] = field(default_factory=list)  # too noisy to confirm or to rule out

    @functools.cached_property
    def levels(self) -> Floats:
        return self.network.steady_levels(self.moving)


def tail_for(earlier: int) -> float:
    """The chance of a false alarm that a confirmation is allowed, after so many others in its history."""
    return 0.005 / max(earlier, 25)


def is_suspect(found: Estimate, tolerance: float) -> bool:
    size = abs(found.centre)
    return size > 0 and (size >= _NEAR * tolerance or size + 1.5 * found.error >= CLEAR * tolerance)


def is_ruled_out(found: Estimate, tolerance: float) -> bool:
    """Stricter than not being suspect, since another comparison has already suggested a change."""
    size = abs(found.centre)
    return size == found.error == 0 or (
        size < _NEAR * tolerance and size + 3 * found.error < CLEAR * tolerance
    )


def is_change(found: Estimate, tail: float) -> bool:
    low, high = interval(found, tail)
    return low > 0 or high < 0


def read(count: int, links: Sequence[Link], tolerances: Floats) -> Reading:
    """`tolerances` has the least change that counts, from each node."""
    attempts: dict[tuple[int, int], list[Link]] = {}
    for link in links:
        if link.tail:
            attempts.setdefault((link.base, link.head), []).append(link)
    tests = {ends: _pooled(own) for ends, own in attempts.items()}
    # A comparison that raised a suspicion was chosen for being large, so it goes unless its test agrees.
    refuted = {ends for ends, test in tests.items() if not is_change(test.estimate, test.tail)}
    others = [
        link for link in links if not link.tail and (link[:2] not in refuted or not link.estimate.error)
    ]
    network = Network(count, [*others, *tests.values()])
    changes = network.changes
    reading = Reading(network, np.abs(changes) > _ERRORS_TO_MOVE * network.typical_error)

    errors = np.full(count - 1, network.typical_error * 2**0.5)
    for link in others:
        if link.head == link.base + 1:
            errors[link.base] = link.estimate.error
    residuals = changes.copy()
    near = np.abs(changes) + 1.5 * errors >= _NEAR * tolerances[:-1]
    for gap in sorted({*np.flatnonzero(near).tolist(), *(base for base, head in tests if head == base + 1)}):
        tolerance, test = tolerances[gap], tests.get((gap, gap + 1))
        if test is None:
            change = changes[gap] * (abs(changes[gap]) > 1e-9)  # less the solver's rounding
            if is_suspect(Estimate(change, errors[gap], 1), tolerance):
                reading.suspects.append((gap, gap + 1))
        elif is_change(test.estimate, test.tail):
            reading.moving[gap] = True
            if abs(changes[gap]) >= tolerance and changes[gap] * test.estimate.centre > 0:
                # The test shows that there is a change, and all the links together how large it is.
                reading.steps.append(
                    test._replace(estimate=test.estimate._replace(centre=float(changes[gap])))
                )
                residuals[gap] = 0
        elif abs(test.estimate.centre) > tolerance or _is_disputed(test, links, tolerance):
            if len(attempts[gap, gap + 1]) < _MOST_ATTEMPTS:
                reading.suspects.append((gap, gap + 1))
            else:
                reading.undecided.append(test)
    for gap, _ in reading.suspects:
        reading.moving[gap], residuals[gap] = True, 0
    _add_creeps(reading, residuals, list(tests.values()), tolerances)
    return reading


def _add_creeps(reading: Reading, residuals: Floats, every_test: Sequence[Link], tolerances: Floats) -> None:
    network, tests = reading.network, [test for test in every_test if test.head > test.base + 1]
    stepped = np.concatenate([[0], np.cumsum(network.changes - residuals)])
    least = np.maximum(tolerances, _ERRORS_FOR_CREEP * network.typical_error)
    for _ in range(_MOST_CREEPS):
        drift = np.concatenate([[0], np.cumsum(residuals)])
        if (window := creep.steepest(drift, least)) is None:
            return
        start, end = window
        size, residuals[start:end] = float(drift[end] - drift[start]), 0
        if network.parts[start] != network.parts[end]:
            continue
        alike = [test for test in tests if _overlap(window, (test.base, test.head)) >= 0.7]
        if not alike:
            reading.suspects.append(window)
            reading.moving[start:end] = True
            continue
        test = max(alike, key=lambda test: _overlap(window, (test.base, test.head)))
        own = test.estimate._replace(centre=test.estimate.centre - stepped[test.head] + stepped[test.base])
        if is_change(own, test.tail) and own.centre * size > 0 and abs(own.centre) >= tolerances[start]:
            reading.creeps.append(Link(start, end, own._replace(centre=size), test.tail))
            reading.moving[start:end] = True
            # One step that was measured too small can pass for a creep.
            gap = start + int(np.argmax(np.diff(drift[start : end + 1]) * np.sign(size)))
            if (drift[gap + 1] - drift[gap]) / size > 1 / 3 and not any(
                t[:2] == (gap, gap + 1) for t in every_test
            ):
                reading.suspects.append((gap, gap + 1))
        elif abs(own.centre) > tolerances[start]:
            reading.undecided.append(test)


def _is_disputed(test: Link, links: Sequence[Link], tolerance: float) -> bool:
    """Whether a first comparison was sure of a change that its test has not ruled out."""
    firsts = (link.estimate for link in links if link[:2] == test[:2] and not link.tail)
    is_sure = any(abs(first.centre) >= max(tolerance, 4 * first.error) for first in firsts)
    return is_sure and not is_ruled_out(test.estimate, tolerance)


def _overlap(first: tuple[int, int], second: tuple[int, int]) -> float:
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared / (max(first[1], second[1]) - min(first[0], second[0]))


def _pooled(attempts: Sequence[Link]) -> Link:
    centres, errors, freedoms = np.array([link.estimate for link in attempts]).T
    if len(attempts) == 1 or not errors.all():
        return attempts[int(errors.argmin())]
    weights = freedoms / errors  # between equal weights and inverse variances, which flatter a lucky attempt
    weights /= weights.sum()
    variances = (weights * errors) ** 2
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    pooled = Estimate(float(weights @ centres), float(variances.sum() ** 0.5), float(freedom))
    return attempts[-1]._replace(estimate=pooled)
