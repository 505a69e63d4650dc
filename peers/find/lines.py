"""Plant ten slowdowns, each beside untouched work, and score what `continuous --profile` says of them."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))
from toy import Toy  # noqa: E402

SUITE = """
    import toy

    def time_it(name):
        toy.untouched()
        getattr(toy, name)()

    time_it.params = {names}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flame-graph", type=Path, metavar="FILE")
    options = parser.parse_args()
    base = (HERE / "slowdowns.py").read_text()
    head = re.sub(r"(?m)^( +)\S.*  # (.*)", r"\1\2", base)
    names = re.findall(r"(?m)^def (\w+)", base)[2:]
    drawn = ("--flame-graph", options.flame_graph.resolve()) if options.flame_graph else ()
    with tempfile.TemporaryDirectory() as folder:
        toy = Toy(Path(folder), Path(folder, "env"))
        for source in (base, head):
            toy.commit({"src/toy/__init__.py": source, "benchmarks/suite.py": SUITE.format(names=names)})
        output, cases = toy.gate(
            "HEAD", "-E", "existing", "--profile", *drawn, status=1, OPENBLAS_NUM_THREADS="1"
        )
    print(output)
    first = close = 0
    for name in names:
        case = cases[f"time_it {name!r}"]
        named = [gain["function"] for gain in case["gains"]]
        share = sum(gain["amount"] for gain in case["gains"]) / (case["head"] - case["base"])
        first, close = first + (named[:1] == [name]), close + (abs(share - 1) <= 0.25)
        print(f"{name}: {case['ratio']:.2f}×; the gains are {share:.0%} of that, in {named}")
    print(f"Named first: {first} of {len(names)}. Within 25% of the change: {close} of {len(names)}.")


if __name__ == "__main__":
    main()
