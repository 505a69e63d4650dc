import json

import numpy as np
import pytest
from stored import commit_hash, hosted_runners, tachograph, write_results

from tachograph.analysis.findings import changes
from tachograph.analysis.results import read_history
from tachograph.analysis.steps import find_steps
from tachograph.errors import TachographError


def found_in(folder):
    history = read_history(folder)
    return [
        c for track in history.tracks for c in changes(history, track, find_steps(track, history.benchmarks))
    ]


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


def test_another_version_of_a_benchmark_is_not_joined(tmp_path):
    write_results(tmp_path, {"b": {"values": [1] * 6}})
    write_results(tmp_path, {"b": {"values": [2] * 6, "version": "2"}}, first=6)
    assert found_in(tmp_path) == []


@pytest.mark.parametrize(
    ("text", "message"), [("{", "line 1"), ('{"version": 1}', "asv update"), ('{"version": 2}', "not an asv")]
)
def test_a_bad_file_is_named(tmp_path, text, message):
    write_results(tmp_path, {"b": {"values": [1]}})
    (tmp_path / "box/bad.json").write_text(text)
    with pytest.raises(TachographError, match=f"bad.json.*{message}"):
        read_history(tmp_path)
