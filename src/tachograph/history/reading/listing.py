"""Every change in a history, once."""

import contextlib
from dataclasses import replace
from datetime import datetime

from tachograph.errors import TachographError
from tachograph.history.reading.change import Change, Listing
from tachograph.history.reading.findings import DEFAULT_THRESHOLD, find_changes
from tachograph.history.reading.folder import History


def list_changes(history: History, threshold: float = DEFAULT_THRESHOLD) -> Listing:
    """Branches share their past, and a step in it is listed for the first of them."""
    found: dict[tuple[object, ...], Change] = {}
    for track in history.tracks:
        if (track, threshold) not in history.changes:
            find_changes(history, track, threshold)
        for change in history.changes[track, threshold]:
            path = track.runs[track.position[change.commit]].path
            found.setdefault((path, change.dependencies, change.name, *change.params), change)
    changes = found.values()
    return Listing(
        [change for change in changes if change.name and not change.dependencies],
        [change for change in changes if not change.name],
        [change for change in changes if change.dependencies],
        list(dict.fromkeys(history.notes)),
        list(history.order.commits),
    )


def since(listing: Listing, history: History, start: str) -> Listing:
    """What came after a commit, a tag or a date. A change of dependencies goes by when it was measured."""
    order = history.order
    later = [commits for branch in order.branches if (commits := order.after(start, branch)) is not None]
    if later:
        commits = set().union(*later)
        measured = (commit.date for commit in order.commits.values() if commit.hash.startswith(start))
        logged = order.git.lines("log", "-1", "--format=%ct000", order.git.commit(start) or start)
        time = next(measured, None) or int(logged[0])
    else:
        time = _milliseconds(start)
        commits = {commit.hash for commit in order.commits.values() if commit.date >= time}
    return replace(
        listing,
        steps=[change for change in listing.steps if change.commit in commits],
        suite=[change for change in listing.suite if change.commit in commits],
        dependencies=[change for change in listing.dependencies if change.found_at >= time],
        commits=[commit for commit in listing.commits if commit in commits],
    )


def _milliseconds(date: str) -> int:
    with contextlib.suppress(ValueError):
        if "-" in date:  # eight digits alone are more likely a hash
            return int(1000 * datetime.fromisoformat(date).timestamp())
    raise TachographError(f"--since takes a commit, a tag or a date such as 2026-01-31; got {date!r}")
