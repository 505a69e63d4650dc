"""Reading a history: branches, versions, conditions, odd files, thresholds and paired results."""

import json

import numpy as np
import pytest
from stored import commit_hash, edit_results, found_in, tachograph, write_results
from toy import Toy

from tachograph.asv_compat.results import read_document, rows_of
from tachograph.history.reading.folder import read_history
from tachograph.model import CaseId, PairedHistory, PairedStep

STEP = [1.0] * 4 + [2.0] * 4


def lines_of(results, repository=None):
    history = read_history(results, repository)
    return {track.branch.name: [run.commit for run in track.runs] for track in history.tracks}, history.notes


def commits(toy, count, message="Change"):
    return [toy.commit({}, f"{message} {i}") for i in range(count)]


def test_each_branch_is_a_series_of_first_parents(tmp_path):
    toy = Toy(tmp_path, "env", branches=["main", "maint"])
    shared = commits(toy, 4)
    toy.git("checkout", "-qb", "maint")
    backports = commits(toy, 3, "Backport")
    toy.git("checkout", "-qb", "topic", "main")
    (topic,) = commits(toy, 1, "Topic")
    toy.git("checkout", "-q", "main")
    toy.git("merge", "-q", "--no-ff", "topic", "-m", "Merge")
    own = commits(toy, 3)
    values = [4, 4, 2, 2, 1, 1, 1, 2, 2, 2, 50]
    write_results(toy.root / "results", {"b": {"values": values}}, hashes=[*shared, *own, *backports, topic])

    lines, (note,) = lines_of(toy.root / "results")
    assert lines == {"main": shared + own, "maint": shared + backports}
    assert f"not among the first parents of main or maint: {topic[:8]}" in note
    tachograph("steps", toy.root / "results", "--json", tmp_path / "out")
    steps = json.loads((tmp_path / "out").read_text())["steps"]
    assert {(s["commit"], s["ratio"], s["branch"]) for s in steps} == {
        (c, 0.5, "main") for c in (shared[2], own[0])
    }
    assert len(steps) == 2


@pytest.mark.parametrize("skipped", [0, 3])
def test_a_step_across_unmeasured_commits_is_not_blamed_on_the_last(tmp_path, skipped):
    toy = Toy(tmp_path, "env")
    before, _, after = (commits(toy, count) for count in (4, skipped, 4))
    write_results(toy.root / "results", {"b": {"values": STEP}}, hashes=before + after)
    tachograph("steps", toy.root / "results", "--json", tmp_path / "out", "--markdown", tmp_path / "md")
    (step,) = json.loads((tmp_path / "out").read_text())["steps"]
    text = (tmp_path / "md").read_text()
    assert step["unmeasured"] == skipped
    assert (f"{before[-1][:8]}..{after[0][:8]}" in text, "one of 4 commits" in text) == (bool(skipped),) * 2


@pytest.mark.parametrize("is_pruned", [False, True])
def test_commits_that_a_force_push_removed_leave_the_series(tmp_path, is_pruned):
    toy, results = Toy(tmp_path, "env"), tmp_path / "toy/results"
    kept, dropped = commits(toy, 2), commits(toy, 3, "Dropped")
    toy.git("reset", "-q", "--hard", kept[-1])
    if is_pruned:
        toy.git("reflog", "expire", "--expire=now", "--all")
        toy.git("gc", "-q", "--prune=now")
    new = commits(toy, 3, "Rewritten")
    write_results(results, {"b": {"values": [1, 1, 2, 2, 2, 1, 1, 1]}}, hashes=kept + dropped + new)
    lines, (note,) = lines_of(results)
    assert (lines, found_in(results)) == ({"main": kept + new}, [])
    assert "force-push" in note and all(commit[:8] in note for commit in dropped)


def test_a_shallow_stale_or_missing_repository_hides_nothing(tmp_path):
    toy, results = Toy(tmp_path, "env"), tmp_path / "results"
    every = commits(toy, 5)
    write_results(results, {"b": {"values": [1] * 6}}, hashes=[*every, commit_hash(5)])
    edit_results(results, commit_hash(5), lambda data: data.update(date=2**42))  # not fetched yet
    toy.git("clone", "-q", "--depth=2", toy.root.as_uri(), tmp_path / "shallow")
    for repository in (toy.root, tmp_path / "shallow", tmp_path / "missing"):
        lines, notes = lines_of(results, repository)
        assert ([*lines.values()], notes) == ([[*every, commit_hash(5)]], [])


def test_releases_on_no_configured_branch_are_a_series(tmp_path):
    toy = Toy(tmp_path, "env")
    (first,) = commits(toy, 1)
    toy.git("tag", "-am", "Release", "v1.0")
    toy.git("checkout", "-q", "--detach")
    (patch,) = commits(toy, 1, "Patch")
    toy.git("tag", "v1.0.1")
    toy.git("checkout", "-q", "main")
    write_results(toy.root / "results", {"b": {"values": [1, 1]}}, hashes=[first, patch])
    assert lines_of(toy.root / "results") == ({"main": [first], "tags": [first, patch]}, [])


@pytest.mark.parametrize("listed", ["1", "1+added1", "other"])
def test_older_versions_keep_their_steps_and_none_crosses_an_edit(tmp_path, listed):
    memory = {"type": "peakmemory", "unit": "bytes"}
    write_results(tmp_path, {"time": {"values": STEP}, "peak": {"values": np.multiply(STEP, 1e8), **memory}})
    later = {"time": {"values": np.multiply(STEP, 10)}, "peak": {"values": [1e7] * 8, **memory}}
    write_results(tmp_path, {name: {**own, "version": "1+added1"} for name, own in later.items()}, first=8)
    described = json.loads((tmp_path / "benchmarks.json").read_text())
    described["time"]["version"] = described["peak"]["version"] = listed
    (tmp_path / "benchmarks.json").write_text(json.dumps(described))
    assert sorted((c.name, c.before, c.after, c.commit) for c in found_in(tmp_path)) == [
        ("peak", 1e8, 2e8, commit_hash(4)),
        ("time", 1, 2, commit_hash(4)),
        ("time", 10, 20, commit_hash(12)),
    ]


def test_one_commit_measured_again_under_a_new_version_hides_no_step(tmp_path):
    write_results(tmp_path, {"b": {"values": STEP}})
    write_results(tmp_path, {"b": {"values": [50], "version": "2"}}, first=4)
    assert [(c.previous, c.commit, c.ratio) for c in found_in(tmp_path)] == [
        (commit_hash(3), commit_hash(5), 2)
    ]


def test_a_dependency_that_moved_is_named_but_not_the_project(tmp_path):
    results = tmp_path / "My_Lib/results"
    write_results(results, {"b": {"values": STEP + [4.0] * 4}})
    for run in range(12):
        packages = {"my-lib": f"1.{run}", "other-name": f"1+g{commit_hash(run)[:9]}", "numpy": "12"[run >= 4]}
        path = results / f"box/{commit_hash(run)[:8]}-env.runs.jsonl"
        path.write_text(json.dumps({"packages": packages}))
    found = {change.commit: change.environment for change in found_in(results)}
    assert found == {commit_hash(4): "numpy 1 → 2", commit_hash(8): ""}


def test_pins_that_come_and_go_are_put_in_words(tmp_path):
    write_results(tmp_path, {"b": {"values": [1] * 4}}, environment="old", pins={"python": "", "six": "1"})
    new = {"python": "3.11", "pip+xarray": ""}
    write_results(tmp_path, {"b": {"values": [2] * 4}}, environment="new", pins=new, first=4)
    assert found_in(tmp_path)[0].environment == "python unpinned → 3.11; six 1 removed; xarray added"


def test_joining_environments_never_hides_a_result(tmp_path):
    write_results(tmp_path, {"a": {"values": [1] * 4}, "b": {"values": [1] * 4}}, environment="old")
    later = {"a": {"values": [np.inf, 2, 2]}, "b": {"values": [2, 2, 2]}}
    write_results(tmp_path, later, environment="new", first=3)
    (track,) = read_history(tmp_path).tracks
    assert track.values[:, 0].tolist() == [1, 1, 1, 1, 2, 2]

    write_results(tmp_path, {"a": {"values": [1]}, "b": {"values": [np.inf]}}, environment="old", first=3)
    assert [np.sum(track.values > 0) for track in read_history(tmp_path).tracks] == [5, 7]


@pytest.mark.parametrize(
    ("seconds", "numbers", "method"),
    [((0.0145, 0.1), (10, 1), "number 10 → 1"), ((0.001, 0.002), (10, 5), ""), ((0.006, 0.5), (2, 1), "")],
)
def test_a_set_number_is_a_change_of_method_but_asvs_choice_is_not(tmp_path, seconds, numbers, method):
    for first, value, number in zip((0, 4), seconds, numbers, strict=True):
        write_results(tmp_path, {"b": {"values": [value] * 4, "number": number}}, first=first)
    write_results(tmp_path, {"b": {"values": []}})  # benchmarks.json no longer says
    assert [change.method for change in found_in(tmp_path)] == [method]


def test_format_1_and_values_that_are_not_numbers_stop_nothing(tmp_path):
    toy, results = Toy(tmp_path, "env"), tmp_path / "toy/results"
    hashes = commits(toy, 8)
    write_results(results, {"b": {"values": STEP}, "odd": {"values": [1] * 8}}, hashes=hashes)
    stats = {"ci_99": [0.9, 1.1], "q_25": 1, "q_75": 1, "number": 3, "repeat": 5}
    old = {"version": 1, "results": {"b": {"result": 1.0, "stats": stats}, "odd": 1}}
    edit_results(results, hashes[0], lambda data: data.update(old))
    for commit, result in zip(hashes[1:], ([[1, 2]], [{"a": 1}], ["3"], [1, 2]), strict=False):
        edit_results(
            results, commit, lambda data, result=result: data["results"]["odd"].__setitem__(0, result)
        )
    before = {path: path.read_bytes() for path in results.rglob("*.json")}

    row = rows_of(read_document(results / f"box/{hashes[0][:8]}-env.json"))["b"]
    assert (row["result"], row["stats_ci_99_b"], row["stats_number"]) == ([1], [1.1], [3])
    assert [(change.name, change.ratio) for change in found_in(results)] == [("b", 2)]
    assert "Left out results of odd that are not one finite number" in toy.run("tachograph", "publish")
    graphs = {
        path.stem: json.loads(path.read_text()) for path in toy.root.glob("html/graphs/branch-main/*/*")
    }
    assert [value for _, value in graphs["b"]] == STEP
    assert [value for _, value in graphs["odd"] if value is not None] == [1] * 4
    assert {path: path.read_bytes() for path in results.rglob("*.json")} == before


def test_thresholds_and_first_commits_of_the_configuration(tmp_path):
    thresholds = {r"grid\('a'": 0.5, "loose": 0.05, "l": 0.3, "own": 0.9, "branch@main": 0.5, "fine": 0.01}
    toy = Toy(
        tmp_path,
        "env",
        regressions_thresholds=thresholds,
        regressions_first_commits={"late": "v1", "off": None},
    )
    hashes = commits(toy, 12)
    toy.git("tag", "v1", hashes[4])
    rising = np.repeat([1, 1.2, 2.4], 4)
    benchmarks = {name: {"values": rising} for name in ("plain", "loose", "late", "off", "branch")}
    benchmarks["own"] = {"values": rising, "gate_threshold": 10}
    benchmarks["strict"] = {"values": rising, "gate_threshold": 400}
    benchmarks["fine"] = {"values": np.repeat([1, 1.025], [4, 8]), "type": "track"}
    benchmarks["grid"] = {"values": np.c_[rising, rising], "params": [["'a'", "'b'"]], "param_names": ["x"]}
    write_results(
        toy.root / "results", {n: {**b, "type": "track"} for n, b in benchmarks.items()}, hashes=hashes
    )
    found = found_in(toy.root / "results")
    first, second = ({c.name + "".join(c.params) for c in found if c.commit == hashes[run]} for run in (4, 8))
    assert first == {"plain", "own", "grid'b'", "fine"}
    assert second == {"plain", "own", "grid'b'", "grid'a'", "loose", "late", "branch"}


def paired_step(previous, commit, ratio, **fields):
    hashes = commit_hash(previous), commit_hash(commit)
    return PairedStep(
        CaseId("b"), *hashes, 1, ratio, ratio, ratio - 0.01, ratio + 0.01, "seconds", True, **fields
    )


def test_solved_values_have_only_their_paired_steps(tmp_path):
    creep = [2 * 1.01**i for i in range(1, 11)]
    write_results(tmp_path, {"b": {"values": [*STEP, 2, 2, 2, *creep, 9, 9, 9, 9]}})
    paired = PairedHistory(
        [paired_step(10, 20, 1.1, creep=True)], {commit_hash(run): frozenset("b") for run in range(8, 25)}
    )
    unpaired, creeping = found_in(tmp_path, paired)
    assert (unpaired.commit, unpaired.paired, unpaired.low) == (commit_hash(4), False, None)
    assert creeping.range == (commit_hash(10), commit_hash(20))
    assert (creeping.ratio, creeping.low, creeping.paired, creeping.creep) == (1.1, 1.09, True, True)


def test_comparisons_overrule_an_unpaired_step_and_an_edit_ends_one(tmp_path):
    write_results(tmp_path, {"b": {"values": STEP}})
    for span, count in (((3, 4), 0), ((0, 7), 0), ((4, 7), 1)):
        paired = PairedHistory(spans={CaseId("b"): [tuple(map(commit_hash, span))]})
        assert len(found_in(tmp_path, paired)) == count
    assert found_in(tmp_path, PairedHistory(edited={"b": frozenset([commit_hash(4)])})) == []
    around = PairedHistory([paired_step(3, 4, 2)], {commit_hash(4): frozenset("b")})
    assert [change.paired for change in found_in(tmp_path, around)] == [True]


def test_comparisons_overrule_a_shift_of_the_suite(tmp_path):
    write_results(tmp_path, {f"b{i}": {"values": STEP} for i in range(10)})
    assert [(change.name, change.ratio) for change in found_in(tmp_path)] == [("", pytest.approx(2))]
    spans = {CaseId(f"b{i}"): [(commit_hash(3), commit_hash(4))] for i in range(10)}
    assert found_in(tmp_path, PairedHistory(spans=spans)) == []
