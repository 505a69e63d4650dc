import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stored import commit_hash, found_in, hosted_runners, tachograph, write_results

from tachograph.errors import TachographError
from tachograph.history.reading.folder import read_history
from tachograph.stats import segments


def suite(values):
    return {f"b{i}": {"values": column} for i, column in enumerate(values.T)}


@pytest.mark.parametrize(("size", "from_end"), [(1.1, 50), (1.06, 50), (1.15, 5), (0.5, 50)])
def test_steps_among_hosted_runners(tmp_path, size, from_end):
    values = hosted_runners(np.random.default_rng(from_end))
    values[-from_end:, :6] *= size
    values[::17, 3] = np.nan
    write_results(tmp_path, suite(values))
    found = found_in(tmp_path)
    assert sorted(change.name for change in found) == [f"b{i}" for i in range(6)]
    near = {commit_hash(120 - from_end + offset) for offset in (-1, 0, 1)}
    assert sum(change.commit in near for change in found) >= 5
    assert [change.ratio for change in found] == pytest.approx([size] * 6, rel=0.04)


def test_steps_in_a_suite_too_wide_to_gauge_the_runs_by_every_series(tmp_path):
    values = hosted_runners(np.random.default_rng(0), runs=60, series=600)
    values[30:, :7] *= 1.2
    write_results(tmp_path, suite(values))
    assert {(c.name, c.commit) for c in found_in(tmp_path)} == {(f"b{i}", commit_hash(30)) for i in range(7)}


def test_a_shift_of_the_whole_suite_is_its_own_finding(tmp_path):
    values = hosted_runners(np.random.default_rng(0))
    values[60:, 1:] *= 2  # the first benchmark stands still, and so has not changed
    values[60:, 2] *= 1.5
    write_results(tmp_path, suite(values))
    done = tachograph("steps", tmp_path, "--json", tmp_path / "out")
    report = json.loads((tmp_path / "out").read_text())
    ((shift,), (step,)) = report["suite"], report["steps"]
    assert (shift["commit"], shift["ratio"]) == (commit_hash(60), pytest.approx(2, rel=0.15))
    assert (step["name"], step["params"], step["ratio"]) == ("b2", [], pytest.approx(3, rel=0.15))
    assert "the whole suite" in done.stdout


def test_a_step_in_a_group_that_shares_its_noise_is_not_hidden(tmp_path):
    rng = np.random.default_rng(0)
    values = hosted_runners(rng)
    values[:, :20] *= np.exp(rng.normal(0, 0.05, (120, 1)))
    values[70:, :20] *= 1.6
    write_results(tmp_path, suite(values))
    assert {change.name for change in found_in(tmp_path) if change.ratio > 1.3} == {
        f"b{i}" for i in range(20)
    }


@pytest.mark.parametrize(
    ("after", "kind"),
    [
        (lambda n: 1e-6 + 1e-9 * n**2, "n^1.0 → n^2.0"),
        (lambda n: 2e-6 + 2e-8 * n, "constant factor"),
        (lambda n: 5e-6 + 1e-8 * n, "overhead"),
    ],
)
def test_the_kind_of_change_is_named(tmp_path, after, kind):
    sizes = 4.0 ** np.arange(2, 9)
    values = np.array([1e-6 + 1e-8 * sizes] * 6 + [after(sizes)] * 6) * np.random.default_rng(0).normal(
        1, 0.005, (12, 7)
    )
    write_results(
        tmp_path, {"b": {"values": values, "params": [[f"{n:.0f}" for n in sizes]], "param_names": ["n"]}}
    )
    assert {(change.kind, change.commit) for change in found_in(tmp_path)} == {(kind, commit_hash(6))}


def test_short_histories_zeros_and_higher_is_better(tmp_path):
    track = {"type": "track", "unit": "things"}
    benchmarks = {
        "time": {"values": [1, 1.01, 0.1]},
        "errors": {"values": [0, 0, 3], **track},
        "rate": {"values": [5, 9, 9], **track, "higher_is_better": True},
        "pages": {"values": [4096, 0, 12288], "type": "peakmemory", "unit": "bytes"},
        "skipped": {"values": [np.nan] * 3},
    }
    write_results(tmp_path, benchmarks)
    assert {c.name: (c.worse, c.ratio) for c in found_in(tmp_path)} == {
        "time": (False, pytest.approx(0.1, rel=0.01)),
        "errors": (True, None),
        "rate": (False, 1.8),
    }


def test_a_change_of_pins_is_joined_and_marked_but_a_matrix_is_not(tmp_path):
    write_results(tmp_path, {"b": {"values": [1] * 6}}, environment="old", pins={"numpy": "1"})
    write_results(tmp_path, {"b": {"values": [2] * 6}}, environment="new", pins={"numpy": "2"}, first=6)
    ((change),) = found_in(tmp_path)
    assert (change.ratio, change.environment) == (2, "numpy 1 → 2")
    write_results(tmp_path, {"b": {"values": [7] * 12}}, environment="other", pins={"numpy": "3"})
    assert sorted(track.name for track in read_history(tmp_path).tracks) == ["box, numpy 2", "box, numpy 3"]


def test_a_few_series_that_move_are_not_the_whole_suite(tmp_path):
    """The median jumps here, since it lies between series that later get much faster and four that halve."""
    values = np.exp(np.random.default_rng(0).normal(0, 0.005, (90, 11)))
    values[20:, :4] /= 2
    values[40:, 4:8] /= 30
    write_results(tmp_path, suite(values))
    found = {
        (change.name, change.commit) for change in found_in(tmp_path) if change.commit == commit_hash(20)
    }
    assert found == {(f"b{i}", commit_hash(20)) for i in range(4)}


@pytest.mark.parametrize("missing", [np.s_[6:, 3:], np.s_[:9, 3:]], ids=["fail after", "added later"])
def test_a_step_is_not_overhead_for_lack_of_large_sizes(tmp_path, missing):
    values = np.tile([1.0, 10, 100, 1000, 10_000], (12, 1))
    values[6:] *= 5000
    values[missing] = np.inf
    grid = {"params": [["1", "10", "100", "1000", "10000"]], "param_names": ["n"]}
    write_results(tmp_path, {"b": {"values": values, **grid}})
    kinds = [change.kind for change in found_in(tmp_path)]
    assert kinds == [""] * 3 if missing[0].start else kinds == ["constant factor"] * 3


def test_a_regression_stands_until_its_level_comes_back(tmp_path):
    levels = {"fixed": [1, 2000, 300, 1.01], "partly": [1, 4, 2, 2], "again": [1, 2, 1, 3]}
    benchmarks = {name: {"values": np.repeat(own, 8)} for name, own in levels.items()}
    benchmarks["dip"] = {"values": np.repeat([60, 0.03, 70, 8], [12, 4, 8, 8])}
    benchmarks["reverted"] = {"values": np.repeat([60, 30, 60], [12, 4, 16])}
    write_results(tmp_path, benchmarks)
    fates = {(c.name, c.commit): (c.undone_at, c.remaining) for c in found_in(tmp_path) if c.worse}
    assert fates == {
        ("fixed", commit_hash(8)): (commit_hash(24), None),
        ("dip", commit_hash(16)): (commit_hash(24), None),
        ("reverted", commit_hash(16)): (None, 2),
        ("partly", commit_hash(8)): (None, 2),
        ("again", commit_hash(8)): (commit_hash(16), None),
        ("again", commit_hash(24)): (None, 3),
    }


@given(st.lists(st.floats(-30, 30, width=32), min_size=1, max_size=7), st.sampled_from([2, 5]))
def test_the_path_is_the_cheapest_of_all_segmentations(points, freedom):
    points = np.array(points, np.float32)

    def cost(switches):
        costs = (freedom + 1) / 2 * np.log1p((points[:, None] - points).astype(float) ** 2 / freedom)
        return sum(part.sum(axis=0).min() for part in np.split(costs, switches)) + 14 * len(switches)

    places = range(1, len(points))
    cheapest = min(cost(list(own)) for n in range(len(points)) for own in itertools.combinations(places, n))
    for find_path in (segments._cheapest_path, segments._compiled_path()):
        assert cost(find_path(points, np.ones(len(points)), points, freedom)) == pytest.approx(
            cheapest, abs=1e-3
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "line 1"),
        ('{"version": 1}', "format 1"),
        ('{"version": 3}', "version 1 or 2"),
        ('{"version": 2}', "not an asv"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    write_results(tmp_path, {"b": {"values": [1]}})
    (tmp_path / "box/bad.json").write_text(text)
    with pytest.raises(TachographError, match=f"bad.json.*{message}"):
        read_history(tmp_path)
