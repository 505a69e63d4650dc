"""Notice that the resolved packages have changed since the last run, so as to measure that by itself."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tachograph.history.store import Series

_INSTALLERS = ("pip", "setuptools", "wheel", "asv-runner")  # they change often, and no benchmark runs them


class Earlier(NamedTuple):
    """The packages of the last run, and a commit that was measured with them."""

    series: Series
    commit: str
    packages: dict[str, str]


def last_used(series: Sequence[Series], places: Mapping[str, int]) -> Earlier | None:
    """`places` has the position of each commit that may be taken."""
    records = [
        (own, record)
        for own in series
        for record in (*own.records, *own.dependency_records)
        if record.dependencies and record.head in places and own.has_results(record.head, record.benchmarks)
    ]
    if not records:
        return None
    own, latest = max(records, key=lambda pair: pair[1].started_at)
    alike = [
        record.head
        for other, record in records
        if other is own and record.dependencies == latest.dependencies
    ]
    return Earlier(own, max(alike, key=places.__getitem__), latest.dependencies)


def changed(earlier: Mapping[str, str], now: Mapping[str, str]) -> Collection[str]:
    return {name for name in {**earlier, **now} if earlier.get(name) != now.get(name)} - set(_INSTALLERS)
