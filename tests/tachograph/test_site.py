"""Click through sites in headless Chromium, from file://, with no error and no outside request."""

import contextlib
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from stored import tachograph, write_results
from toy import Toy

HOSTILE = "</script><img src=x onerror=alert(1)><a href='https://example.invalid'>%{y}</a>"
SIZES = 4.0 ** np.arange(2, 8)
# This repository's own results, and any asv results folders named in the variable, separated as in PATH.
REAL = [
    Path(__file__).parents[2] / "results",
    *map(Path, os.environ.get("ASV_HISTORIES", "").split(os.pathsep)),
]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@contextlib.contextmanager
def visiting(browser, site, **options):
    page, problems = browser.new_page(**options), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(site.as_uri()) or problems.append(request.url))
    page.goto((site / "index.html").as_uri())
    yield page
    page.close()
    assert problems == []


def settled(page):
    page.wait_for_function("document.querySelector('main').dataset.shows === location.hash")
    return page


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """30 commits. At the 20th, whose subject is hostile, one back end of a sort turns quadratic."""
    toy = Toy(
        tmp_path_factory.mktemp("site"), "env", project=HOSTILE, show_commit_url="javascript:alert(1)//"
    )
    hashes = [toy.commit({}, HOSTILE if run == 20 else f"Commit {run}") for run in range(30)]
    rng = np.random.default_rng(0)
    sort = np.tile(1e-6 + 1e-8 * SIZES.repeat(2), (30, 1))
    sort[20:, 1::2] = 1e-6 + 1e-9 * SIZES**2
    sort *= rng.normal(1, 0.005, sort.shape)
    sort[5], sort[8, -1] = np.nan, np.inf
    benchmarks = {
        "suite.Sort.time_sort": {
            "values": sort,
            "params": [[f"{n:.0f}" for n in SIZES], ["'fast'", repr(HOSTILE)]],
            "param_names": ["size", "backend"],
            "work": [{"flops": n} for n in SIZES.repeat(2)],
            "code": HOSTILE,
        },
        "suite.Sort.peakmem_sort": {"values": [8e7] * 10 + [4e7] * 20, "type": "peakmemory", "unit": "bytes"},
        "suite.time_gpu": {"values": [np.nan] * 30},
        "suite.time_broken": {"values": [1e-3] * 29 + [np.inf], "pretty_name": HOSTILE},
    }
    write_results(toy.root / "results", benchmarks, hashes=hashes)
    write_results(toy.root / "results", benchmarks, machine="other", hashes=hashes)
    toy.run("tachograph", "publish")
    return toy


def test_from_the_overview_to_a_benchmark_and_its_commit(browser, project):
    with visiting(browser, project.root / "html") as page:
        regression = page.locator(".changes li").first
        expect(regression).to_contain_text("n^1.0 → n^2.0")
        expect(regression).to_contain_text(HOSTILE)
        expect(page.locator(".tile", has_text="1 failing")).to_have_count(1)

        regression.locator("a").first.click()
        expect(settled(page).locator(".js-plotly-plot")).to_have_count(4)
        expect(page.locator("table")).to_contain_text("n^2.0")
        traces = page.evaluate("document.querySelector('.chart').data")
        assert (traces[0]["y"][5], next(t["x"] for t in traces if t.get("name") == "failed")) == (None, [8])
        page.evaluate(
            "Plotly.Fx.hover(document.querySelector('.chart'), [{curveNumber: 1, pointNumber: 20}])"
        )
        expect(page.locator(".hoverlayer").first).to_contain_text("<img src=x")
        assert page.locator("main img, main svg a").count() == 0

        page.get_by_role("button", name="GFLOP/s").click()
        settled(page).reload()  # the address holds the whole state
        expect(settled(page).locator(".ytitle").first).to_have_text("GFLOP/s")

        page.locator(".changes a").first.click()
        expect(settled(page).locator("tbody tr").first).to_contain_text("step")
        page.select_option("#head", index=0)
        expect(settled(page).locator("tbody tr").first).to_contain_text("failed")
        assert page.locator("a[href^=javascript]").count() == 0


def test_keyboard_search_machines_and_theme_on_a_phone(browser, project):
    with visiting(browser, project.root / "html", viewport={"width": 360, "height": 700}) as page:
        page.keyboard.press("/")
        page.keyboard.type("peakmem")
        expect(page.locator(".tile")).to_have_count(1)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(settled(page).locator("h1")).to_have_text("suite.Sort.peakmem_sort")

        page.select_option("#track", index=1)
        background = "getComputedStyle(document.body).backgroundColor"
        light = settled(page).evaluate(background)
        page.locator("#theme").click()
        assert page.evaluate(background) != light
        for address in (
            "",
            "view=compare",
            "benchmark=suite.Sort.time_sort",
            "benchmark=suite.time_gpu",
            "benchmark=no",
        ):
            page.evaluate("address => location.hash = '#!' + address", address)
            assert settled(page).evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("results", [path for path in REAL if (path / "benchmarks.json").exists()], ids=str)
def test_every_page_of_a_real_history(browser, tmp_path, results):
    assert tachograph("publish", "--results", results, "--html", tmp_path / "site").returncode == 0
    with visiting(browser, tmp_path / "site") as page:
        for number in range(page.locator(".tile").count()):
            page.locator(".tile").nth(number).click()
            expect(settled(page).get_by_role("heading", name="History", exact=True)).to_be_visible()
            page.go_back()
        page.get_by_role("link", name="Compare").click()
        assert settled(page).locator("tbody tr").count() > 0


def test_our_own_history_shows_each_gain_and_unchanged_commits(browser, tmp_path):
    assert tachograph("publish", "--results", REAL[0], "--html", tmp_path / "site").returncode == 0
    with visiting(browser, tmp_path / "site") as page:
        for name in (
            "classifier.Classify.time_classify",
            "powerlaw.Fit.time_fit",
            "training.Step.time_step",
            "gemm.Stack.time_gemm",
        ):
            page.evaluate(f"location.hash = '#!machine=epyc-zen3-2c&benchmark={name}'")
            expect(settled(page).locator(".changes .better").first).to_contain_text("÷")
        trace = page.evaluate("document.querySelector('.chart').data[0]")
        hollow = [symbol == "circle-open" for symbol in trace["marker"]["symbol"]]
        assert hollow == ["unchanged since" in text for text in trace["text"]]
        assert sum(hollow) == 12
