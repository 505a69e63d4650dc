"""Which results a commit can take from another with the same measured code."""

from collections.abc import Iterable, Iterator

from tachograph.history.equivalence import Equivalence
from tachograph.history.jobs import Work
from tachograph.history.records import Record
from tachograph.history.store import Series

Sources = dict[str, dict[str, Record]]  # by commit and benchmark, the comparison that gave it its result


def usable(series: Series, work: Work, commit: str) -> dict[str, Record]:
    """Results of today's benchmark code. A failure may have been bad luck, so it is not reused."""
    found = {}
    for name, record in series.solved(commit).items():
        about, side = record.benchmarks[name], record.subject_side
        worked = {e.params for e in about.cases if e.values[side] is not None or e.skipped[side]}
        is_current = about.method == work.methods.get(name)
        if is_current and worked >= {case.params for case in work.cases[name]}:
            found[name] = record
    return found


class Reuse:
    def __init__(self, series: Series, work: Work, equivalence: Equivalence) -> None:
        self._series, self._work, self._equivalence = series, work, equivalence

    def source(self, commit: str) -> object:
        """Equal for commits that may turn out to have the same code. None if nothing can be told."""
        return None if self._work.options.force else self._equivalence.source(commit)

    def known(self, commit: str, names: Iterable[str]) -> dict[str, list[str]] | None:
        """By fingerprint, which of `names` need not run. None if a fingerprint would tell nothing."""
        source = self._equivalence.source(commit)
        if (source and source.declared) or not self._equivalence.install_is_all:
            return None
        known: dict[str, set[str]] = {}
        for other, installed in () if self._work.options.force else self._installed().items():
            if other != commit:
                known.setdefault(installed, set()).update(
                    usable(self._series, self._work, other).keys() & set(names)
                )
        return {installed: sorted(own) for installed, own in known.items() if own}

    def by_fingerprint(self, commit: str, installed: str | None, names: Iterable[str]) -> Sources:
        alike = [other for other, own in self._installed().items() if own == installed and other != commit]
        return self._sources(names, alike)

    def without_building(self, todo: dict[str, list[str]]) -> Iterator[tuple[str, Sources]]:
        if self._work.options.force or not todo:
            return
        equivalence, installed = self._equivalence, self._installed()
        stored, ignored = equivalence.by_source(self._series.subjects), equivalence.ignored_prose(installed)
        for source, commits in equivalence.by_source(todo).items():
            group = stored.get(source, [])
            built = [commit for commit in group if commit in installed]
            for commit in commits:
                if source.declared:
                    yield commit, self._sources(todo[commit], [other for other in group if other != commit])
                elif (
                    built
                    and equivalence.install_is_all
                    and equivalence.builds_alike(built[-1], commit, ignored)
                ):
                    yield commit, self.by_fingerprint(commit, installed[built[-1]], todo[commit])

    def _installed(self) -> dict[str, str]:
        """The fingerprint of each commit that was built."""
        return {r.subject: r.installed for r in self._series.records if r.subject and r.installed}

    def _sources(self, names: Iterable[str], alike: list[str]) -> Sources:
        sources: Sources = {}
        left = set(names)
        for other in reversed(alike):
            if left and (
                own := {
                    name: record
                    for name, record in usable(self._series, self._work, other).items()
                    if name in left
                }
            ):
                sources[other] = own
                left -= own.keys()
        return sources
