"""Time `hotpaths classify` on the same packets as a trace, CSV, pcap and pcapng, beside tcpdump."""

import argparse
import getpass
import hashlib
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from hotpaths._threads import thread_count
from hotpaths.classifier import Classifier, generate, read_rules, replay, stream_headers, write_rules
from hotpaths.classifier.generator import headers_inside

FILES = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks/header_files.py"))
PACKETS = 2_000_000


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def command(words, output):
    with output.open("wb") as file:
        subprocess.run(words, stdout=file, stderr=subprocess.DEVNULL, check=True)


def past_start_up(classifier, rules, path, output):
    """What the command does once Python has started and the index is built."""
    with output.open("wb") as file:
        replay.write_answers(classifier, rules, stream_headers(path), False, file, thread_count(None) > 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rules", nargs="?", type=Path, help="an IPv4 rule file; default: 1,000 generated rules"
    )
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rules = read_rules(options.rules) if options.rules else generate(1000, 0, kind="prefix")[0]
    classifier, columns = Classifier(rules), headers_inside(rules, PACKETS).columns()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_rules(folder / "rules", rules)
        ours, output = (
            [Path(sys.executable).with_name("hotpaths"), "classify", folder / "rules"],
            folder / "out",
        )
        times, answers = {}, set()
        for kind in FILES["KINDS"]:
            (folder / kind).write_bytes(FILES["contents"](kind, *columns))
            times[kind] = {"command": [], "inside": [], "tcpdump": []}
        for _ in range(options.turns):
            for kind, taken in times.items():
                taken["command"].append(seconds(command, [*ours, folder / kind], output))
                answers.add(hashlib.sha256(output.read_bytes()).digest())
                output.unlink()
                taken["inside"].append(seconds(past_start_up, classifier, rules, folder / kind, output))
                if kind.startswith("pcap") and shutil.which("tcpdump"):
                    peer = [
                        "tcpdump",
                        "-Z",
                        getpass.getuser(),
                        "-r",
                        folder / kind,
                        "--count",
                        "tcp dst port 80",
                    ]
                    taken["tcpdump"].append(seconds(command, peer, folder / "count"))
    assert len(answers) == 1

    print(
        f"| {PACKETS:,} packets | Command | ÷ trace | Past start-up | Mpps | ÷ trace | tcpdump, one filter |"
    )
    print("|---" + "|--:" * 6 + "|")
    for kind, taken in times.items():
        whole, inside = min(taken["command"]), min(taken["inside"])
        peer = f"{min(taken['tcpdump']):.2f} s" if taken["tcpdump"] else ""
        print(
            f"| {kind} | {whole:.2f} s | {whole / min(times['trace']['command']):.2f} | {inside:.3f} s "
            f"| {PACKETS / inside / 1e6:.1f} | {inside / min(times['trace']['inside']):.2f} | {peer} |"
        )


if __name__ == "__main__":
    main()
