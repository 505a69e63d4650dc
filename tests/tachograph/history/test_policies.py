"""What the history measures and concludes, against a fake engine."""

import dataclasses
import json

import numpy as np
import pytest
from fake_history import NAME, FakeHistory
from pytest import approx
from stored import write_results

from tachograph.errors import TachographError
from tachograph.history.paired import read_paired
from tachograph.history.records import read_records


def flat(commits, cases=3):
    return np.full((commits, cases), 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_steps_and_creep_over_three_runs_on_unlike_runners(tmp_path, seed):
    truth = flat(30, 6)
    truth[10:, 0] *= 1.05
    truth[17:, 1] *= 0.95
    truth[29:, 2] *= 1.05
    truth[:, 3] *= 1.01 ** np.clip(np.arange(30) - 7, 0, 10)
    history = FakeHistory(tmp_path, truth, seed=seed)
    for start, history.slowness in ((0, 1), (10, 2.3), (20, 0.8)):
        history.run(range(start, start + 10))

    *steps, creep = history.steps()
    assert steps == [
        (0, 9, 10, approx(1.05, abs=0.02)),
        (1, 16, 17, approx(0.95, abs=0.02)),
        (2, 28, 29, approx(1.05, abs=0.02)),
    ]
    assert creep == (3, approx(7, abs=2), approx(17, abs=2), approx(1.105, abs=0.025))
    assert history.levels() == approx(truth, rel=0.025)
    for step in read_paired(history.files()).steps:
        assert (step.low < step.ratio < step.high, step.creep) == (True, step.case.params == ("3",))
        assert json.loads(json.dumps(dataclasses.asdict(step)))["worse"] is (step.ratio > 1)


def test_a_long_chain_of_nightly_runs_neither_wanders_nor_raises_an_alarm(tmp_path):
    history = FakeHistory(tmp_path, flat(100, 6), noise=np.geomspace(0.005, 0.04, 6))
    for start in range(0, 100, 5):
        history.slowness = history.rng.uniform(0.5, 2) if start else 1
        history.run(range(start, start + 5))
    assert history.steps() == []
    assert history.levels() == approx(flat(100, 6), rel=0.02)


def test_the_largest_change_is_confirmed_first(tmp_path):
    history = FakeHistory(tmp_path, [[1.0], [1.1], [0.2], [0.3]], noise=0.002)
    history.run()
    assert [history.place[job.commit] for job in history.jobs if job.rule.purpose == "confirm"] == [2, 3, 1]


def test_a_first_comparison_alone_is_never_believed(tmp_path):
    history = FakeHistory(tmp_path, [[1.0], [1.4]])
    assert history.run(most_jobs=2).unconfirmed() == [f"{NAME}(0) at {history.commits[1][:8]}"]
    assert history.steps() == []
    history.truth[:] = 1.4  # it was a disturbance
    assert history.run().unconfirmed() == []
    assert (history.steps(), history.jobs[-1].rule.purpose) == ([], "confirm")
    assert history.levels() == approx(1.4, rel=0.01)


def test_unpaired_results_are_continued_and_kept(tmp_path):
    history = FakeHistory(tmp_path, np.array([[1], [1], [1], [1.5], [1.5], [1.5]]) * 7)
    for first in (0, 4):
        stored = {"values": [2.0 + first / 4], "params": [["0"]]}
        write_results(tmp_path, {NAME: stored}, hashes=history.commits, first=first)
    before = [path.read_bytes() for path in history.files()]

    history.run(cpu="another")

    assert [history.files()[i].read_bytes() for i in (0, 4)] == before
    assert history.levels()[:, 0] == approx([2, 2, 2, 3, 3, 3], rel=0.02)
    assert history.steps() == [(0, 2, 3, approx(1.5, rel=0.02))]
    assert [json.loads(path.read_text())["params"] for path in history.files()] == [{"machine": "box"}] * 6

    history.run([0], force=True)
    (record,) = (r for r in read_records(history.files()[0].with_suffix(".pairs.jsonl")) if r.subject)
    assert record.replaced[NAME]["result"] == [2]


def test_an_edited_benchmark_starts_a_segment_and_hides_no_step(tmp_path):
    history = FakeHistory(tmp_path, [[1], [2], [2], [3], [3]])
    history.run(range(3))
    history.truth *= 10
    history.method = "second"
    history.run()
    assert history.steps() == [(0, 0, 1, approx(2, rel=0.03)), (0, 2, 3, approx(1.5, rel=0.03))]
    assert history.levels()[:, 0] == approx([1, 2, 2, 30, 30], rel=0.03)
    assert read_paired(history.files()).edited == {NAME: {history.commits[3]}}


def test_each_branch_is_compared_along_its_own_line(tmp_path):
    history = FakeHistory(tmp_path, [[2], [2], [1], [2], [1], [2]])
    history.branches = [[history.commits[i] for i in own] for own in ((0, 1, 2, 4), (0, 1, 3, 5))]
    history.run()
    assert (history.steps(0), history.steps(1)) == ([(0, 1, 2, approx(0.5, rel=0.03))], [])


def test_a_line_that_loses_its_start_keeps_its_level(tmp_path):
    history = FakeHistory(tmp_path, flat(8, 1))
    for place in range(5):
        history.run([place])
    history.branches, history.slowness = [history.commits[3:]], 3  # as in a shallow clone
    history.run(range(5, 8))
    assert history.levels() == approx(1e-3, rel=0.02)


def test_a_step_is_found_across_failures(tmp_path):
    history = FakeHistory(tmp_path, [[1, np.nan], [np.nan, np.nan], [9, 9], [2, 5], [2, 5]])
    history.unbuilt = {2}
    failures = [failure for place in range(5) for failure in history.run([place]).failures]
    assert history.steps() == [(0, 0, 3, approx(2, rel=0.03))]
    assert history.levels()[4] == approx([2, 5], rel=0.03)
    assert (len(failures), "does not build" in failures[2]) == (3, True)

    history.unbuilt = set()
    history.run([2], retry_failed=True)
    assert [step[:3] for step in history.steps()] == [(0, 0, 2), (0, 2, 3), (1, 2, 3)]


@pytest.mark.parametrize("seed", range(4))
def test_a_step_between_two_runs_is_narrowed_to_its_commit(tmp_path, seed):
    truth, place = flat(65), 5 + 17 * seed
    truth[place:, 0] *= 1.08
    truth[40:, 1] *= 0.5
    history = FakeHistory(tmp_path, truth, seed=seed)
    history.unbuilt = {32}
    history.run([0])
    assert history.run([64]).failures == []
    assert [step[:3] for step in history.steps()] == [(0, place - 1, place), (1, 39, 40)]
    assert len(history.files()) <= 16


def test_narrowing_can_be_left_out_and_ends_at_commits_that_do_not_build(tmp_path):
    history = FakeHistory(tmp_path, [[1]] * 4 + [[2]] * 5)
    history.unbuilt = {3, 4}
    history.run([0, 8], narrow=False)
    assert [step[:3] for step in history.steps()] == [(0, 0, 8)]
    history.run([8])
    assert [step[:3] for step in history.steps()] == [(0, 2, 5)]
    assert history.run([8]).handed_out == 0


def test_force_replaces_a_wrong_measurement(tmp_path):
    history = FakeHistory(tmp_path, [[1], [1], [2], [1]])
    history.run()
    history.truth[2] = 1
    history.run([2], force=True)
    assert (history.steps(), history.levels()) == ([], approx(1, rel=0.02))


def test_exact_values_are_stored_as_they_are(tmp_path):
    truth = [[0, -4, 100], [0, -4, 101], [3, -2, 101], [3, -2, 50]]
    history = FakeHistory(tmp_path, truth, noise=0, kind="track")
    history.run()
    assert history.levels().tolist() == truth
    assert history.steps() == [(0, 1, 2, None), (1, 1, 2, None), (2, 2, 3, approx(50 / 101))]


def test_comparisons_are_the_truth_and_only_grow(tmp_path):
    history = FakeHistory(tmp_path, flat(8))
    history.run(range(4)).settle()
    before, levels = {p: p.read_bytes() for p in tmp_path.glob("box/*.pairs.jsonl")}, history.levels()
    for path in history.files():
        path.unlink()
    jobs = len(history.jobs)
    history.run(range(4))
    assert (len(history.jobs), history.levels()) == (jobs, approx(levels, rel=0.002))

    history.slowness = 2
    history.run()
    assert all(path.read_bytes().startswith(content) for path, content in before.items())
    hardware = [read_records(p.with_suffix(".pairs.jsonl"))[0].hardware["cpu"] for p in history.files()]
    assert hardware == ["1.0 times slower"] * 4 + ["2 times slower"] * 4


def test_jobs_may_overlap_and_come_back_in_any_order(tmp_path):
    truth = flat(20)
    truth[13:, 1] *= 1.2
    history = FakeHistory(tmp_path, truth)
    backlog, busy = history.backlog(), []
    while busy := busy + list(filter(None, (backlog.take() for _ in range(4 - len(busy))))):
        job = busy.pop(history.rng.integers(len(busy)))
        backlog.give_back(job) if history.rng.random() < 0.2 else backlog.finish(job, history.perform(job))
    assert (history.steps(), len(history.files())) == ([(1, 12, 13, approx(1.2, rel=0.02))], 20)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('{"version":1', '{"version":2', "newer"), ('"head"', '"hed"', "head"), ("}\r\n", "", "JSON")],
)
def test_stored_comparisons_are_checked_as_they_are_read(tmp_path, old, new, message):
    history = FakeHistory(tmp_path, flat(1))
    history.run()
    path = history.files()[0].with_suffix(".pairs.jsonl")
    records, text = read_records(path), "\r\n" + path.read_text().replace("\n", "\r\n")
    path.write_text(text, encoding="utf-8-sig")
    assert read_records(path) == records
    path.write_text(text.replace(old, new))
    with pytest.raises(TachographError, match=f"pairs.jsonl, line 2.*{message}"):
        read_records(path)
