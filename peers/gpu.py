"""On a GPU: the classifier, with the source system's table, and `Trainer` and `gemm` beside their peers."""

import functools
import time

import cupy
import numpy as np
import torch
from training import batch_for, fused

from hotpaths.classifier import Classifier, generate
from hotpaths.gemm import gemm
from hotpaths.training import Trainer, resnet18

RULES = (100, 1000, 10_000)
LAUNCHES = ("simple", "async", "persistent")
SECONDS_A_CELL = 3


def print_heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n" + "|--:" * len(columns) + "|")


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def median_seconds(calls, repeats):
    """Each call's time, over rounds that take them in turn. The first round warms up."""
    rounds = np.empty((8, len(calls)))
    for times in rounds:
        for number, call in enumerate(calls):
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            torch.cuda.synchronize()
            times[number] = (time.perf_counter() - start) / repeats
    return np.median(rounds[1:], axis=0)


def rate(classifier, headers):
    times = []
    with classifier:
        for _ in range(8):
            start = time.perf_counter()
            classifier.classify(headers)
            cupy.cuda.get_current_stream().synchronize()
            times.append(time.perf_counter() - start)
    return f"{len(headers) / np.median(times[1:]) / 1e6:,.0f}"


def one_by_one(rules, headers, launch):
    """A slow cell stops early, and says how far it got."""
    with Classifier(rules, "cuda", method="linear", launch=launch, batch=1) as classifier:
        classifier.classify(headers[:100])
        done, start = 0, time.perf_counter()
        while done < len(headers) and time.perf_counter() - start < SECONDS_A_CELL:
            done += len(classifier.classify(headers[done : done + 10_000]))
        per_second = done / (time.perf_counter() - start)
    return f"{per_second / 1e6:.3f}" + f" (first {done:,})" * (done < len(headers))


def classifier_tables():
    print_heading("Million packets a second", "Rules", "Headers", "On the device", *LAUNCHES, "CPU")
    for count in RULES:
        for size in (100_000, 20_000_000):
            rules, headers = generate(count, size)
            rates = [rate(Classifier(rules, "cuda"), headers.to_device())]
            rates += [rate(Classifier(rules, "cuda", launch=launch), headers) for launch in LAUNCHES]
            print_row(f"{count:,}", f"{size:,}", *rates, rate(Classifier(rules), headers))
    print_heading("Linear search, batch 1", "Rules", "Headers", *LAUNCHES)
    for count in RULES:
        for size in (100_000, 1_000_000):
            cells = [one_by_one(*generate(count, size), launch) for launch in LAUNCHES]
            print_row(f"{count:,}", f"{size:,}", *cells)


def training_table():
    torch.backends.cudnn.allow_tf32 = False  # float32 in both loops
    torch.backends.cudnn.benchmark = True
    precisions = "full", "tf32", "bfloat16"
    print_heading("A ResNet step, ms", "Batch", "PyTorch, fused Adam", *precisions)
    for size in (1, 32, 256):
        batch = [tensor.cuda() for tensor in batch_for(resnet18, size)]
        steps = [fused(resnet18().cuda())]
        steps += [Trainer(resnet18().cuda(), precision=precision).step for precision in precisions]
        times = median_seconds([functools.partial(step, *batch) for step in steps], 5)
        print_row(str(size), *(f"{1e3 * seconds:.2f}" for seconds in times))


def gemm_table():
    print_heading("A float32 product, µs", "Side", "torch", "gemm", "cupy", "gemm")
    for side in (64, 1024, 4096):
        tensor = torch.rand(side, side, device="cuda")
        pairs = (torch.matmul, tensor), (cupy.matmul, cupy.asarray(tensor))
        calls = [functools.partial(product, a, a) for own, a in pairs for product in (own, gemm)]
        print_row(str(side), *(f"{1e6 * seconds:,.1f}" for seconds in median_seconds(calls, 50)))


if __name__ == "__main__":
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    classifier_tables()
    training_table()
    gemm_table()
