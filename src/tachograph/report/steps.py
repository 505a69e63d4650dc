"""The table that `tachograph steps` prints."""

from collections.abc import Sequence

from tachograph.history.reading.change import Change
from tachograph.history.reading.folder import History
from tachograph.text import label, one_line, print_table, quantity


def print_steps(history: History, changes: Sequence[Change]) -> None:
    print_changes(changes, with_track=len(history.tracks) > 1)
    print(f"Steps found: {len(changes)}. Commits with results: {len(history.order.commits)}.")
    for note in dict.fromkeys(history.notes):
        print(one_line(note, 1000))


def print_changes(changes: Sequence[Change], with_track: bool) -> None:
    rows = [
        (
            f"{'worse' if c.worse else 'better'} {'' if c.ratio is None else f'{c.ratio:.3g}×'}",
            "" if c.low is None or c.high is None else f"{c.low:.3g} to {c.high:.3g}",
            (label(c.name, c.params) or "the whole suite") + f" [{c.track}]" * with_track,
            *(quantity(value, c.unit) if c.name else "" for value in (c.before, c.after)),
            f"{c.previous[:8]}.." * c.creep + c.commit[:8],
            c.subject[:50],
            _remarks(c),
        )
        for c in sorted(changes, key=lambda c: bool(c.name))
    ]
    columns = ("Change", "95% interval", "Benchmark", "Before", "After", "Commit", "Subject", "Note")
    print_table(columns, rows, right=("Before", "After"))


def _remarks(change: Change) -> str:
    remarks = (
        "creep" * change.creep,
        change.kind,
        change.environment and f"environment: {change.environment}",
        change.method and f"method: {change.method}",
        change.note,
        change.undone_at and f"{'fixed' if change.worse else 'lost'} at {change.undone_at[:8]}",
    )
    return "; ".join(filter(None, remarks))
