"""Publish a project's results, from our command or from `asv publish`."""

import functools
import inspect
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asv import util
from asv.commands.publish import Publish
from asv.repo import get_repo

from tachograph.asv_compat import hooks
from tachograph.asv_compat.project import Project
from tachograph.asv_compat.viewer import forked_pools, readable_results
from tachograph.errors import TachographError
from tachograph.site.target import check_folder, staged_site
from tachograph.text import one_line

if TYPE_CHECKING:  # every asv command imports this module through the plugin, and needs none of that
    from tachograph.history.reading.folder import History

_MOST_VALUES_FOR_VIEWER = 2_000_000  # beyond this, asv takes many minutes and gigabytes


def check_target(project: Project) -> None:
    """Raise now what publishing would raise later, if the project's `html_dir` is no place for a site."""
    _check(project.conf, with_viewer=project.repo is not None)


def read_project(project: Project) -> "History":
    conf = project.conf
    if not Path(conf.results_dir, "benchmarks.json").exists():
        raise TachographError(f"there are no results in {conf.results_dir}: run `tachograph run` first")
    return _read(Path(conf.results_dir), project.checkout, conf)


def publish(project: Project, history: "History | None" = None) -> Path:
    """Publish the stored results, with asv's own viewer beside ours. Returns the site's folder."""
    check_target(project)

    def add_viewer(history: "History", folder: Path) -> None:
        if project.repo is None:
            history.notes.append("Left out asv's viewer, which needs the project's repository.")
        elif sum(len(run.values) for run in history.runs) > _MOST_VALUES_FOR_VIEWER:
            history.notes.append(
                "Left out asv's viewer, which is slow at this size: `asv publish` writes it."
            )
        else:
            try:
                _write_viewer(inspect.unwrap(Publish.run), history, folder, None)
            except (LookupError, TypeError, ValueError, util.ProcessError, util.UserError) as error:
                shutil.rmtree(folder, ignore_errors=True)
                history.notes.append(f"Left out asv's viewer, which failed: {one_line(str(error))}")

    return _publish(history or read_project(project), Path(project.conf.html_dir), add_viewer)


def publish_folder(results: Path, site: Path, repository: Path | None) -> Path:
    """Publish a results folder, which may have neither a configuration nor a repository."""
    check_folder(site, [results], with_viewer=False)
    return _publish(_read(results, repository, None), site, None)


@functools.cache
def extend_asv_publish() -> None:
    hooks.wrap(Publish, "run", _asv_publish)


def _asv_publish(run: Any, conf: Any, range_spec: Any = None, pull: bool = True) -> None:
    """Add our site to asv's, and build both beside the old one, which asv would delete first."""
    try:
        _check(conf, with_viewer=True)
        repo = get_repo(conf)
        if pull:
            repo.pull()
        add_viewer = functools.partial(_write_viewer, run, commits=range_spec)
        _publish(_read(Path(conf.results_dir), hooks.checkout(conf), conf), Path(conf.html_dir), add_viewer)
    except TachographError as error:
        raise util.UserError(str(error)) from None


def _check(conf: Any, with_viewer: bool) -> None:
    check_folder(Path(conf.html_dir), [Path(), Path(conf.results_dir), Path(conf.benchmark_dir)], with_viewer)


def _read(results: Path, repository: Path | None, conf: Any) -> "History":
    from tachograph.history.reading.folder import read_history

    return read_history(results, repository, conf)


def _publish(history: "History", site: Path, add_viewer: Callable[["History", Path], None] | None) -> Path:
    from tachograph.site.writing import write_site

    with staged_site(site) as staged:
        if add_viewer:
            add_viewer(history, staged)
        write_site(staged, history)
    for note in dict.fromkeys(history.notes):
        print(one_line(note, 1000), file=sys.stderr)
    return site.resolve()


def _write_viewer(run: Any, history: "History", folder: Path, commits: Any) -> None:
    conf = history.conf
    configured = conf.html_dir, conf.results_dir
    # asv fails on a commit that the repository lacks, as after a rebase or in a shallow clone.
    known = [
        commit for commit in history.order.git.lines("rev-list", "--all") if commit in history.order.commits
    ]
    unreadable = {run.path for run in history.runs if not run.asv_can_publish}
    try:
        with readable_results(Path(conf.results_dir), unreadable) as results, forked_pools():
            conf.html_dir, conf.results_dir = str(folder), str(results)
            run(conf, range_spec=commits or known or None, pull=False)
    except shutil.Error as error:  # it lists every file that could not be copied
        raise TachographError(f"cannot write {configured[0]}: {error.args[0][0][2]}") from None
    finally:
        conf.html_dir, conf.results_dir = configured
