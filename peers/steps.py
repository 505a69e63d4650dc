"""Plant steps in a real asv history, and see whether `tachograph steps` and asv's detector find them.

Shuffling the runs removes the history's own steps and keeps its noise.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from asv.step_detect import detect_steps

from tachograph.history.reading.folder import read_history
from tachograph.stats.unpaired import detect

RUNS = 120
LEAST = 1.03


def ours(values, cases, benchmarks):
    kinds, least = np.array([benchmarks[case.name]["type"] for case in cases]), np.log(LEAST)
    found = detect(values, ~np.isnan(values), kinds, np.full(len(cases), least), least, {})
    return [[cut.at for cut in own] for own in found.cuts]


def stock(values, *_):
    found = [detect_steps([None if np.isnan(v) else v for v in column]) for column in values.T]
    return [
        [b[0] for a, b in itertools.pairwise(s) if max(a[2], b[2]) > LEAST * min(a[2], b[2])] for s in found
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help=f"an asv results folder with at least {RUNS} commits")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    history = read_history(options.results)
    track, rng = history.tracks[0], np.random.default_rng(options.seed)

    newest = track.values.copy()
    for name, edition in track.editions.items():  # shuffling must not mix a benchmark's versions
        newest[edition != edition[-1], track.by_benchmark[name]] = np.nan

    print("| Step | Runs from the end | Detector | Found | Within one commit | Untouched series that alert |")
    print("|--:|--:|---|--:|--:|--:|")
    for size, from_end in ((1.10, 50), (1.06, 50), (1.10, 5)):
        scores = {"tachograph": [], "asv": []}
        for _ in range(options.trials):
            values = newest[rng.permutation(len(track.runs))[:RUNS]]
            usable = np.flatnonzero(np.mean(values > 0, axis=0) > 0.5)
            values, cases = values[:, usable], [list(track.cases)[i] for i in usable]
            planted = rng.permutation(len(cases)) < round(len(cases) / 10)
            values[-from_end:, planted] *= size
            for name, detector in (("tachograph", ours), ("asv", stock)):
                found = detector(values, cases, history.benchmarks)
                off = np.array(
                    [min((abs(at - RUNS + from_end) for at in own), default=np.inf) for own in found]
                )
                scores[name].append(
                    [np.mean(off[planted] <= 5), np.mean(off[planted] <= 1), np.mean(off[~planted] < np.inf)]
                )
        for name, rows in scores.items():
            cells = " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0))
            print(f"| {size - 1:.0%} | {from_end} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
