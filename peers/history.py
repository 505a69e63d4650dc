"""Time `tachograph run` and `asv run` on 30 commits, every other one of which changes only docs."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from toy import Toy

COMMANDS = {  # the same for both tools, whose defaults differ
    "build_command": ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"],
    "install_command": ["in-dir={env_dir} python -m pip install --no-deps --force-reinstall {wheel_file}"],
}
SUITE = """
import toy

class Sort:
    params = [1000, 100_000]
    def time_sort(self, n):
        sorted(range(n), key=toy.key)
    def peakmem_sort(self, n):
        sorted(range(n), key=toy.key)
"""


def seconds(toy, *commands):
    shutil.rmtree(toy.root / "results", ignore_errors=True)
    shutil.rmtree(toy.conf["env_dir"], ignore_errors=True)
    start = time.perf_counter()
    for command in commands:
        toy.run(*command)
    assert len(list(toy.root.glob("results/*/????????-*.json"))) == 30
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        toy = Toy(Path(folder), Path(folder, "env"), **COMMANDS)
        toy.write({"benchmarks/suite.py": SUITE})
        for n in range(15):
            toy.commit({"src/toy/__init__.py": f"def key(x): return x * {n} % 1009"})
            toy.commit({"docs/guide.md" if n % 2 else "README.md": f"Edition {n}"})
        toy.run("asv", "machine", "--yes")
        ours = seconds(toy, ("tachograph", "run", "ALL"))
        theirs = seconds(toy, ("asv", "run", "ALL"))
    print(f"30 commits: tachograph run {ours:.0f} s, asv run {theirs:.0f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
