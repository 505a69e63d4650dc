"""Visit published sites in headless Chromium, from file://, with no error and no outside request."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


@contextlib.contextmanager
def chromium():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if not executable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@contextlib.contextmanager
def visiting(browser, site, address="", **options):
    page, problems = browser.new_page(**options), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(site.as_uri()) or problems.append(request.url))
    page.goto(f"{(site / 'index.html').as_uri()}#!{address}")
    try:
        yield settled(page)
    finally:
        page.close()
    assert problems == []


def settled(page):
    page.wait_for_function("document.querySelector('main').dataset.shows === location.hash")
    return page


def go(page, address):
    page.evaluate("address => location.hash = '#!' + address", address)
    return settled(page)


def rows(page, scope="main"):
    """The cells of a table's rows, by the first."""
    read = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return {name: rest for name, *rest in page.locator(f"{scope} tbody tr").evaluate_all(read)}


def traces(page, chart=0):
    return page.locator(".chart").nth(chart).evaluate("chart => chart.data")
