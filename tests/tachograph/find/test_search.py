"""The search against a fake engine."""

import numpy as np
import pytest
from fake_history import FakeHistory
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tachograph.find.search import Search


class FakeBench(FakeHistory):
    def __init__(self, count, steps, cases=1, **options):
        """`steps` gives a ratio by (case, commit)."""
        truth = np.ones((count, cases))
        for (case, place), ratio in steps.items():
            truth[place:, case] *= ratio
        super().__init__(None, truth, **options)
        self.built, self.compared, self.edits = set(), 0, ()

    def measure(self, base, head, cases, rule):
        self.built |= {base, head}
        self.compared += 1
        if self.unbuilt & {self.place[base], self.place[head]}:
            return []
        return [self.measurement(case, base, head, rule) for case in cases]

    def unaffected(self, commit, other, cases):
        first, last = sorted((self.place[commit], self.place[other]))
        is_affected = self.affecting is None or any(first < place <= last for place in self.affecting)
        return [] if is_affected else [case.id for case in cases]

    def likely(self, line, cases):
        return [self.commits[place] for place in self.edits]

    def merged(self, commit, known):
        return []

    def find(self):
        """Each step as (case, previous commit, commit, kind, ratio)."""
        self.result = Search(self, self.cases()).run(self.commits)
        return sorted(
            (
                int(step.case.params[0]),
                *(self.place[commit] for commit in (step.previous, step.commit)),
                step.kind,
                step.measurement.ratio(step.change.centre),
            )
            for step in self.result.steps
        )


def test_one_small_step_among_many_commits_takes_few_builds():
    benches = [FakeBench(65, {(0, 1 + 3 * seed): 1.05}, noise=0.015, seed=seed) for seed in range(20)]
    assert [[step[:4] for step in bench.find()] for bench in benches] == [
        [(0, 3 * seed, 1 + 3 * seed, "commit")] for seed in range(20)
    ]
    assert np.mean([len(bench.built) for bench in benches]) < 9


@given(st.dictionaries(st.tuples(st.integers(0, 2), st.integers(1, 39)), st.floats(1.1, 3), max_size=6))
def test_every_step_of_every_case_is_found(steps):
    steps = {key: 1 / ratio if key[0] == 2 else ratio for key, ratio in steps.items()}
    assert FakeBench(40, steps, cases=3, noise=0.005).find() == [
        (case, place - 1, place, "commit", approx(ratio, rel=0.02))
        for (case, place), ratio in sorted(steps.items())
    ]


def test_a_gain_does_not_hide_a_regression():
    found = FakeBench(30, {(0, 4): 1.2, (0, 6): 0.5}).find()
    assert found == [(0, 3, 4, "commit", approx(1.2, rel=0.02)), (0, 5, 6, "commit", approx(0.5, rel=0.02))]


def test_equal_ends_build_nothing_between():
    for seed in range(20):
        bench = FakeBench(30, {}, cases=5, noise=0.02, seed=seed)
        assert (bench.find(), len(bench.built)) == ([], 2)


def test_a_case_that_is_too_noisy_or_fails_at_an_end_is_named():
    bench = FakeBench(9, {(1, 5): np.nan}, cases=2, noise=[0.5, 0.01])
    assert bench.find() == []
    assert [key.params for key in bench.result.unsure] == [("0",)]
    assert {key.params: blame.where for key, blame in bench.result.failing.items()} == {("1",): "head"}


def test_commits_that_do_not_build_or_run_are_passed_over():
    bench = FakeBench(33, {(0, 9): 1.2, (0, 25): 1.2, (1, 20): 2}, cases=2)
    bench.unbuilt = {16, 7, 24, 25, 26}
    bench.truth[1:19, 1] = np.nan
    assert [step[:4] for step in bench.find()] == [
        (0, 8, 9, "commit"),
        (0, 23, 27, "untested"),
        (1, 19, 20, "commit"),
    ]


@pytest.mark.parametrize("affecting", [{21}, set(), {3, 40}])
def test_footprints_spare_comparisons_and_hide_nothing(affecting):
    bench = FakeBench(64, {(0, 21): 1.1})
    bench.affecting = affecting
    assert [step[:4] for step in bench.find()] == [(0, 20, 21, "commit")]
    assert (bench.compared == 3) == (affecting == {21})


@pytest.mark.parametrize(("edits", "most_builds"), [([300], 4), ([7, 300, 410], 5), ([7, 410], 15)])
def test_commits_that_edit_the_case_are_tried_first(edits, most_builds):
    bench = FakeBench(500, {(0, 300): 1.2})
    bench.edits = edits
    assert [step[:4] for step in bench.find()] == [(0, 299, 300, "commit")]
    assert len(bench.built) <= most_builds


def test_small_changes_that_add_up_are_a_creep():
    bench = FakeBench(65, {(0, place): 1.01 for place in range(33, 38)} | {(0, 9): 1.3}, noise=0.002)
    step, creep = bench.find()
    assert step[:4] == (0, 8, 9, "commit")
    assert creep[1:] == (32, approx(38, abs=2), "creep", approx(1.045, abs=0.01))


def test_an_exact_value_from_zero():
    bench = FakeBench(12, {}, noise=0, kind="track")
    bench.truth[:, 0] = [0] * 3 + [0.1] * 4 + [0.3] * 5
    assert bench.find() == [(0, 2, 3, "commit", None), (0, 6, 7, "commit", approx(3))]
