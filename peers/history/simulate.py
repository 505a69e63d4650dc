"""The history's policies on 1,000 commits of 200 cases that never change, against a fake engine."""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from fake_history import FakeHistory

from tachograph.history import backlog

COMMITS, CASES = 1000, 200


def main():
    # Each commit is compared with the one before, as in a nightly job: the worst case for wandering.
    backlog.next_commit = lambda values, waiting, copies: min(waiting)
    with tempfile.TemporaryDirectory() as folder:
        # A round's noise runs from 0.3% to 4%, with heavy tails.
        history = FakeHistory(Path(folder), np.ones((COMMITS, CASES)), np.geomspace(0.003, 0.04, CASES))
        for start in range(0, COMMITS, 100):
            history.run(range(start, start + 100)).settle()
            history.slowness = history.rng.uniform(0.5, 2.5)
        confirmed = sum(len(job.cases) for job in history.jobs if job.rule.purpose == "confirm")
        print(f"False steps: {history.steps()}")
        print(f"Largest error of a level: {np.abs(history.levels() - 1).max():.2%}")
        print(f"Suspicions tested: {confirmed}. Rounds each: {history.rounds / COMMITS / CASES:.1f}")


if __name__ == "__main__":
    main()
