"""An Atom feed of the site's steps: an entry for each commit, and for each change of dependencies."""

import html
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from asv.feed import FeedEntry, write_atom

from tachograph.history.reading.change import Change, Listing, by_cause
from tachograph.report.steps import cause_text, explanation, row
from tachograph.text import count, one_line

_EPOCH = datetime.fromtimestamp(0, UTC)


def write_feed(path: Path, project: str, listing: Listing) -> None:
    entries = [_entry(key, changes) for key, changes in by_cause(listing.changes).items()]
    entries.sort(key=lambda entry: entry.updated, reverse=True)
    title, updated = f"{one_line(project)} performance", entries[0].updated if entries else _EPOCH
    write_atom(str(path), entries, "tachograph", title, "tachograph.invalid", updated, "index.html")


def _entry(key: str, changes: Sequence[Change]) -> FeedEntry:
    first, worse = changes[0], sum(change.worse for change in changes)
    kinds = [count(n, noun) for n, noun in ((worse, "regression"), (len(changes) - worse, "gain")) if n]
    with_track = len({change.track for change in changes}) > 1

    def item(change: Change) -> str:
        lines = [" · ".join(filter(None, row(change, with_track))), *explanation(change)]
        return f"<li>{'<br>'.join(html.escape(one_line(line, 1000)) for line in lines)}</li>"

    return FeedEntry(
        f"{' and '.join(kinds)}: {cause_text(first)}",
        datetime.fromtimestamp(max(change.found_at for change in changes) / 1000, UTC),
        f"index.html#!{urlencode({'q': first.commit[:8]})}",
        f"<ul>{''.join(map(item, changes))}</ul>",
        id_context=[key],
        id_date=_EPOCH,
    )
