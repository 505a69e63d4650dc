"""Time our ping-pong in turn with a C loop on the same MPI, and with `python -m mpi4py.bench pingpong`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from hotpaths.comms import available, measure
from hotpaths.comms.local import find_tool, launcher
from hotpaths.comms.plan import LARGE, SMALL

TRIPS = {SMALL: (2500, 10_000), LARGE: (50, 200)}  # untimed and timed, as many as ours


def on_two_ranks(*command):
    mpiexec, variables = launcher(2)
    variables["PYTHONIOENCODING"] = "ascii:replace"  # MPICH's forking launcher stops reading at other bytes
    return subprocess.check_output([*mpiexec, *map(str, command)], env=variables, text=True, timeout=120)


def ours():
    report = measure(2, parts=["pingpong"], seconds=10)
    return [report[key]["one_way_us"] for key in ("pingpong", "pingpong_large")]


def c_loop(program):
    return [float(on_two_ranks(program, size, *trips).split()[-1]) for size, trips in TRIPS.items()]


def mpi4py_bench():
    times = []
    for size, (skip, loop) in TRIPS.items():
        options = [f"--min-size={size}", f"--max-size={size}", "--no-header"]
        for sizes in ("", "-large", "-huge"):
            options += [f"--skip{sizes}={skip}", f"--loop{sizes}={loop}"]
        output = on_two_ranks(sys.executable, "-m", "mpi4py.bench", "pingpong", *options)
        times.append(1e6 * float(output.partition("|")[2].split()[0]))  # bytes MB/s | mean ± deviation
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    rounds = parser.parse_args().rounds
    if not (available() and find_tool("mpicc") and shutil.which("cc")):
        print("comms: skipped, since it needs the 'mpi' extra and a C compiler")
        return
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "pingpong"), Path(__file__).with_name("pingpong.c")
        subprocess.run([find_tool("mpicc"), "-O2", source, "-o", program], check=True)
        tools = {"hotpaths": ours, "C loop": lambda: c_loop(program), "mpi4py.bench": mpi4py_bench}
        times = {name: [] for name in tools}
        for turn in range(rounds):
            for name in list(tools)[:: -1 if turn % 2 else 1]:
                times[name].append(tools[name]())

    print(f"Medians of {rounds} rounds. A ratio is ours ÷ theirs within a round, with its quartiles.")
    print(f"{'':13}{'8 B, µs':>9}{'time ratio':>22}{'4 MiB, GiB/s':>15}{'bandwidth ratio':>22}")
    our_small, our_large = np.transpose(times["hotpaths"])
    for name, pairs in times.items():
        small, large = np.transpose(pairs)
        ratios = [
            "" if name == "hotpaths" else "{:.3f} ({:.2f}–{:.2f})".format(*np.percentile(ratio, [50, 25, 75]))
            for ratio in (our_small / small, large / our_large)
        ]
        rate = LARGE / 2**30 / np.median(large / 1e6)
        print(f"{name:13}{np.median(small):9.3f}{ratios[0]:>22}{rate:15.2f}{ratios[1]:>22}")


if __name__ == "__main__":
    main()
