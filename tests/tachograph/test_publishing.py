"""Publishing replaces and removes only what we or asv wrote."""

import os
import tempfile

import pytest
from stored import write_results
from toy import Toy

from tachograph import files
from tachograph.asv_compat.project import open_project
from tachograph.errors import TachographError
from tachograph.site.publish import check_target, publish_folder

USERS_FILES = {
    ".git/HEAD": "ref",
    "CNAME": "example.invalid",
    "notes/a.txt": "a",
    "graphs/mine.json": "{}",
    "graphs/summary/mine.json": "{}",
    "tachograph/mine.js": "mine",
    "tachograph/data/7.js": "mine",
}


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def results(tmp_path):
    write_results(tmp_path / "results", {"old": {"values": [1, 1]}})
    return tmp_path / "results"


def published_afresh(results):
    """What the site should hold: a new site's files, and the user's."""
    site = publish_folder(results, results.with_name("fresh"), None)
    write(site, USERS_FILES)
    return contents(site)


def test_publishing_again_removes_our_stale_files_and_nothing_else(tmp_path, results):
    site = tmp_path / "site"
    write(site, {".git/HEAD": "ref", "CNAME": "example.invalid"})
    write_results(tmp_path / "larger", {name: {"values": [1, 2]} for name in "abc"})
    publish_folder(tmp_path / "larger", site, None)
    write(site, USERS_FILES)
    publish_folder(results, site, None)
    assert contents(site) == published_afresh(results)


def test_a_site_of_ours_without_a_manifest(tmp_path, results):
    data = {f"tachograph/data/{name}.js": f'loaded["{name}"] = {{}};' for name in ("index", "0", "59")}
    page = {"index.html": '<script src="tachograph/app.js"></script>', "tachograph/charts.js": ""}
    write(tmp_path / "site", {**data, **page, **USERS_FILES})
    assert contents(publish_folder(results, tmp_path / "site", None)) == published_afresh(results)


def test_a_site_by_stock_asv_and_the_plugins_publish(tmp_path):
    toy = Toy(tmp_path, "env")
    results, site = toy.root / "results", toy.root / "html"
    write_results(results, {"b": {"values": [1, 2]}}, pins={"x": "1"}, hashes=[toy.commit({}) for _ in "ab"])
    toy.run("asv", "publish")
    write(site, USERS_FILES)
    assert contents(publish_folder(results, site, None)) == published_afresh(results)

    conf = (toy.root / "asv.conf.json").read_text()
    toy.write({"asv.conf.json": '{"plugins": [".tachograph.plugin"], ' + conf[1:]})
    toy.run("asv", "publish")
    assert {name: (site / name).read_text() for name in USERS_FILES} == USERS_FILES
    assert {"asv.html", "graphs/summary/b.json", "tachograph/app.js"} <= contents(site).keys()


@pytest.mark.parametrize(
    ("texts", "target", "message"),
    [
        ({"report.html": "mine"}, "report.html", "report.html is a file"),
        ({"report.html": "mine"}, "report.html/site", "report.html is a file"),
        ({"html/thesis.html": "mine"}, "html", "not a site, and holds thesis.html"),
        ({"html/index.html": "See asv.js"}, "html", "not a site, and holds index.html"),
        ({}, ".", "not a site, since it holds"),
    ],
)
def test_what_is_not_a_site_is_refused_untouched(tmp_path, results, texts, target, message):
    write(tmp_path, texts)
    before = contents(tmp_path)
    with pytest.raises(TachographError, match=message):
        publish_folder(results, tmp_path / target, None)
    assert contents(tmp_path) == before


def test_a_users_own_front_page_is_kept_and_refused_before_measuring(tmp_path, results):
    toy = Toy(tmp_path, "env")
    toy.commit({})
    site = publish_folder(results, toy.root / "html", None)
    with open_project(toy.root / "asv.conf.json") as project:
        check_target(project)
        write(site, {"index.html": "mine"})
        with pytest.raises(TachographError, match=r"would replace .*index\.html"):
            check_target(project)
    with pytest.raises(TachographError, match=r"would replace .*index\.html"):
        publish_folder(results, site, None)
    assert (site / "index.html").read_text() == "mine"


def test_a_manifest_cannot_name_a_file_outside_the_site(tmp_path, results):
    site = publish_folder(results, tmp_path / "site", None)
    write(tmp_path, {"outside/a": "mine"})
    (site / "link").symlink_to(tmp_path / "outside")
    with (site / "tachograph/files.txt").open("a") as manifest:
        manifest.write(f"../outside/a\n{tmp_path}/outside/a\nlink/a\n")
    publish_folder(results, site, None)
    assert (tmp_path / "outside/a").exists()


def test_a_failed_publish_leaves_the_old_site(tmp_path, results):
    before = contents(publish_folder(results, tmp_path / "site", None))
    (results / "box/cut.json").write_text("{")
    for site in ("site", "new"):
        with pytest.raises(TachographError, match=r"cut\.json"):
            publish_folder(results, tmp_path / site, None)
    assert contents(tmp_path / "site") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "site"]


def test_folders_are_replaced_where_users_have_no_number(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "getuid", raising=False)  # as on Windows
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with files.replacing_folder(tmp_path / "folder") as staged:
        write(staged, {"a": "new"})
    assert (contents(tmp_path / "folder"), files.private_folder()) == ({"a": b"new"}, tmp_path / "tachograph")
