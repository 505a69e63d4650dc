"""Write the site."""

import functools
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.publish import Publish

from tachograph.asv_compat import hooks
from tachograph.asv_compat.project import Project
from tachograph.errors import TachographError
from tachograph.site.target import check_folder, staged_site


def check_target(project: Project) -> None:
    """Raise now what publishing would raise later, if the project's `html_dir` is no place for a site."""
    _check(project.conf, with_viewer=project.repo is not None)


def _check(conf: Any, with_viewer: bool) -> None:
    check_folder(Path(conf.html_dir), [Path(), Path(conf.results_dir), Path(conf.benchmark_dir)], with_viewer)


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
    check_folder(site, [results], with_viewer=False)
    from tachograph.site.writing import write_site

    with staged_site(site) as staged:
        staged.mkdir()
        write_site(staged, results, name or results.resolve().parent.name, repository)
    return site.resolve()


@functools.cache
def extend_asv_publish() -> None:
    hooks.wrap(Publish, "run", _publish)


def _publish(publish: Any, conf: Any, **options: Any) -> None:
    """Add our site to asv's, and build both beside the old one, which asv would delete first."""
    from tachograph.site.writing import write_site  # numba is slow to import

    html_dir, results = conf.html_dir, Path(conf.results_dir)
    try:
        _check(conf, with_viewer=True)
        with staged_site(Path(html_dir)) as staged:
            conf.html_dir = str(staged)
            publish(conf, **options)
            write_site(staged, results, conf.project, hooks.checkout(conf), conf.show_commit_url)
    except TachographError as error:
        raise util.UserError(str(error)) from None
    finally:
        conf.html_dir = html_dir
