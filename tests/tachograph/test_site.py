"""The site's figures against the stored results, by mouse, keyboard and finger."""

import itertools
import os
from pathlib import Path
from urllib.parse import parse_qs

import numpy as np
import pytest
from fake_history import NAME, FakeHistory
from playwright.sync_api import expect
from sites import PHONE, chromium, go, rows, settled, traces, visiting
from stored import commit_hash, hosted_runners, write_results
from toy import Toy

from tachograph.history.paired import read_paired
from tachograph.history.reading.folder import read_history
from tachograph.site.publish import publish_folder

HOSTILE = "</script><img src=x onerror=alert(1)><a href='https://example.invalid'>%{y}</a>"
SIZES = 4.0 ** np.arange(2, 8)
FILES = [f"PosixPath('/home/runner/work/project/project/test/meshes/{n}/grid.nc')" for n in "abcdefghij"]
# This repository's own results, and any asv results folders named in the variable, separated as in PATH.
REAL = [
    Path(__file__).parents[2] / "results",
    *map(Path, os.environ.get("ASV_HISTORIES", "").split(os.pathsep)),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def suite():
    """30 commits. At the 20th, one back end of a sort turns quadratic, and an import gets slower."""
    sort = np.tile(1e-6 + 1e-8 * SIZES.repeat(3), (30, 1))
    sort[20:, 1::3] = 1e-6 + 1e-9 * SIZES**2
    sort[:, 2::3] /= 10
    sort[24:, 2::3] = np.inf
    sort[5] = np.nan
    flat = np.random.default_rng(0).normal(1e-3, 3e-5, (30, 4))
    return {
        "s.Sort.time_sort": {
            "values": sort,
            "params": [[f"{n:.0f}" for n in SIZES], ["'torch'", repr(HOSTILE), "'broken'"]],
            "param_names": ["size", "backend"],
            "work": [{"flops": n} for n in SIZES.repeat(3)],
            "code": HOSTILE,
        },
        "s.Sort.peakmem_sort": {"values": [2**27] * 10 + [2**26] * 20, "type": "peakmemory", "unit": "bytes"},
        "s.time_fixed": {"values": np.repeat([3e-6, 6e-3, 3e-6], 10), "pretty_name": HOSTILE},
        "s.time_import": {"values": np.repeat([1, 1, 1.5], 10)},
        "s.time_gpu": {"values": [np.nan] * 30},
        "s.time_flat": {"values": flat, "params": [["1", "10", "100", "1000"]], "param_names": ["n"]},
        "s.time_read": {
            "values": np.tile(np.arange(1, 11), (30, 1)),
            "params": [FILES],
            "param_names": ["path"],
        },
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    conf = {"project": HOSTILE, "show_commit_url": "javascript:alert(1)//", "branches": ["main", "maint"]}
    toy = Toy(tmp_path_factory.mktemp("site"), "env", **conf)
    hashes = [toy.commit({}, HOSTILE if run == 20 else f"Commit {run}") for run in range(30)]
    toy.git("tag", "v1.0", hashes[9])
    toy.git("branch", "maint", hashes[14])
    results = toy.root / "results"
    write_results(results, {"s.time_import": {"values": [2] * 12}}, machine="other", hashes=hashes)
    write_results(results, suite(), hashes=hashes)
    return publish_folder(results, toy.root / "html", None), [commit[:8] for commit in hashes]


@pytest.fixture(scope="module")
def page(browser, project):
    with visiting(browser, project[0]) as page:
        yield page


@pytest.fixture(scope="module")
def hashes(project):
    return project[1]


def address(page):
    return {key: value for key, (value,) in parse_qs(page.url.partition("#!")[2]).items()}


def test_what_is_wrong_now_comes_first(page, hashes):
    go(page, "")
    assert page.locator("main h2").all_inner_texts()[:2] == ["Failing (6)", "Regressions that stand (7)"]
    failing = page.locator("#failing").inner_text()
    assert (
        f"Since {hashes[24]}" in failing
        and f"last 6 commits · now failed, last 116 ns at {hashes[23]}" in failing
    )
    (group,) = page.locator("#regressions .commits > li").all_inner_texts()
    assert f"{hashes[19]}..{hashes[20]} {HOSTILE}" in group
    assert "n^1.0 → n^2.0" in group and "level 1 s → 1.5 s · now 1.5 s" in group and "time_fixed" not in group

    page.locator("#regressions").get_by_role("button", name="Show them").click()
    page.reload()
    fixed = settled(page).locator("#regressions .past").inner_text()
    assert "×2,000" in fixed and f"fixed at {hashes[20]}" in fixed and "now 3 µs" in fixed
    assert page.locator("main img, a[href^=javascript]").count() == 0


def test_search_takes_parameters_and_what_the_page_shows(page, hashes):
    go(page, "")
    for query, tiles, steps in [
        ("Sort.time_sort (16, torch)", 1, 0),
        ("s.Sort.time_sort(256, '</script>", 1, 1),
        ("time_read (…c/grid.nc)", 1, 0),
        (f"{hashes[19]}..{hashes[20]}", 0, 3),
    ]:
        page.locator("#search").fill(query)
        counts = page.locator(".tile").count(), page.locator(".columns li:not(.past) > .figure").count()
        assert counts == (tiles, steps), query
    page.locator("#search").fill("torch")
    page.locator(".tile").click()
    assert {trace["name"].split(", ")[1] for trace in traces(settled(page)) if ", " in trace["name"]} == {
        "torch"
    }


def test_a_link_keeps_its_case_and_the_address_keeps_the_view(page, hashes):
    go(page, "").locator("#regressions a", has_text="time_sort").click()
    expect(settled(page).locator(".readout").first).to_contain_text(f"{hashes[20]} · {HOSTILE}")
    assert (address(page)["machine"], address(page)["p.backend"]) == ("box", repr(HOSTILE))
    page.evaluate("Plotly.Fx.hover(document.querySelector('.chart'), [{curveNumber: 1, pointNumber: 20}])")
    expect(page.locator(".hoverlayer").first).to_contain_text("<img src=x")
    assert page.locator("main img, main svg a").count() == 0

    page.get_by_role("group", name="size").get_by_role("button", name="1024").click()
    settled(page).get_by_role("group", name="backend").get_by_role("button", name="all", exact=True).click()
    settled(page).get_by_role("group", name="Lines").get_by_role("button", name="broken").click()
    settled(page).locator("#history").scroll_into_view_if_needed()
    plot = page.locator("#history .nsewdrag").bounding_box()
    page.mouse.move(plot["x"] + plot["width"] / 4, plot["y"] + 99)
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 3 / 4, plot["y"] + 99, steps=3)
    page.mouse.up()
    page.wait_for_url("**from=*")
    page.reload()
    lines = [trace for trace in traces(settled(page)) if trace["name"].startswith("1024")]
    assert (len(lines), lines[0]["x"]) == (2, list(range(7, 23)))
    assert lines[0]["y"] == pytest.approx([1e-6 + 1024e-8] * 16)
    expect(page.locator("#history .annotation")).to_have_text("v1.0")


def test_old_figures_do_not_pass_for_current_ones(page, hashes):
    go(page, "benchmark=s.Sort.time_sort&p.size=16384")
    assert rows(page, "#side")["16384"] == ["165 µs", "268 ms", "failed"]
    laws = {name.split("\n")[0]: cells[0] for name, cells in rows(page, ".scaling").items()}
    assert [*laws.values()] == ["n^1.00", "n^2.00", f"none now; last fitted at {hashes[23]}"]
    assert len(traces(page, 1)) == 4  # a curve and its points, for each law that holds now

    marks = {trace["name"]: trace for trace in traces(page)}
    assert (marks["skipped"]["x"], marks["failed"]["x"]) == ([5], list(range(24, 30)))
    assert "failed: 16384, broken" in marks["failed"]["text"][0]
    assert marks["regression"]["marker"]["symbol"] == "triangle-up"
    page.get_by_role("button", name="GFLOP/s").click()
    marks = {trace["name"]: trace for trace in traces(settled(page))}
    assert marks["regression"]["marker"]["symbol"] == "triangle-down"
    assert "99.4 MFLOP/s (from 165 µs)" in marks["16384, torch"]["text"][0]


def test_undetermined_exponents_skips_and_many_long_names(page):
    expect(go(page, "benchmark=s.time_flat").locator(".scaling .chart")).to_have_count(1)
    expect(go(page, "benchmark=s.time_gpu").locator(".notice")).to_contain_text("Skipped, and never measured")
    go(page, "benchmark=s.time_read").get_by_role("button", name="all", exact=True).click()
    lines = traces(settled(page))
    assert [line["name"] for line in lines] == [f"…{name}/grid.nc" for name in "abcdefghij"]
    assert len({line["line"]["color"] for line in lines}) == 10


def test_compare_follows_the_net_change_and_takes_tags_and_typing(page, hashes):
    found = rows(go(page, "view=compare&base=v1.0&q=s.time_"))
    assert found["s.time_fixed"] == ["3 µs", "3 µs", "no step"]
    assert next(iter(found)) == "s.time_import" and found["s.time_import"][2].startswith("+50%")
    assert found["s.time_gpu"] == ["skipped", "skipped", ""]

    page.locator("#head").focus()
    page.keyboard.type(hashes[12])
    page.keyboard.press("Enter")
    assert rows(settled(page))["s.time_fixed"][:2] == ["3 µs", "6 ms"]
    assert (address(page)["base"], address(page)["head"]) == ("v1.0", hashes[12])
    assert page.locator("#commits option").first.get_attribute("value") == "v1.0"

    page.select_option("#track", label="other")
    expect(settled(page).locator("#head")).to_have_value(hashes[12])
    expect(page.locator(".picker").last).to_contain_text("Not one measured commit on other")
    assert rows(page) == {}


def test_branches_environments_and_a_machine_that_is_gone(page, hashes):
    go(page, "").select_option("#branch", label="maint")
    expect(settled(page).locator("main")).to_contain_text("over 15 commits")
    expect(page.locator("#regressions .figure")).to_have_text("×2,000")
    page.get_by_role("link", name="Environments").click()
    assert rows(settled(page))["s.time_import"] == ["1 s", "2 s\n\n×2"]
    assert address(page)["at"] == hashes[11]
    expect(go(page, "machine=gone").locator("main")).to_contain_text("no results from gone")


def test_values_by_keyboard(page, hashes):
    go(page, "").keyboard.press("/")
    page.keyboard.type("time_import")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    settled(page).locator("#history").focus()
    expect(page.locator(".readout strong")).to_have_text("1.5 s")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text(f"{hashes[19]} · Commit 19")
    expect(page.locator(".readout strong")).to_have_text("1 s")


def test_a_phone_shows_everything_and_a_tap_shows_a_value(browser, project, hashes):
    clipped = """[...document.querySelectorAll('td, .changes a, .changes p')]
        .filter(node => node.getBoundingClientRect().right > 375 || node.scrollWidth > node.clientWidth + 1)
        .map(node => node.innerText)"""
    with visiting(browser, project[0], **PHONE) as page:
        for view in (
            "",
            "view=compare&base=v1.0",
            "view=environments",
            "benchmark=no",
            "benchmark=s.Sort.time_sort",
        ):
            assert go(page, view).evaluate("document.documentElement.scrollWidth") <= 375
            assert page.evaluate(clipped) == []
        go(page, "benchmark=s.time_fixed").locator("#history").scroll_into_view_if_needed()
        ranges = "(({xaxis, yaxis}) => [xaxis.range, yaxis.range])(document.querySelector('.chart').layout)"
        before, point = page.evaluate(ranges), page.locator("#history .point").nth(12).bounding_box()
        for _ in range(2):
            page.touchscreen.tap(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
        expect(page.locator(".readout strong")).to_have_text("6 ms")
        assert (address(page)["at"], page.evaluate(ranges)) == (hashes[12], before)

        background = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        page.locator("#theme").tap()
        assert page.evaluate(background) != light


def test_noisy_runners_over_several_blocks_of_values(browser, tmp_path):
    values = hosted_runners(np.random.default_rng(0), runs=280, series=70)
    planted = np.ones_like(values)
    planted[100:] *= 1.6
    planted[60:, :3] *= 2
    planted[200:, 1:3] /= (2, 4)
    benchmarks = {f"b{i:02}": {"values": own} for i, own in enumerate((values * planted).T)}
    write_results(tmp_path / "results", benchmarks)
    with visiting(browser, publish_folder(tmp_path / "results", tmp_path / "site", None)) as page:
        for base, head in itertools.permutations((30, 80, 270), 2):
            found = rows(go(page, f"view=compare&base={commit_hash(base)}&head={commit_hash(head)}"))
            assert ("whole suite shifted" in page.inner_text("main")) == (270 in (base, head))
            for way, is_marked in (("worse", np.greater), ("better", np.less)):
                marked = page.locator(f"tr:has(strong.{way}) a").all_inner_texts()
                assert sorted(marked) == [
                    f"b{i:02}" for i in np.flatnonzero(is_marked(planted[head], planted[base]))
                ]
            number, unit = found["b69"][1].split()
            scale = {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]
            assert float(number) * scale == pytest.approx(benchmarks["b69"]["values"][head], rel=0.006)

        adjusted, stored = (traces(go(page, f"benchmark=b69&noise={way}"))[0] for way in ("removed", "kept"))
        assert stored["y"] == pytest.approx(benchmarks["b69"]["values"])
        assert np.std(np.log(adjusted["y"][100:])) < np.std(np.log(stored["y"][100:])) / 3
        assert all(
            a.startswith(s.partition("</b>")[0])
            for a, s in zip(adjusted["text"], stored["text"], strict=True)
        )
        assert "stored; noise-adjusted" in adjusted["text"][7]


def test_edits_new_parameters_and_new_pins_are_shown(browser, tmp_path):
    results, grid = tmp_path / "results", {"params": [["1", "2"]], "param_names": ["n"]}
    write_results(
        results, {"edited": {"values": [1, 1, 2, 2]}, "grown": {"values": [5] * 4}}, pins={"numpy": "1"}
    )
    later = {"edited": {"values": [9] * 4, "version": "2"}, "grown": {"values": [[6, 7]] * 4, **grid}}
    write_results(results, later, environment="new", pins={"numpy": "2"}, first=4)
    with visiting(browser, publish_folder(results, tmp_path / "site", None), "benchmark=edited") as page:
        old, new, *marks = traces(page)
        assert (old["y"], new["y"]) == ([1, 1, 2, 2], [9] * 4)
        assert {m["name"]: m["x"] for m in marks} == {
            "regression": [1.5],
            "environment changed": [3.5],
            "benchmark edited": [3.5],
        }
        expect(go(page, "benchmark=grown").locator(".notice")).to_contain_text("other parameters until")
        assert traces(page)[2]["y"] == [5] * 4 + [None] * 4
        assert rows(go(page, f"view=compare&base={commit_hash(0)}"))["edited"] == [
            "1 s",
            "9 s",
            "benchmark edited",
        ]
        expect(page.locator(".card", has_text="differ in environment")).to_contain_text("numpy 1 → 2")


def test_paired_steps_show_their_ratio_and_interval(browser, tmp_path):
    truth = np.ones((20, 3))
    truth[19:, 0] *= 1.08
    truth[:, 1] *= 1.01 ** np.clip(np.arange(20) - 4, 0, 10)
    results = tmp_path / "results"
    measured = FakeHistory(results, truth, noise=0.003)
    for start, measured.slowness in ((0, 1), (10, 2.3)):
        measured.run(range(start, start + 10))
    write_results(results, {NAME: {"values": [], "params": [["0", "1", "2"]], "param_names": ["case"]}})
    step, creep = sorted(read_paired(measured.files()).steps, key=lambda step: step.creep)
    texts = [f"ratio {s.ratio:.3f}, 95% interval {s.low:.3f} to {s.high:.3f}" for s in (step, creep)]
    with visiting(browser, publish_folder(results, tmp_path / "site", None)) as page:
        listed = page.locator("#regressions").inner_text()
        assert all(text in listed for text in texts) and listed.count("Creep over") == 1
        found = [change for *_, change in rows(go(page, f"view=compare&base={measured.commits[0]}")).values()]
        assert (texts[1] in found[0], texts[0] in found[1], found[2]) == (True, True, "no step")
        assert "differ in environment" not in page.inner_text("main")
        lines = traces(go(page, f"benchmark={NAME}"))[:3]
        assert np.transpose([line["y"] for line in lines]) == pytest.approx(measured.levels())
        expect(page.locator(".readout")).to_contain_text(texts[0])


@pytest.mark.parametrize("results", [path for path in REAL if (path / "benchmarks.json").exists()], ids=str)
def test_pages_of_a_real_history(browser, tmp_path, results):
    track = read_history(results).tracks[0]
    with visiting(browser, publish_folder(results, tmp_path / "site", None)) as page:
        expect(page.locator(".tile")).to_have_count(len(track.by_benchmark))
        for name in [*track.by_benchmark][:: 6 if results == REAL[0] else 1]:
            shown = traces(go(page, f"benchmark={name}&noise=kept"))
            drawn = [y for trace in shown if "error_y" in trace for y in trace["y"] if y is not None]
            stored = track.values[:, track.by_benchmark[name]].astype(np.float32)
            assert np.isin(np.float32(drawn), stored).all() and bool(drawn) == np.any(stored == stored)
        assert rows(go(page, "view=compare"))
