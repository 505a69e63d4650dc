"""From made-up samples of real files to the lines that gained."""

import collections

import numpy as np
import pytest
from pytest import approx
from sites import chromium

from tachograph.explain import gains
from tachograph.explain.places import Frame, Places
from tachograph.footprints.trees import Tree
from tachograph.model import Box
from tachograph.report import flame_graph
from tachograph.report.gains import gain_lines

BASE = """\
def helper(x):
    return x + 1
class Work:
    def run(self):
        heavy()
        helper(1)
def untouched():
    pass
"""
HEAD = "# A comment moves every line.\n" + BASE.replace(
    "helper(1)", "helper(1)\n        copy.deepcopy(helper(2))"
)
LIBRARY = Frame("/usr/lib/python3.11/copy.py", 130, "deepcopy")


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Each side's places, and the path of its file."""
    trees, paths = [], []
    for source in (BASE, HEAD):
        prefix = tmp_path_factory.mktemp("build")
        paths.append(prefix / "lib/python3.11/site-packages/toy.py")
        paths[-1].parent.mkdir(parents=True)
        paths[-1].write_text(source)
        trees.append(Tree(prefix, prefix / "suite", {}, prefix / "envs"))
    return [(Places(*trees), str(paths[0])), (Places(*trees[::-1]), str(paths[1]))]


def profile(side, seconds, rng):
    """`seconds` is by stack, where a number is a line of the side's file."""
    places, path = side
    stacks = [tuple(Frame(path, f) if isinstance(f, int) else f for f in stack) for stack in seconds]
    total = sum(seconds.values())
    counts = rng.multinomial(20_000, [own / total for own in seconds.values()]).tolist()
    return gains.Profile(places, collections.Counter(dict(zip(stacks, counts, strict=True))), total)


@pytest.mark.parametrize("seed", range(5))
def test_a_changed_function_answers_for_what_it_calls(sides, seed):
    rng = np.random.default_rng(seed)
    base = profile(sides[0], {(5,): 50e-6, (6, 2): 5e-6, (8,): 45e-6}, rng)
    head = profile(
        sides[1], {(6,): 50e-6, (7, 3): 5e-6, (8, 3): 5e-6, (8, LIBRARY): 17e-6, (10,): 45e-6}, rng
    )
    for own, (_, path), lines, count in zip((base, head), sides, ((4, 1), (5, 2)), (1, 2), strict=True):
        own.calls = {(Frame(path, lines[0], "run"), Frame(path, lines[1], "helper")): count}

    (gain,) = gains.gains(base, head, 22e-6)

    assert gain.amount == approx(22e-6, rel=0.1)
    (line,) = gain_lines([gain], "seconds", gain.amount)
    assert line.partition(" µs ")[2] == (
        "at toy.py:8 in Work.run (changed; calls of helper 1 → 2; mostly in deepcopy (copy.py)): "
        "copy.deepcopy(helper(2))"
    )
    boxes = gains.boxes(base, head)
    assert (boxes[0].base, boxes[0].head) == approx((100e-6, 122e-6))
    assert {boxes[box.parent].name for box in boxes if "deepcopy" in box.name} == {"Work.run (toy.py)"}


def test_losses_and_the_rest_make_the_lines_add_up(sides):
    rng = np.random.default_rng(0)
    base = profile(sides[0], {(5,): 40e-6, (8,): 10e-6, (): 1e-6}, rng)
    head = profile(sides[1], {(6,): 20e-6, (10,): 50e-6, (): 11e-6}, rng)
    found = gains.gains(base, head, 30e-6)
    assert [(g.function, g.line, g.changed, g.amount) for g in found] == [
        ("untouched", 10, False, approx(40e-6, rel=0.03)),
        ("Work.run", 5, True, approx(-20e-6, rel=0.03)),
    ]
    assert gain_lines(found, "seconds", 30e-6)[-1].endswith("µs elsewhere")


def test_the_flame_graph_opens_offline_and_keeps_names_as_text(tmp_path):
    name = "</script><a href='https://example.invalid'>f</a>"
    boxes = [Box(None, "all", 1, 3), Box(0, name, 0.5, 2.5), Box(0, "gone", 0.5, 0)]
    (tmp_path / "index.html").write_text(flame_graph.render([flame_graph.Flame(name, "seconds", boxes)]))
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.goto((tmp_path / "index.html").as_uri())
        assert page.locator("text.slicetext", has_text="script").text_content() == f"{name} +2 s"
        assert (page.locator("h2").inner_text(), page.locator("a").count()) == (name, 0)
