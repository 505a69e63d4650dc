"""The history measures what a commit can affect, and checks the rest now and then."""

import gzip
import json

import numpy as np
import pytest
from fake_history import NAME, FakeHistory
from toy import Toy

from tachograph.footprints import store
from tachograph.footprints.footprint import Footprint
from tachograph.model import CaseId


def history_with(folder, steps, affecting, count=60, **options):
    truth = np.ones((count, 1))
    for place, ratio in steps.items():
        truth[place:] *= ratio
    history = FakeHistory(folder, truth, **options)
    history.affecting = affecting
    return history


def test_only_affected_commits_are_measured(tmp_path):
    history = history_with(tmp_path, {20: 1.1}, {20, 45})
    backlog = history.run()
    assert [step[1:3] for step in history.steps()] == [(19, 20)]
    assert backlog.measured <= 4
    assert history.levels() / history.levels()[0] == pytest.approx(history.truth, rel=0.02)
    assert history_with(tmp_path / "all", {}, set(), count=5).run(measure_all=True).measured == 5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("affecting", [set(), {5, 15}])
@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_change_that_footprints_miss_is_found_at_its_commit(tmp_path, affecting, one_by_one, seed):
    missed = 3 + 7 * seed
    history = history_with(tmp_path, {missed: 1.1}, affecting, count=28, seed=seed)
    for places in [[place] for place in range(28)] if one_by_one else [None]:
        history.run(places)
    assert history.steps() == [(0, missed - 1, missed, pytest.approx(1.1, abs=0.02))]
    assert history.levels() / history.levels()[0] == pytest.approx(history.truth, rel=0.025)


def test_a_missed_change_of_a_tracked_value_is_found(tmp_path):
    history = history_with(tmp_path, {9: 2}, set(), count=26, noise=0, kind="track")
    history.run()
    assert history.steps() == [(0, 8, 9, pytest.approx(2))]
    assert history.levels() == pytest.approx(history.truth)


def test_stored_footprints_come_back_and_others_are_dropped(tmp_path):
    path, shared = tmp_path / "commit.gz", Footprint(modules=frozenset({"site/a.py"}))
    footprints = {
        CaseId("f", (p,)): shared | Footprint(functions=frozenset({("site/a.py", p)})) for p in "xy"
    }
    for key, footprint in footprints.items():
        store.add(path, {key: footprint})
    assert store.read(path) == footprints
    newer = {**json.loads(gzip.decompress(path.read_bytes())), "version": 0}
    for contents in (path.read_bytes()[:20], gzip.compress(json.dumps(newer).encode())):
        path.write_bytes(contents)
        assert store.read(path) == {}


@pytest.mark.e2e
def test_an_unaffected_commit_runs_no_benchmark_in_a_later_run(tmp_path, env_dir):
    suite = f"""
        import toy
        def track_it():
            with open("{tmp_path}/calls", "a") as calls: calls.write(".")
            return toy.used()
    """
    toy, calls = Toy(tmp_path, env_dir), []
    for used, unused in ((1, 1), (1, 2), (1, 3), (2, 3)):
        library = f"def used(): return {used}\ndef unused(): return {unused}"
        commit = toy.commit({"benchmarks/suite.py": suite, "src/toy/__init__.py": library})
        toy.run("tachograph", "run", "HEAD^!")
        assert toy.results(commit) == {"suite.track_it": [used]}
        calls.append(len((tmp_path / "calls").read_text()))
    assert np.diff(calls).tolist()[:2] == [1, 0]  # one trace, which is then kept


def test_a_commit_is_compared_with_one_that_has_the_same_benchmarks(tmp_path):
    history = history_with(tmp_path, {}, None, count=9)
    history.run([0, 8])
    history.name = "suite.time_other"
    history.run([3, 5])
    history.name, history.jobs = NAME, []
    history.run([4])
    assert [history.place[job.others[0]] for job in history.jobs] == [0]


def test_a_range_that_new_results_split_is_not_confirmed(tmp_path):
    history = history_with(tmp_path, {2: 1.5}, None, count=4)
    history.run([0, 3], most_jobs=2)
    history.jobs = []
    history.run()
    confirmed = [job for job in history.jobs if job.rule.purpose == "confirm"]
    assert [(history.place[job.others[0]], history.place[job.commit]) for job in confirmed] == [(1, 2)]
