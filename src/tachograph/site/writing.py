"""Write the site's files."""

import html
import shutil
from importlib import util
from pathlib import Path
from typing import Any

from tachograph.analysis.results import read_history
from tachograph.files import strict_json
from tachograph.site.data import SiteData

_STATIC = Path(__file__).parent / "static"


def write_site(
    folder: Path, results: Path, project: str, repository: Path | None, commit_url: str = ""
) -> None:
    """Write into `folder`. If asv's viewer is there, it moves to asv.html."""
    data = SiteData(read_history(results, repository))
    has_viewer = (folder / "index.html").exists()
    if has_viewer:
        (folder / "index.html").rename(folder / "asv.html")
    own = folder / "tachograph"
    shutil.copytree(_STATIC, own, ignore=shutil.ignore_patterns("index.html"), copy_function=shutil.copyfile)
    own.chmod(0o755)
    plotly = util.find_spec("plotly")  # importing it would take a second
    assert plotly and plotly.origin
    shutil.copyfile(Path(plotly.origin).parent / "package_data" / "plotly.min.js", own / "plotly.min.js")

    link = commit_url if commit_url.startswith(("https://", "http://")) else ""
    _write_data(
        own, "index", {"project": project, "commitUrl": link, "hasViewer": has_viewer, **data.index()}
    )
    for number, name in enumerate(data.names):
        _write_data(own, str(number), data.benchmark(name))
    page = (_STATIC / "index.html").read_text(encoding="utf-8")
    (folder / "index.html").write_text(page.replace("{project}", html.escape(project)), encoding="utf-8")


def _write_data(folder: Path, name: str, data: Any) -> None:
    """As a script, because a page opened from a file may not fetch JSON."""
    (folder / "data").mkdir(exist_ok=True)
    (folder / "data" / f"{name}.js").write_text(
        f'loaded["{name}"] = {strict_json(data)};\n', encoding="ascii"
    )
