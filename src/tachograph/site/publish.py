"""Write the site."""

import functools
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.publish import Publish

from tachograph.asv_compat import hooks
from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError


def publish(project: Project) -> Path:
    """Publish the stored results, with asv's own viewer beside ours. Returns the site's folder."""
    conf = project.conf
    if not Path(conf.results_dir, "benchmarks.json").exists():
        raise TachographError(f"there are no results in {conf.results_dir}: run `tachograph run` first")
    if project.repo is None:  # asv's viewer cannot do without one
        return publish_folder(Path(conf.results_dir), Path(conf.html_dir), None, conf.project)
    # asv fails on a commit that the repository lacks, as after a rebase or in a shallow clone.
    known = project.git("rev-list", "--all").split() if project.repo.dvcs == "git" else None
    extend_asv_publish()
    Publish.run(conf, range_spec=known, pull=False)
    return Path(conf.html_dir).resolve()


def publish_folder(results: Path, site: Path, repository: Path | None, name: str = "") -> Path:
    """Publish a results folder that has no configuration, and perhaps no repository."""
    if (
        site.is_dir()
        and {entry.name for entry in site.iterdir()} - {"README.md"}
        and not any((site / mark).exists() for mark in ("tachograph/data", "asv.js"))
    ):
        raise TachographError(
            f"publishing would replace {site}, which is not a site: name another with --html"
        )
    from tachograph.site.writing import staged_site, write_site

    with staged_site(site, [results]) as staged:
        staged.mkdir()
        write_site(staged, results, name or results.resolve().parent.name, repository)
    return site.resolve()


@functools.cache
def extend_asv_publish() -> None:
    hooks.wrap(Publish, "run", _publish)


def _publish(publish: Any, conf: Any, **options: Any) -> None:
    """Add our site to asv's, and build both beside the old one, which asv would delete first."""
    from tachograph.site.writing import staged_site, write_site  # numba is slow to import

    html_dir, results = conf.html_dir, Path(conf.results_dir)
    try:
        with staged_site(Path(html_dir), [results, Path(conf.benchmark_dir)]) as staged:
            conf.html_dir = str(staged)
            publish(conf, **options)
            write_site(staged, results, conf.project, hooks.checkout(conf), conf.show_commit_url)
    except TachographError as error:
        raise util.UserError(str(error)) from None
    finally:
        conf.html_dir = html_dir
