"""Run `tachograph find` and `asv find` on 64 commits, of which one makes the case 5% slower.

Every commit edits the measured function, so footprints rule none out. A variable says at which commit the
slowdown starts, so that all runs can share one repository and its builds.
"""

import argparse
import contextlib
import json
import random
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from toy import PIP_COMMANDS, Toy

COMMITS = 64
CODE = """
    import os
    PLANTED = int(os.environ["PLANTED"])

    def work():
        return sum(i * i % 7 for i in range(2100 if {place} >= PLANTED else 2000))
"""
SUITE = "import toy\n\ndef time_work():\n    toy.work()\n"


def ours(toy, span, planted):
    with toy.start("tachograph", "find", span, "--json", toy.home / "found.json", PLANTED=planted) as process:
        output = process.communicate()[0]
    assert process.returncode in (0, 1), output
    return [step["commit"][:8] for step in json.loads((toy.home / "found.json").read_text())["steps"]]


def stock(toy, span, planted):
    output = toy.run("asv", "find", span, "time_work", PLANTED=planted)
    return re.findall(r"Greatest regression found: (\w{8})", output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--asv-runs", type=int, default=5, help="so many of the runs are made with asv too")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--load", metavar="COMMAND", help="keep this running meanwhile")
    options = parser.parse_args()
    rng, results = random.Random(options.seed), {ours: [], stock: []}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        toy = Toy(Path(folder), Path(folder, "env"), **PIP_COMMANDS)
        toy.write({"benchmarks/suite.py": SUITE})
        commits = [toy.commit({"src/toy/__init__.py": CODE.format(place=i)}) for i in range(COMMITS + 1)]
        toy.run("asv", "machine", "--yes")
        if options.load:
            stack.callback(subprocess.Popen(shlex.split(options.load)).terminate)
        for run in range(options.runs):
            # asv leaves out a range's older end, so it could not see a change at the commit after it.
            place = rng.randint(2, COMMITS)
            for tool in (ours, stock)[: 1 + (run < options.asv_runs)]:
                start = time.perf_counter()
                named = tool(toy, f"{commits[0]}..main", str(place))
                results[tool].append((named == [commits[place][:8]], time.perf_counter() - start))
                places = [[commit[:8] for commit in commits].index(name) for name in named]
                print(
                    f"{tool.__name__}: planted {place}, named {places}, {results[tool][-1][1]:.0f} s",
                    flush=True,
                )
    for name, own in zip(("tachograph find", "asv find"), results.values(), strict=True):
        if own:
            hits, seconds = zip(*own, strict=True)
            print(f"{name}: exact in {sum(hits)} of {len(own)}; median {statistics.median(seconds):.0f} s")


if __name__ == "__main__":
    main()
