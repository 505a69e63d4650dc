"""Write the site's files."""

import functools
import hashlib
import html
import shutil
from importlib import util
from pathlib import Path
from typing import Any

from tachograph.files import strict_json
from tachograph.history.reading.folder import History
from tachograph.history.reading.listing import list_changes
from tachograph.site.data import site_index
from tachograph.site.feed import write_feed

_STATIC = Path(__file__).parent / "static"


def write_site(folder: Path, history: History) -> None:
    """Write into `folder`. If asv's viewer is there, it moves to asv.html."""
    has_viewer = (folder / "index.html").exists()
    if has_viewer:
        (folder / "index.html").rename(folder / "asv.html")
    own = folder / "tachograph"
    (own / "data").mkdir(parents=True)
    for path in _STATIC.iterdir():
        if path.name != "index.html":
            shutil.copyfile(path, own / path.name)
    plotly = util.find_spec("plotly")  # importing it would take a second
    assert plotly and plotly.origin
    shutil.copyfile(Path(plotly.origin).parent / "package_data" / "plotly.min.js", own / "plotly.min.js")

    index = site_index(history, functools.partial(_write_data, own / "data"))
    _write_data(own / "data", {**index, "hasViewer": has_viewer}, "index")
    write_feed(folder / "regressions.xml", history.project, list_changes(history))  # in place of asv's
    page = (_STATIC / "index.html").read_text(encoding="utf-8")
    (folder / "index.html").write_text(
        page.replace("{project}", html.escape(history.project)), encoding="utf-8"
    )


def _write_data(folder: Path, data: Any, name: str = "") -> str:
    """As a script, because a page opened from a file may not fetch JSON.

    A file is named after its contents, so that no cache can pair an index with another's figures.
    """
    text = strict_json(data).encode("ascii")
    name = name or hashlib.sha256(text).hexdigest()[:16]
    (folder / f"{name}.js").write_bytes(b'loaded["%b"] = %b;\n' % (name.encode(), text))
    return name
