"""The classifier's rates on a GPU, in million packets a second, and the source system's table."""

import time

import cupy

from hotpaths.classifier import Classifier, generate

RULES = (100, 1000, 10_000)
LAUNCHES = ("simple", "async", "persistent")
SECONDS_A_CELL = 10


def best_rate(classifier, headers):
    times = []
    for _ in range(6):
        start = time.perf_counter()
        classifier.classify(headers)
        cupy.cuda.get_current_stream().synchronize()
        times.append(time.perf_counter() - start)
    classifier.close()
    return len(headers) / min(times) / 1e6


def one_by_one(rules, headers, launch):
    """A slow cell stops early, and says how far it got."""
    with Classifier(rules, "cuda", method="linear", launch=launch, batch=1) as classifier:
        classifier.classify(headers[:100])
        done, start = 0, time.perf_counter()
        while done < len(headers) and time.perf_counter() - start < SECONDS_A_CELL:
            done += len(classifier.classify(headers[done : done + 10_000]))
        rate = done / (time.perf_counter() - start) / 1e6
    return f"{rate:.3f}" + f" (first {done:,})" * (done < len(headers))


def main():
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    print(f"\n| Rules | On the device | {' | '.join(LAUNCHES)} |\n" + "|--:" * 5 + "|")
    for count in RULES:
        rules, headers = generate(count, 20_000_000)
        rates = [best_rate(Classifier(rules, "cuda"), headers.to_device())]
        rates += [best_rate(Classifier(rules, "cuda", launch=launch), headers) for launch in LAUNCHES]
        print(f"| {count:,} | {' | '.join(f'{rate:.0f}' for rate in rates)} |", flush=True)

    print(f"\nLinear search, batch 1\n\n| Rules | Headers | {' | '.join(LAUNCHES)} |\n" + "|--:" * 5 + "|")
    for count in RULES:
        for size in (100_000, 1_000_000):
            cells = [one_by_one(*generate(count, size), launch) for launch in LAUNCHES]
            print(f"| {count:,} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
