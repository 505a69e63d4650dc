"""Put measured commits in order, along each branch's first parents."""

import bisect
import itertools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

TAGS = "tags"  # the name of the line of releases; see `_lines`


class Commit(NamedTuple):
    hash: str
    date: int  # milliseconds
    subject: str = ""
    tags: tuple[str, ...] = ()


class MeasuredBranch(NamedTuple):
    """The measured commits of one branch, oldest first."""

    branch: str  # empty without a repository
    commits: list[str]
    # By tag, the last measured commit at or before it, for tags on a commit that has no results.
    releases: dict[str, str]


class Git:
    """A repository, which may be missing: then every answer is empty."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def lines(self, *arguments: str, stdin: str = "") -> list[str]:
        command = ["git", "-C", str(self.folder), *arguments]
        try:
            done = subprocess.run(command, input=stdin.encode(), capture_output=True)
        except FileNotFoundError:
            return []
        return done.stdout.decode(errors="replace").split("\n")[:-1] if done.returncode == 0 else []

    def commit(self, name: str) -> str | None:
        """A branch that was never checked out is known only as origin's."""
        for spelling in (name, f"origin/{name}"):
            if found := self.lines(
                "rev-parse", "--verify", "-q", "--end-of-options", f"{spelling}^{{commit}}"
            ):
                return found[0]
        return None

    def subjects(self, hashes: Sequence[str]) -> dict[str, str]:
        """Of those commits that it has."""
        asked = "".join(f"{name}\n" for name in hashes if name.isalnum())
        kinds = (line.split() for line in self.lines("cat-file", "--batch-check", stdin=asked))
        known = "".join(f"{name}\n" for name, kind, *_ in kinds if kind == "commit")
        log = self.lines("log", "--no-walk", "--stdin", "--format=%H %s", stdin=known) if known else []
        return {name: subject for name, _, subject in (line.partition(" ") for line in log)}

    def tags(self) -> dict[str, list[str]]:
        """By commit."""
        found: dict[str, list[str]] = {}
        for line in self.lines("tag", "--format=%(refname:strip=2) %(objectname) %(*objectname)"):
            tag, *hashes = line.split()
            found.setdefault(hashes[-1], []).append(tag)
        return found


@dataclass
class Order:
    git: Git
    commits: dict[str, Commit]  # every commit with results, by date
    lines: list[MeasuredBranch]
    notes: list[str] = field(default_factory=list)

    def after(self, name: str, line: MeasuredBranch) -> set[str] | None:
        """The commits of a line that come after a commit or tag. None if there is no such commit."""
        for position, commit in enumerate(line.commits):
            if len(name) >= 6 and commit.startswith(name):
                return set(line.commits[position + 1 :])
        start = self.git.commit(name)
        return set(line.commits) - set(self.git.lines("rev-list", start)) if start else None


def order_commits(dates: dict[str, int], repository: Path, branches: Sequence[str]) -> Order:
    """`dates` is oldest first. With no `branches`, any that has results of its own is taken."""
    git = Git(repository)
    subjects = git.subjects(list(dates))
    tags = git.tags() if subjects else {}
    commits = {h: Commit(h, date, subjects.get(h, ""), tuple(tags.get(h, ()))) for h, date in dates.items()}
    lines = _lines(git, commits, subjects.keys() & dates.keys(), branches, tags) if subjects else []
    order = Order(git, commits, lines or [MeasuredBranch("", list(dates), {})])
    placed = {commit for line in order.lines for commit in line.commits}
    if left_out := [commit for commit in dates if commit not in placed]:
        reachable = set(git.lines("rev-list", "--all"))
        names = " or ".join(line.branch for line in lines)
        for is_reachable, why in (
            (False, "are no longer in the repository, as after a force-push"),
            (True, f"are not among the first parents of {names}"),
        ):
            if own := [commit[:8] for commit in left_out if (commit in reachable) == is_reachable]:
                listed = ", ".join(own[:5]) + f" and {len(own) - 5} more" * (len(own) > 5)
                order.notes.append(
                    f"Left out the results of commits that {why}: {listed}. Their files are kept."
                )
    return order


def _lines(
    git: Git, commits: dict[str, Commit], known: set[str], branches: Sequence[str], tags: dict[str, list[str]]
) -> list[MeasuredBranch]:
    """The configured branches; the one that is checked out; and releases, if some are on none of those."""
    current = git.lines("symbolic-ref", "--short", "-q", "HEAD") or ["HEAD"]
    local = git.lines("for-each-ref", "--format=%(refname:short)", "refs/heads")
    others = current if branches else [*(b for b in ("main", "master") if b in local), *current, *local]
    lines, missing, placed, newest = [], [], set[str](), 0
    for branch in dict.fromkeys((*branches, *others)):
        if not (tip := git.commit(branch)):
            missing.append(branch)
            continue
        line = _line(branch, git.lines("rev-list", "--first-parent", "--reverse", tip), commits, tags)
        if line.commits and (branch in branches or not placed.issuperset(line.commits)):
            lines.append(line)
            placed.update(line.commits)
            newest = max(newest, *map(int, git.lines("log", "-1", "--format=%at%n%ct", tip)))

    # A commit that git lacks was removed only if this clone has all that there is, up to that commit's date.
    unknown = [commit for commit in commits if commit not in known]
    if unknown and missing and lines:
        lines.append(MeasuredBranch(missing[0], unknown, {}))
    elif lines:
        is_shallow = git.lines("rev-parse", "--is-shallow-repository") == ["true"]
        kept = [c for c in commits if c not in placed and is_shallow] or [
            commit for commit in unknown if commits[commit].date > 1000 * newest
        ]
        lines[0] = lines[0]._replace(commits=_merged_by_date(lines[0].commits, kept, commits))
        placed.update(kept)
    tagged = [commit for commit in commits if commit in tags]
    if lines and not placed.issuperset(tagged):
        lines.append(MeasuredBranch(TAGS, tagged, {}))
    return lines


def _line(
    branch: str, parents: list[str], commits: dict[str, Commit], tags: dict[str, list[str]]
) -> MeasuredBranch:
    line = MeasuredBranch(branch, [], {})
    for commit in parents:
        if commit in commits:
            line.commits.append(commit)
        elif line.commits:
            line.releases.update(dict.fromkeys(tags.get(commit, ()), line.commits[-1]))
    return line


def _merged_by_date(ordered: list[str], extra: list[str], commits: dict[str, Commit]) -> list[str]:
    """`ordered` keeps its order, since a rebase leaves author dates in any."""
    latest = list(itertools.accumulate((commits[commit].date for commit in ordered), max))
    places = {commit: (i, 1) for i, commit in enumerate(ordered)}
    places |= {commit: (bisect.bisect_left(latest, commits[commit].date), 0) for commit in extra}
    return sorted(places, key=places.__getitem__)
