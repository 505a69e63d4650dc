import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tachograph.model import Estimate
from tachograph.stats import confirmation
from tachograph.stats.levels import Link, Network


@given(st.integers(0, 10_000), st.sampled_from([2, 7, 150]))
def test_levels_are_the_weighted_least_squares_solution(seed, count):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=count)
    ends = [(i, i + 1) for i in range(count - 1)]
    ends += [sorted(rng.choice(count, 2, replace=False)) for _ in range(count // 2)]
    errors = rng.uniform(0.005, 0.02, len(ends))
    design = np.array([np.eye(count)[b] - np.eye(count)[a] for a, b in ends])
    measured = design @ truth + errors * rng.uniform(-0.5, 0.5, len(ends))
    links = [Link(*pair, Estimate(d, e, 9)) for pair, d, e in zip(ends, measured, errors, strict=True)]
    expected = np.linalg.lstsq(design[:, 1:] / errors[:, None], measured / errors)[0]
    assert Network(count, links).levels == pytest.approx([0, *expected], abs=1e-7)


@pytest.mark.parametrize(("error", "suspects"), [(0.011, [(0, 1)]), (0.003, [])])
def test_only_a_precise_test_overrules_a_sure_first_comparison(error, suspects):
    links = [Link(0, 1, Estimate(0.044, 0.005, 6)), Link(0, 1, Estimate(1.8 * error, error, 6), 2e-4)]
    reading = confirmation.read(2, links, np.full(2, 0.03))
    assert (reading.steps, reading.suspects) == ([], suspects)
