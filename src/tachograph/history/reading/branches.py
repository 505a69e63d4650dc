"""Put measured commits in order, along each branch's first parents."""

import bisect
import itertools
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

TAGS = "tags"  # the name of the branch that holds releases; see `_measured_branches`


class Commit(NamedTuple):
    hash: str
    date: int  # milliseconds
    subject: str = ""
    tags: tuple[str, ...] = ()


class MeasuredBranch(NamedTuple):
    """The measured commits of one branch, oldest first."""

    name: str  # empty without a repository
    commits: list[str]
    # By tag, the last measured commit at or before it, for tags on a commit that has no results.
    releases: dict[str, str]
    depths: Mapping[str, int] = {}  # each commit's place among the first parents, where git knows it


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
    branches: list[MeasuredBranch]
    notes: list[str] = field(default_factory=list)

    def after(self, name: str, branch: MeasuredBranch) -> set[str] | None:
        """The commits of a branch that come after a commit or tag. None if there is no such commit."""
        for position, commit in enumerate(branch.commits):
            if len(name) >= 6 and commit.startswith(name):
                return set(branch.commits[position + 1 :])
        start = self.git.commit(name)
        return set(branch.commits) - set(self.git.lines("rev-list", start)) if start else None


def order_commits(dates: dict[str, int], repository: Path, configured: Sequence[str]) -> Order:
    """`dates` is oldest first. With none `configured`, any that has results of its own is taken."""
    git = Git(repository)
    subjects = git.subjects(list(dates))
    tags = git.tags() if subjects else {}
    commits = {h: Commit(h, date, subjects.get(h, ""), tuple(tags.get(h, ()))) for h, date in dates.items()}
    branches = (
        _measured_branches(git, commits, subjects.keys() & dates.keys(), configured, tags) if subjects else []
    )
    order = Order(git, commits, branches or [MeasuredBranch("", list(dates), {})])
    placed = {commit for branch in order.branches for commit in branch.commits}
    if left_out := [commit for commit in dates if commit not in placed]:
        reachable = set(git.lines("rev-list", "--all"))
        names = " or ".join(branch.name for branch in branches)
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


def _measured_branches(
    git: Git,
    commits: dict[str, Commit],
    known: set[str],
    configured: Sequence[str],
    tags: dict[str, list[str]],
) -> list[MeasuredBranch]:
    """The configured branches; the one that is checked out; and releases, if some are on none of those."""
    current = git.lines("symbolic-ref", "--short", "-q", "HEAD") or ["HEAD"]
    local = git.lines("for-each-ref", "--format=%(refname:short)", "refs/heads")
    others = current if configured else [*(b for b in ("main", "master") if b in local), *current, *local]
    branches, missing, placed, newest = [], [], set[str](), 0
    for name in dict.fromkeys((*configured, *others)):
        if not (tip := git.commit(name)):
            missing.append(name)
            continue
        branch = _measured_branch(
            name, git.lines("rev-list", "--first-parent", "--reverse", tip), commits, tags
        )
        if branch.commits and (name in configured or not placed.issuperset(branch.commits)):
            branches.append(branch)
            placed.update(branch.commits)
            newest = max(newest, *map(int, git.lines("log", "-1", "--format=%at%n%ct", tip)))

    # A commit that git lacks was removed only if this clone has all that there is, up to that commit's date.
    unknown = [commit for commit in commits if commit not in known]
    if unknown and missing and branches:
        branches.append(MeasuredBranch(missing[0], unknown, {}))
    elif branches:
        is_shallow = git.lines("rev-parse", "--is-shallow-repository") == ["true"]
        kept = [c for c in commits if c not in placed and is_shallow] or [
            commit for commit in unknown if commits[commit].date > 1000 * newest
        ]
        branches[0] = branches[0]._replace(commits=_merged_by_date(branches[0].commits, kept, commits))
        placed.update(kept)
    tagged = [commit for commit in commits if commit in tags]
    if branches and not placed.issuperset(tagged):
        branches.append(MeasuredBranch(TAGS, tagged, {}))
    return branches


def _measured_branch(
    name: str, parents: list[str], commits: dict[str, Commit], tags: dict[str, list[str]]
) -> MeasuredBranch:
    depths = {commit: depth for depth, commit in enumerate(parents) if commit in commits}
    branch = MeasuredBranch(name, [], {}, depths)
    for commit in parents:
        if commit in commits:
            branch.commits.append(commit)
        elif branch.commits:
            branch.releases.update(dict.fromkeys(tags.get(commit, ()), branch.commits[-1]))
    return branch


def _merged_by_date(ordered: list[str], extra: list[str], commits: dict[str, Commit]) -> list[str]:
    """`ordered` keeps its order, since a rebase leaves author dates in any."""
    latest = list(itertools.accumulate((commits[commit].date for commit in ordered), max))
    places = {commit: (i, 1) for i, commit in enumerate(ordered)}
    places |= {commit: (bisect.bisect_left(latest, commits[commit].date), 0) for commit in extra}
    return sorted(places, key=places.__getitem__)
