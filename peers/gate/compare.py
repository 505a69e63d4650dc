"""Run `tachograph continuous` and `asv continuous` in turn on identical code and on planted slowdowns."""

import argparse
import contextlib
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
BIN = Path(sys.executable).parent
# Each scenario's share of extra work, and the threshold in percent at which both tools are run.
SCENARIOS = {"identical": (1.0, None), "+5%": (1.05, None), "+2%": (1.02, 1)}
PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "planted"
version = "1"
description = ""
"""


def make_project(root: Path) -> None:
    """A repository with the tag `base`, and after it a commit for each scenario."""

    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=peers", "-c", "user.email=peers@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)

    (root / "benchmarks").mkdir(parents=True)
    (root / "benchmarks/__init__.py").touch()
    (root / "pyproject.toml").write_text(PYPROJECT)
    conf = {
        "version": 1,
        "project": "planted",
        "repo": ".",
        "branches": ["main"],
        "environment_type": "virtualenv",
        "build_cache_size": 8,
        "matrix": {"numpy": np.__version__},
    }
    (root / "asv.conf.json").write_text(json.dumps(conf))
    git("init", "--initial-branch=main")
    for tag, (scale, _) in {"base": (1.0, None), **SCENARIOS}.items():
        (root / "planted.py").write_text(f"def scaled(n):\n    return round(n * {scale})\n")
        git("add", "planted.py", "pyproject.toml")
        git("commit", "--allow-empty", "-m", tag)
        git("tag", tag)


def timed(root: Path, *command: str) -> tuple[float, bool, str]:
    start = time.perf_counter()
    done = subprocess.run([BIN / command[0], *command[1:]], cwd=root, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - start, done.returncode == 1, done.stdout


def ours(root: Path, scenario: str, *options: str) -> tuple[float, bool, list[str]]:
    threshold = SCENARIOS[scenario][1]
    options += ("--threshold", str(threshold)) if threshold else ()
    options += ("--measure-all",) * (scenario == "identical")  # or no false alarm could be counted
    seconds, failed, _ = timed(
        root, "tachograph", "continuous", "base", scenario, "--json=out.json", *options
    )
    cases = json.loads((root / "out.json").read_text())["cases"]
    missed = [f"{case['name']} {case['ratio']:.3f}" for case in cases if case["verdict"] == "unsure"]
    print(f"  tachograph, {scenario}: {seconds:.0f} s, failed: {failed}, unsure: {missed}", file=sys.stderr)
    return seconds, failed, [case["verdict"] for case in cases]


def stock(root: Path, scenario: str, *options: str) -> tuple[float, bool, list[str]]:
    options += ("--no-only-changed", "--factor", str(1 + (SCENARIOS[scenario][1] or 3) / 100))
    seconds, failed, output = timed(root, "asv", "continuous", "base", scenario, *options)
    marks = re.findall(r"^\| ([-+~ ]) .*\| \w+\.\S*time_", output, re.MULTILINE)
    return seconds, failed, [{"+": "worse", "-": "better"}.get(mark, "same") for mark in marks]


def summary(runs: list[tuple[float, bool, list[str]]]) -> str:
    if not runs:
        return "not run"
    verdicts = [verdict for run in runs for verdict in run[2]]
    return (
        f"{sum(run[1] for run in runs)} of {len(runs)} runs failed; of {len(verdicts)} cases "
        f"{verdicts.count('worse')} worse, {verdicts.count('unsure')} unsure; "
        f"median {statistics.median(run[0] for run in runs):.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", choices=["first", "second"], default="second")
    parser.add_argument("--runs", type=int, nargs=3, default=[2, 1, 0], metavar=tuple(map(str.upper, "abc")),
                        help="of identical code, +5%% and +2%%")  # fmt: skip
    parser.add_argument("--asv-every", type=int, default=1, metavar="N", help="run asv after every Nth run")
    parser.add_argument("--load", metavar="COMMAND", help="keep this running meanwhile")
    options = parser.parse_args()

    root = HERE.parents[1] / ".asv" / "peers" / "gate"
    os.environ["HOME"], home = str(root), Path.home()  # so that the user's machine file is left alone
    os.environ.setdefault("XDG_CONFIG_HOME", str(home / ".config"))
    os.environ.setdefault("XDG_CACHE_HOME", str(home / ".cache"))
    if not root.exists():
        make_project(root)
        timed(root, "asv", "machine", "--yes")
    shutil.copy(HERE / f"{options.cases}.py", root / "benchmarks/cases.py")
    wanted = {scenario: count for scenario, count in zip(SCENARIOS, options.runs, strict=True) if count}
    for scenario in wanted:  # warm the environments and the builds
        ours(root, scenario, "--quick", "-b", "1us")
        stock(root, scenario, "--quick", "-b", "1us")

    with contextlib.ExitStack() as stack:
        if options.load:
            stack.callback(subprocess.Popen(shlex.split(options.load)).terminate)
        for scenario, count in wanted.items():
            our_runs, stock_runs = [], []
            for number in range(count):
                our_runs.append(ours(root, scenario))
                if number % options.asv_every == 0:
                    stock_runs.append(stock(root, scenario))
            ratio = statistics.median(r[0] for r in our_runs) / statistics.median(r[0] for r in stock_runs)
            print(f"{scenario}\n  tachograph: {summary(our_runs)}\n  asv:        {summary(stock_runs)}")
            print(f"  wall time ÷ asv's: {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
