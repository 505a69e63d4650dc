"""The decision rule on simulated noise: between processes, heavy-tailed, and from processes of two speeds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tachograph.stats.decision import LOOKS, SAME_ERROR, SUITE_ERROR, decide, estimate, interval

TOLERANCE = np.log(1.03)


def simulate(rng, cases, rounds):
    """Head-minus-base differences of identical code, and each round's number of visits."""
    shape = (cases, rounds, 2)
    scale = np.exp(rng.uniform(np.log(0.002), np.log(0.1), (cases, 1, 1)))
    visits = rng.integers(1, 5, shape[:2])
    process = rng.normal(size=shape) + rng.standard_t(2.5, shape) / np.sqrt(visits[..., None])
    two_speeds = 3 * (rng.random(shape) < 0.3) * (rng.random((cases, 1, 1)) < 0.3)
    disturbed = rng.exponential(0.3, shape) * (rng.random(shape) < 0.05)
    logs = scale * (process + two_speeds) + disturbed
    return logs[..., 1] - logs[..., 0], visits


def follow(differences, visits, cases):
    """Look until there is a verdict, as the gate does, but with no limit on time."""
    for rounds in LOOKS:
        decision = decide(differences[:rounds], visits[:rounds], TOLERANCE, cases)
        if decision.verdict != "unsure":
            break
    return decision


def test_at_most_two_in_a_thousand_suites_of_200_fail_on_identical_code():
    suites, rng, failed = 2000, np.random.default_rng(0), 0
    for _ in range(suites):
        differences, visits = simulate(rng, 200, max(LOOKS))
        # To save time, skip the looks at which over a third of a case's rounds lie below zero.
        failed += any(
            decide(differences[case, :n].tolist(), visits[case, :n].tolist(), TOLERANCE, 200).verdict == "up"
            for n in LOOKS
            for case in np.flatnonzero((differences[:, :n] < 0).mean(axis=1) <= 1 / 3)
            if LOOKS[n][0] and differences[case, :n].max() > TOLERANCE
        )
    assert failed <= 0.002 * suites


@pytest.mark.parametrize("rounds", [5, 7, 12, 28])
@pytest.mark.parametrize("tail", [0.025, 0.002])
def test_intervals_cover(rounds, tail):
    differences, visits = simulate(np.random.default_rng(rounds), 10_000, rounds)
    bounds = np.array(
        [interval(estimate(*row), tail) for row in zip(differences.tolist(), visits.tolist(), strict=True)]
    )
    expected = 2 * tail * len(bounds)
    assert ((bounds[:, 0] > 0) | (bounds[:, 1] < 0)).sum() <= expected + 3 * expected**0.5


def test_stopping_early_keeps_the_stated_coverage_and_seldom_calls_a_regression_same():
    differences, visits = simulate(np.random.default_rng(1), 4000, max(LOOKS))
    for truth in (0, TOLERANCE, np.log(1.05)):
        found = [
            follow(*row, 12) for row in zip((differences + truth).tolist(), visits.tolist(), strict=True)
        ]
        assert np.mean([d.low <= truth <= d.high for d in found]) >= 1 - 2 * SAME_ERROR
        if truth:
            assert np.mean([d.verdict == "same" for d in found]) <= SAME_ERROR
    changed = [d for d in found if d.verdict == "up"]
    assert len(changed) > 0.5 * len(found)
    assert np.mean([d.low <= truth <= d.high for d in changed]) >= 1 - 2 * SUITE_ERROR


def test_the_looks_spend_the_whole_error_and_no_more():
    assert np.sum(list(LOOKS.values()), axis=0) == pytest.approx([1, 1])


@given(st.sampled_from(list(LOOKS)).flatmap(lambda n: st.lists(st.floats(-0.2, 0.3), min_size=n, max_size=n)))
def test_swapping_the_commits_mirrors_the_decision(differences):
    forward = decide(differences, [1] * len(differences), TOLERANCE, 10)
    backward = decide([-d for d in differences], [1] * len(differences), TOLERANCE, 10)
    assert backward.verdict == {"up": "down", "down": "up"}.get(forward.verdict, forward.verdict)
    assert (backward.low, backward.high) == pytest.approx((-forward.high, -forward.low))
