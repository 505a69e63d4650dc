"""Compare two numpy versions, two Pythons, and two environments that are alike, at one commit."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from toy import Toy

SUITE = """
    import numpy as np

    VALUES, WORDS = np.random.rand(20_000), [str(i % 37) for i in range(2000)]

    def time_sort(): np.sort(VALUES)
    def time_small_arrays(): [VALUES[:16] + 1 for _ in range(100)]
    def time_arithmetic(): sum(i * i % 7 for i in range(5000))
    def time_comprehensions(): [[word for word in WORDS[:2]] for _ in range(500)]
"""


def compare(toy, *options):
    """The report's table and notes, and whether it calls any case changed."""
    with toy.start("tachograph", "continuous", "HEAD", "HEAD", *options) as process:
        output = process.communicate()[0]
    assert process.returncode in (0, 1), output
    return output[output.index("Verdict") :], "\nworse " in output or "\nbetter " in output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        toy = Toy(Path(folder), Path(folder, "env"), pythons=["3.11"], matrix={"numpy": "2.2.6"})
        toy.commit({"benchmarks/suite.py": SUITE})
        print(compare(toy, "--base-pin", "numpy=1.26.4", "--head-pin", "numpy=2.2.6")[0], flush=True)
        print(compare(toy, "--base-python", "3.11", "--head-python", "3.12")[0], flush=True)
        alarms = 0
        for _ in range(options.runs):  # a package that nothing imports keeps the two environments apart
            table, is_alarm = compare(toy, "--head-pin", "six=1.17.0")
            alarms += is_alarm
            print(table if is_alarm else table.splitlines()[-1], flush=True)
    print(f"Runs that called a case changed between like environments: {alarms} of {options.runs}")


if __name__ == "__main__":
    main()
