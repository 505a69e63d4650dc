import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tachograph.engine.discovery import _look_steady, modules
from tachograph.inside import labels

PIECES = ["^", "a", "b", "ab", r"\.", ".", "*", "?", "|", "time_x", "(?i)", "{0}", "A", r"\w", "$"]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent") / "suite"
    (folder / "b").mkdir(parents=True)
    for name in ("__init__", "a", "ab", "b/__init__", "b/a"):
        (folder / f"{name}.py").touch()
    return folder


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_no_module_with_a_match_is_left_out(suite, text):
    try:
        pattern = re.compile(f"^{text}")
    except re.error:
        return
    every = modules(suite)
    names = {module: [*module.split(".")[1:], "time_x"] for module in every}
    matching = {module for module in every if pattern.search(".".join(names[module]))}
    assert matching <= set(modules(suite, [pattern]))


def test_an_anchored_pattern_spares_the_other_modules(suite):
    assert modules(suite, [re.compile(r"^ab\.Graph")]) == ["suite", "suite.ab"]


@given(st.lists(st.sampled_from(["'/t/{}'", "'/t/{}/x'", "'/t/a'", "<F {}>", "1"]), min_size=1, max_size=6))
def test_a_label_finds_its_value_in_a_third_process(forms):
    first, second, third = (
        labels.steady([form.format(f"{run}{i}") for i, form in enumerate(forms)], forms, {}) for run in "pqr"
    )
    assert [labels.find(label, third) for label in labels.masked(first, second)] == list(range(len(forms)))


@pytest.mark.parametrize(
    ("base", "head", "is_steady"),
    [
        ("'Path (10, 0.5)'", "'Path (10, 0.5)'", True),
        ("'/t/a'", "'/t/b'", False),
        ("<F 0x7F3A>", "<F 0x7F3A>", False),
        ("('a', 'b')", "('a', 'b')", False),
    ],
)
def test_a_slow_module_is_imported_again_unless_its_parameters_are_steady(base, head, is_steady):
    assert _look_steady([[{"name": "time_it", "params": [[text]]}] for text in (base, head)]) == is_steady


@pytest.mark.parametrize(
    ("text", "count"), [("f.benchmark_name = 'a.f'", 3), ("def benchmark_name_of(f): ...", 2)]
)
def test_only_a_renamed_benchmark_makes_every_module_count(tmp_path, text, count):
    (tmp_path / "a.py").touch()
    (tmp_path / "b.py").write_text(text)
    assert len(modules(tmp_path, [re.compile(r"^a\.")])) == count
