"""Run `tachograph run` and `asv run` on 30 commits with planted changes, and score the steps that each lists.

Every commit edits the measured code. Each case gets a step of +5% and one of -5%, one of them at the tip, but
one case creeps by 1% over ten commits instead. The commits are measured in three runs, and the second has
PYTHONMALLOC=debug, as a slower runner.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))
from toy import PIP_COMMANDS, Toy  # noqa: E402

COMMITS = 30
CONF = {"matrix": {"numpy": np.__version__}, "regressions_thresholds": {".*": 0.03}}


def plant(names, rng):
    """Each step's factor by (case, commit), and the creeping case with the commit before its creep."""
    creeping, at_tip, *_ = shuffled = rng.sample(names, len(names))
    steps = {}
    for name in shuffled[1:]:
        places = rng.sample(range(1, COMMITS - 1), 2)
        places[0] = COMMITS - 1 if name == at_tip else places[0]
        steps |= {
            (name, place): factor for place, factor in zip(places, rng.sample([1.05, 0.95], 2), strict=True)
        }
    return steps, (creeping, rng.randrange(2, COMMITS - 12))


def make_commits(toy, cases, names, steps, creep):
    scales, commits = dict.fromkeys(names, 1.0), []
    toy.write({"benchmarks/cases.py": (HERE / "cases.py").read_text()})
    for place in range(COMMITS):
        for name in names:
            scales[name] *= steps.get(
                (name, place), 1.01 if name == creep[0] and 0 < place - creep[1] <= 10 else 1
            )
        # Every case runs this function, and every commit changes it.
        code = f"def size(name, n):\n    edition = {place}\n    return round(n * {scales}[name])"
        commits.append(toy.commit({"src/toy/__init__.py": code, "src/toy/work.py": cases}))
    return commits


def measure(toy, commits, *command):
    start, cpu = time.perf_counter(), os.times()
    for first in (0, 10, 20):
        named = commits[9] if first == 0 else f"{commits[first - 1]}..{commits[first + 9]}"
        slower = {"PYTHONMALLOC": "debug"} if first == 10 else {}
        toy.run(*command, f"{named} --max-count=10", **slower)
    used = os.times().children_user + os.times().children_system - cpu.children_user - cpu.children_system
    return f"{time.perf_counter() - start:.0f} s ({used:.0f} s of CPU)"


def ours(toy, commits):
    """Each listed step as (case, previous commit, commit, ratio)."""
    toy.run("tachograph", "steps", "--json", toy.home / "steps.json")
    listed = json.loads((toy.home / "steps.json").read_text())
    return [
        (
            "".join(s["params"]).strip("'"),
            commits.index(s["previous"]),
            commits.index(s["commit"]),
            s["ratio"],
        )
        for s in (*listed["steps"], *listed["suite"])
    ]


def stock(toy, commits):
    """asv's detector, without the filter that keeps only regressions which still stand."""
    from asv.step_detect import detect_steps

    results = [toy.results(commit)["cases.Cases.time_work"] for commit in commits]
    names = json.loads((toy.root / "results/benchmarks.json").read_text())["cases.Cases.time_work"]["params"][
        0
    ]
    found = []
    for name, series in zip(names, zip(*results, strict=True), strict=True):
        levels = detect_steps(list(series))
        for before, after in itertools.pairwise(levels):
            if abs(after[2] / before[2] - 1) >= 0.03:
                found.append((name.strip("'"), after[0] - 1, after[0], after[2] / before[2]))
    return found


def score(listed, steps, creep):
    exact = [s for s in listed if s[2] - s[1] == 1 and abs(s[3] - steps.get((s[0], s[2]), 0)) <= 0.02]
    in_creep = [
        s for s in listed if s[0] == creep[0] and s[3] > 1 and s[2] > creep[1] and s[1] < creep[1] + 10
    ]
    false = [s for s in listed if (s[0], s[2]) not in steps and s not in in_creep]
    missed = sorted(steps.keys() - {(s[0], s[2]) for s in exact})
    rough = [(name, a, b, round(ratio, 3)) for name, a, b, ratio in listed if (name, b) in missed]
    creeps = [(a, b, round(ratio, 3)) for _, a, b, ratio in in_creep]
    return (
        f"{len(exact)} of {len(steps)} steps exact; creep over {creep[1]}..{creep[1] + 10}: {creeps}; "
        f"{len(false)} false {false[:3]}; missed {missed[:3]} {rough[:3]}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", choices=["first", "second"], default="second")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one history for each")
    parser.add_argument("--no-asv", action="store_true")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="copy each repository and its results here"
    )
    parser.add_argument("--load", metavar="COMMAND", help="keep this running meanwhile")
    options = parser.parse_args()
    cases = (HERE / f"{options.cases}.py").read_text()
    names = re.findall(r"^def ([a-z]\w+)", cases, re.MULTILINE)
    with contextlib.ExitStack() as stack:
        if options.load:
            stack.callback(subprocess.Popen(shlex.split(options.load)).terminate)
        for seed in options.seeds:
            steps, creep = plant(names, random.Random(seed))
            for tool, read in (("tachograph", ours), ("asv", stock))[: 1 if options.no_asv else 2]:
                with tempfile.TemporaryDirectory() as folder:
                    toy = Toy(
                        Path(folder), Path(folder, "env"), **CONF, **({} if options.no_asv else PIP_COMMANDS)
                    )
                    commits = make_commits(toy, cases, names, steps, creep)
                    toy.run("asv", "machine", "--yes")
                    seconds = measure(toy, commits, tool, "run")
                    if options.keep:
                        shutil.copytree(toy.root, options.keep / f"{tool}-{options.cases}-{seed}")
                    print(
                        f"{seed}, {tool}: {seconds}; {score(read(toy, commits), steps, creep)}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
