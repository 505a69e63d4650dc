"""The order in which commits are measured."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tachograph.history.order import next_commit


def order(truth, most):
    values, waiting, taken = np.full(truth.shape, np.nan), set(range(len(truth))), []
    while waiting and len(taken) < most:
        taken.append(next_commit(values, waiting))
        waiting.remove(taken[-1])
        values[taken[-1]] = truth[taken[-1]]
    return taken


@given(st.lists(st.sampled_from([1, 2, 0, -1, np.nan]), min_size=1, max_size=40))
def test_every_commit_comes_once_and_the_ends_first(series):
    taken = order(np.array(series, float)[:, None], len(series))
    assert sorted(taken) == list(range(len(series)))
    assert set(taken[:2]) == {0, len(series) - 1}


@given(st.integers(1, 999), st.sampled_from([0.5, 1.15]))
def test_25_of_1000_commits_span_the_range_and_find_a_step(step, ratio):
    truth = np.random.default_rng(step).normal(1, 0.003, (1000, 5))
    truth[step:, 2] *= ratio
    taken = order(truth, 25)
    assert {step - 1, step} <= set(taken)
    assert np.diff(sorted(taken)).max() <= 250
