"""Time the classifier and DPDK's `dpdk-test-acl` in turn, on one core with 1,000,000 headers."""

import argparse
import contextlib
import ipaddress
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from hotpaths.classifier import Classifier, generate, make_rules, read_rules
from hotpaths.classifier.generator import headers_inside
from hotpaths.classifier.model import MAXIMA

ALGORITHMS = ["avx512x32", "avx512x16", "avx2", "neon", "altivec", "sse", "scalar"]  # widest first
HEADERS = 1_000_000
PASSES = 10


def write_classbench(path, rules):
    with path.open("w") as file:
        for low, high in zip(rules.low.tolist(), rules.high.tolist(), strict=True):
            src, dst = (
                f"{ipaddress.IPv4Address(low[f])}/{32 - (high[f] - low[f]).bit_length()}" for f in (0, 1)
            )
            protocol = f"{low[4]:#04x}/{255 - (high[4] - low[4]):#04x}"
            file.write(f"@{src}\t{dst}\t{low[2]} : {high[2]}\t{low[3]} : {high[3]}\t{protocol}\n")


def dpdk_rate(folder, core, algorithm, headers=HEADERS):
    """Million packets a second over all passes, by DPDK's own clock."""
    # DPDK keeps to 256 bits unless it is told otherwise.
    command = f"dpdk-test-acl -l {core} --force-max-simd-bitwidth=512 --no-huge -m 4096 --no-pci".split()
    command += f"--no-telemetry --no-shconf -- --alg={algorithm} --tracenum={headers} --iter={PASSES}".split()
    command += [f"--rulesf={folder / 'rules'}", f"--tracef={folder / 'trace'}", "--verbose=0"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"([\d.]+) pkt/sec", output)[1]) / 1e6


def write_inputs(folder, rules, headers):
    rows = np.column_stack([*headers.columns(), np.zeros(len(headers), int)])
    (folder / "trace").write_text("%d\t%d\t%d\t%d\t%d\t%d\n" * len(rows) % tuple(rows.ravel().tolist()))
    write_classbench(folder / "rules", rules)


def widest_algorithms(folder, core):
    """The two widest that DPDK can run on this processor. The wider is not always the faster."""
    write_inputs(folder, *generate(10, 1000, kind="prefix"))
    working = []
    for algorithm in ALGORITHMS:
        with contextlib.suppress(subprocess.CalledProcessError):
            dpdk_rate(folder, core, algorithm, 1000)
            working.append(algorithm)
    print(f"DPDK runs {', '.join(working) or 'nothing'} here, of {', '.join(ALGORITHMS)}\n")
    return working[:2]


def our_rate(classifier, headers):
    start = time.perf_counter()
    for _ in range(PASSES):
        classifier.classify(headers)
    return PASSES * len(headers) / (time.perf_counter() - start) / 1e6


def checked(rules, headers):
    classifier = Classifier(rules, threads=1)
    some = headers[:: 50 * (1 + len(rules) // 20_000)]
    assert np.array_equal(classifier.classify(some), Classifier(rules, method="linear").classify(some))
    return classifier


def compare(rules, headers, folder, core, algorithms, turns):
    """The best of each side's turns. After its first, DPDK keeps to the algorithm that was fastest."""
    write_inputs(folder, rules, headers)
    classifier, ours, theirs = checked(rules, headers), 0, dict.fromkeys(algorithms, 0)
    for turn in range(turns):
        ours = max(ours, our_rate(classifier, headers))
        for algorithm in [max(theirs, key=theirs.get)] if turn else algorithms:
            theirs[algorithm] = max(theirs[algorithm], dpdk_rate(folder, core, algorithm))
    return ours, max(theirs.values())


def beside_dpdk(sets, folder, core, turns):
    algorithms = widest_algorithms(folder, core)
    print("| Rules | Count | Inside: Mpps | DPDK | Ratio | Uniform: Mpps | DPDK | Ratio |")
    print("|---" + "|--:" * 7 + "|")
    ratios, at_10k = [], []
    for name, rules in sets.items():
        traffic = headers_inside(rules, HEADERS), generate(0, HEADERS)[1]
        rates = [compare(rules, headers, folder, core, algorithms, turns) for headers in traffic]
        ratios.append([ours / theirs for ours, theirs in rates])
        at_10k += ratios[-1][:1] * (9000 <= len(rules) <= 11_000)
        cells = " | ".join(f"{ours:.0f} | {theirs:.1f} | {ours / theirs:.1f}×" for ours, theirs in rates)
        print(f"| {name} | {len(rules):,} | {cells} |", flush=True)
    inside, uniform = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric means: {inside:.1f}× inside, {uniform:.1f}× uniform")
    print(f"Inside, at worst: {min(ratios)[0]:.1f}×")
    if at_10k:
        print(f"Inside, at 10,000 rules: {statistics.geometric_mean(at_10k):.1f}×")


def nested(count):
    """Each rule encloses the one before."""
    top, reach = np.array(MAXIMA), np.arange(count)[:, None]
    return make_rules(np.maximum(top // 2 - reach, 0), np.minimum(top // 2 + reach, top))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", type=Path, help="IPv4 ClassBench files; default: generated rules")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    core = 0
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {core := max(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    if shutil.which("dpdk-test-acl"):
        sets = {path.name: read_rules(path) for path in options.rules}
        sets = sets or {f"prefix {n}": generate(n, 0, kind="prefix")[0] for n in (100, 1000, 10_000)}
        with tempfile.TemporaryDirectory() as folder:
            beside_dpdk(sets, Path(folder), core, options.turns)
    else:
        print("DPDK: skipped, since it needs dpdk-test-acl (dpdk-dev on Debian and Ubuntu)")

    alone = [("range", generate(count, 0)[0]) for count in (100, 1000, 10_000)] + [
        ("nested", nested(100_000))
    ]
    for kind, rules in alone:
        headers = headers_inside(rules, HEADERS)
        classifier = checked(rules, headers)
        rate = max(our_rate(classifier, headers) for _ in range(options.turns))
        print(f"{len(rules):,} {kind} rules: {rate:.1f} Mpps")


if __name__ == "__main__":
    main()
