"""Write the site."""

from pathlib import Path

from asv.commands.publish import Publish

from tachograph.errors import TachographError
from tachograph.project import Project


def publish(project: Project) -> Path:
    """Publish the stored results, and return the site's folder."""
    conf = project.conf
    if not Path(conf.results_dir, "benchmarks.json").exists():
        raise TachographError(f"there are no results in {conf.results_dir}: run `tachograph run` first")
    Publish.run(conf, pull=False)
    return Path(conf.html_dir).resolve()
