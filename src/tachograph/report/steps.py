"""Steps in a terminal and in Markdown."""

from collections.abc import Callable, Sequence

from tachograph.history.reading.change import Change, Listing, by_cause
from tachograph.report.gains import gain_lines
from tachograph.report.markdown import code, table_row
from tachograph.text import console, count, one_line, print_table, quantity

COLUMNS = ("Change", "95% interval", "Benchmark", "Before", "After", "Note")
_MOST_ROWS = 30  # for one cause
_ROOM = 60_000  # characters


def print_listing(listing: Listing) -> None:
    print_changes(listing.changes)
    print(f"Steps found: {len(listing.changes)}. Commits with results: {len(listing.commits)}.")
    print(_standing(listing))
    for note in listing.notes:
        print(one_line(note, 1000))


def print_news(listing: Listing, since: int) -> None:
    """What was confirmed from that time on, in milliseconds."""
    new = [change for change in listing.changes if change.paired and change.found_at >= since]
    if new:
        print()
        print_changes(new)
    worse = sum(change.worse for change in new)
    found = f"{count(worse, 'regression')} and {count(len(new) - worse, 'gain')}" if new else "nothing"
    print(f"New in this run: {found}. {_standing(listing)}")


def print_changes(changes: Sequence[Change]) -> None:
    """A table of the commits' changes, one of the dependencies', and the lines that explain them."""
    with_track = len({change.track for change in changes}) > 1
    tables: list[tuple[bool, tuple[str, ...], Callable[[Change], tuple[str, ...]]]] = [
        (False, ("Commit", "Subject"), lambda change: (_commits(change), change.subject[:50])),
        (True, ("Dependencies",), lambda change: (change.dependencies,)),
    ]
    for is_apart, titles, cause in tables:
        own = [change for change in changes if bool(change.dependencies) == is_apart]
        rows = [(*cells[:-1], *cause(c), cells[-1]) for c in own for cells in [row(c, with_track)]]
        print_table((*COLUMNS[:-1], *titles, COLUMNS[-1]), rows, right=("Before", "After"))
        print("\n" * bool(rows), end="")
    for change in (change for change in changes if change.gains):
        where = f"with {change.dependencies}" if change.dependencies else f"at {_commits(change)}"
        lines = [one_line(f"{change.label} {where}"), *(f"  {line}" for line in explanation(change))]
        console().print("\n".join(lines) + "\n", soft_wrap=True)


def render(listing: Listing) -> str:
    """What needs attention comes first, and the whole fits a GitHub comment."""
    parts = [f"## {count(len(listing.changes), 'step')}", _standing(listing)]
    groups = sorted(by_cause(listing.changes).values(), key=lambda own: not any(c.is_alarming for c in own))
    room = _ROOM
    for shown, group in enumerate(groups):
        section = f"### {cause_text(group[0], code)}\n\n{markdown_table(group)}"
        if (room := room - len(section)) < 0:
            parts.append(f"{len(groups) - shown} more do not fit here. The JSON has them all.")
            break
        parts.append(section)
    parts += [f"**Note:** {code(note)}" for note in listing.notes[:10]]
    return "\n\n".join(parts) + "\n"


def markdown_table(changes: Sequence[Change]) -> str:
    """With the lines that explain them."""
    with_track, shown = len({change.track for change in changes}) > 1, changes[:_MOST_ROWS]
    lines = [table_row(COLUMNS), "|---|---|---|--:|--:|---|"]
    for verdict, interval, *texts in (row(change, with_track) for change in shown):
        lines.append(table_row([verdict, interval, *map(code, texts)]))
    if len(changes) > len(shown):
        lines += ["", f"And {len(changes) - len(shown)} more."]
    for change in [change for change in shown if change.gains][:5]:
        lines += ["", f"- {code(change.label)}", *(f"  - {code(line)}" for line in explanation(change)[:6])]
    return "\n".join(lines)


def cause_text(change: Change, quoted: Callable[[str], str] = one_line) -> str:
    """`quoted` makes a user's text safe."""
    if change.dependencies:
        return quoted(change.dependencies)
    return f"{quoted(_commits(change))} {quoted(change.subject)}".strip()


def explanation(change: Change) -> list[str]:
    return gain_lines(change.gains, change.unit, change.after - change.before)


def row(change: Change, with_track: bool) -> list[str]:
    """One cell for each of COLUMNS."""
    ratio, low, high = change.ratio, change.low, change.high
    return [
        ("worse" if change.worse else "better") + ("" if ratio is None else f" {ratio:.3g}×"),
        "" if low is None or high is None else f"{low:.3g} to {high:.3g}",
        change.label + f" [{change.track}]" * with_track,
        *(quantity(value, change.unit) if change.name else "" for value in (change.before, change.after)),
        _remarks(change),
    ]


def _standing(listing: Listing) -> str:
    return f"Regressions that stand and are not accepted: {sum(c.is_alarming for c in listing.changes)}."


def _commits(change: Change) -> str:
    return f"{change.previous[:8]}.." * (change.creep or change.unmeasured > 0) + change.commit[:8]


def _remarks(change: Change) -> str:
    remarks = (
        "creep" if change.creep else f"one of {change.unmeasured + 1} commits" * (change.unmeasured > 0),
        change.kind,
        change.environment and f"environment: {change.environment}",
        change.method and f"method: {change.method}",
        change.note,
        "accepted" * change.accepted,
        change.undone_at and f"{'fixed' if change.worse else 'lost'} at {change.undone_at[:8]}",
        "no longer measured" * (not change.is_measured),
    )
    return "; ".join(filter(None, remarks))
