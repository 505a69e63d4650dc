"""Time the classifier and DPDK's `dpdk-test-acl` in turn, on one core with 1,000,000 headers."""

import argparse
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

from hotpaths.classifier import Classifier, generate, read_rules
from hotpaths.classifier.generator import headers_inside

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


def dpdk_rate(rules_file, trace_file, core):
    """Million packets a second over all passes, by DPDK's own clock, with its default (best) algorithm."""
    command = f"dpdk-test-acl -l {core} --no-huge -m 4096 --no-pci --no-telemetry --no-shconf --".split()
    command += [
        f"--rulesf={rules_file}",
        f"--tracef={trace_file}",
        f"--tracenum={HEADERS}",
        f"--iter={PASSES}",
    ]
    output = subprocess.run([*command, "--verbose=0"], capture_output=True, text=True, check=True).stdout
    return float(re.search(r"([\d.]+) pkt/sec", output)[1]) / 1e6


def our_rate(classifier, headers):
    start = time.perf_counter()
    for _ in range(PASSES):
        classifier.classify(headers)
    return PASSES * len(headers) / (time.perf_counter() - start) / 1e6


def compare(rules, headers, folder, core, turns):
    """The best of each side's turns."""
    rows = np.column_stack([*headers.columns(), np.zeros(len(headers), int)])
    (folder / "trace").write_text("%d\t%d\t%d\t%d\t%d\t%d\n" * len(rows) % tuple(rows.ravel().tolist()))
    write_classbench(folder / "rules", rules)
    classifier = Classifier(rules, threads=1)
    assert np.array_equal(
        classifier.classify(headers[::50]), Classifier(rules, method="linear").classify(headers[::50])
    )
    rates = [
        (our_rate(classifier, headers), dpdk_rate(folder / "rules", folder / "trace", core))
        for _ in range(turns)
    ]
    return np.max(rates, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", type=Path, help="IPv4 ClassBench files; default: generated rules")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("dpdk-test-acl"):
        print("classifier: skipped, since it needs dpdk-test-acl (dpdk-dev on Debian and Ubuntu)")
        return
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    warnings.simplefilter("ignore")
    sets = {path.name: read_rules(path) for path in options.rules}
    sets = sets or {f"prefix {n}": generate(n, 0, kind="prefix")[0] for n in (100, 1000, 10_000)}

    print(
        "| Rules | Count | Inside: Mpps | DPDK | Ratio | Uniform: Mpps | DPDK | Ratio |\n|---"
        + "|--:" * 7
        + "|"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name, rules in sets.items():
            traffic = headers_inside(rules, HEADERS), generate(0, HEADERS)[1]
            rates = [compare(rules, headers, Path(folder), core, options.turns) for headers in traffic]
            ratios.append([ours / theirs for ours, theirs in rates])
            cells = " | ".join(f"{ours:.0f} | {theirs:.1f} | {ours / theirs:.1f}×" for ours, theirs in rates)
            print(f"| {name} | {len(rules):,} | {cells} |", flush=True)
    inside, uniform = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric means: {inside:.1f}× inside, {uniform:.1f}× uniform")
    for count in (100, 1000, 10_000):
        rules, headers = generate(count, HEADERS)
        classifier = Classifier(rules, threads=1)
        rate = max(our_rate(classifier, headers) for _ in range(options.turns))
        print(f"{count:,} range rules: {rate:.0f} Mpps")


if __name__ == "__main__":
    main()
