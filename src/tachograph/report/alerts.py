"""Keep one GitHub issue open for each commit, or change of dependencies, whose regressions stand."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from tachograph.history.reading.change import Change, Listing, by_cause
from tachograph.report.github import Repository
from tachograph.report.markdown import code
from tachograph.report.steps import cause_text, markdown_table
from tachograph.text import count

MOST_OPENED = 10  # in one go
_MARK = re.compile(r"<!-- tachograph regression: ([0-9a-f-]+) -->")
_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR")


def update(repository: Repository, listing: Listing, site: str) -> Iterator[str]:
    """Yields a line for each thing done. A closed issue stays closed, and is never opened anew."""
    groups = by_cause(change for change in listing.changes if change.worse and change.name)
    wanted = {key: own for key, group in groups.items() if (own := [c for c in group if c.is_alarming])}
    known = _issues(repository, "open")
    for key, issue in known.items():
        if key in wanted:
            if issue["body"].replace("\r\n", "\n").strip() != (body := _body(key, wanted[key], site)):
                repository.edit(issue["number"], body=body)
                yield f"Updated #{issue['number']}"
        elif key in groups or key.partition("-")[0] in listing.commits:  # or these results cannot tell
            repository.comment(issue["number"], _outcome(groups.get(key, ())))
            repository.edit(issue["number"], state="closed")
            yield f"Closed #{issue['number']}"
    if wanted.keys() - known.keys():
        known |= _issues(repository, "closed")
    new = sorted(wanted.keys() - known.keys(), key=lambda key: -max(c.found_at for c in wanted[key]))
    for key in new[:MOST_OPENED]:
        yield f"Opened #{repository.open(_title(wanted[key][0]), _body(key, wanted[key], site))}"
    if len(new) > MOST_OPENED:
        yield f"Left {len(new) - MOST_OPENED} more for the next run"


def _issues(repository: Repository, state: str) -> dict[str, Any]:
    """By cause. Anyone can paste a mark into an issue, so it counts only from a bot or a maintainer."""
    return {
        mark[1]: issue
        for issue in repository.issues(state)
        if (issue["user"] or {}).get("type") == "Bot" or issue.get("author_association") in _TRUSTED
        if (mark := _MARK.match(issue["body"] or ""))
    }


def _title(change: Change) -> str:
    if change.dependencies:
        return f"Performance regression with {code(change.dependencies[:150])}"
    return f"Performance regression at {change.commit[:8]}"


def _body(key: str, changes: Sequence[Change], site: str) -> str:
    first = changes[0]
    accepted = first.versions[0] if first.versions else first.commit[:8]
    return "\n\n".join(
        [
            f"<!-- tachograph regression: {key} -->",
            f"{count(len(changes), 'case')} got worse {'with' if first.dependencies else 'at'} "
            f"{cause_text(first, code)}, measured at {first.commit}.",
            markdown_table(changes),
            *[f"[The history]({site}) has the charts."] * bool(site),
            "This issue closes when the regression is gone. To accept it, add the line "
            f"{code(accepted)} to `accepted-regressions.txt`, beside `asv.conf.json`.",
        ]
    )


def _outcome(changes: Sequence[Change]) -> str:
    def fate(change: Change) -> str:
        if change.undone_at:
            return f"fixed at {change.undone_at}"
        return "accepted" if change.accepted else "no longer measured"

    fates = ", or ".join(dict.fromkeys(map(fate, changes)))
    return (
        f"The regression is {fates or 'no longer listed here: later measurements moved it or ruled it out'}."
    )
