"""Time and weigh `Trainer` beside tuned PyTorch loops, and check that it computes the same training."""

import argparse
import copy
import multiprocessing
import time

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from hotpaths.training import Trainer, resnet18
from tachograph.inside.memory import added_peak


def mlp():
    return nn.Sequential(
        nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 512), nn.ReLU(), nn.Linear(512, 100)
    )


def transformer():
    layer = nn.TransformerEncoderLayer(128, 4, 512, dropout=0, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    return nn.Sequential(nn.Embedding(1000, 128), encoder, nn.Flatten(), nn.Linear(32 * 128, 100))


def tiny():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, 4), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(256, 100)
    )


def batch_for(build, size):
    if build is transformer:
        return torch.randint(1000, (size, 32)), torch.randint(100, (size,))
    return torch.randn(size, *((784,) if build is mlp else (3, 32, 32))), torch.randint(100, (size,))


def plain(model, forward=None, **options):
    adam = torch.optim.Adam(model.parameters(), 1e-3, eps=1e-7, **options)

    def step(x, y):
        adam.zero_grad()
        loss = cross_entropy((forward or model)(x), y)
        loss.backward()
        adam.step()
        return loss.item()

    return step


def fused(model):
    return plain(model, fused=True)


def fused_in_backward(model):
    adams = {p: torch.optim.Adam([p], 1e-3, eps=1e-7, fused=True) for p in model.parameters()}

    def update(parameter):
        adams[parameter].step()
        parameter.grad = None

    def step(x, y):
        loss = cross_entropy(model(x), y)
        loss.backward()
        return loss.item()

    for parameter in adams:
        parameter.register_post_accumulate_grad_hook(update)
    return step


def compiled(model):
    model = model.to(memory_format=torch.channels_last)
    step = plain(model, torch.compile(model, dynamic=False), fused=True)
    return lambda x, y: step(x.contiguous(memory_format=torch.channels_last), y)


def trainer(model):
    return Trainer(model).step


def seconds_a_step(loops, build, size, seconds):
    """Each loop's time in each round. Rounds take the loops in turn, on batches that they have not learnt."""
    model = build()
    steps = [loop(copy.deepcopy(model)) for loop in loops]
    for step in steps * 2:
        step(*batch_for(build, size))
    rounds, end = [], time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < end:
        rounds.append([])
        batches = [batch_for(build, size) for _ in range(1 if build is resnet18 and size > 1 else 5)]
        for step in steps:
            start = time.perf_counter()
            for batch in batches:
                step(*batch)
            rounds[-1].append((time.perf_counter() - start) / len(batches))
    return np.array(rounds)


def _added_mib(loop, size):
    batch = batch_for(resnet18, size)
    loop(tiny())(*batch_for(tiny, 1))

    def build_and_train():
        step = loop(resnet18())
        for _ in range(5):
            step(*batch)

    return added_peak(build_and_train) / 2**20


def added_mib(loop, size):
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        return fresh.apply(_added_mib, (loop, size))


def drift(build, size):
    """The largest differences from plain PyTorch in the losses and the weights, over five float64 steps."""
    ours = build().double()
    theirs = copy.deepcopy(ours)
    steps, losses = (trainer(ours), plain(theirs)), []
    for _ in range(5):
        x, y = batch_for(build, size)
        losses.append([step(x.double() if x.is_floating_point() else x, y) for step in steps])
    pairs = zip(ours.parameters(), theirs.parameters(), strict=True)
    return np.abs(np.diff(losses)).max(), max((a - b).abs().max().item() for a, b in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which takes minutes"
    )
    loops = [trainer, plain, fused, fused_in_backward] + [compiled] * (not parser.parse_args().no_compile)
    torch.manual_seed(0)
    print("| Model | Batch | Loop | ms a step | ÷ Trainer | MiB added |\n|---|--:|---|--:|--:|--:|")
    jobs = [(resnet18, size, loops, 15) for size in (1, 32)]
    jobs += [(build, size, [trainer, fused], 2) for build in (mlp, transformer) for size in (1, 32, 256)]
    for build, size, rivals, seconds in jobs:
        rounds = seconds_a_step(rivals, build, size, seconds)
        for loop, times in zip(rivals, rounds.T, strict=True):
            memory = f"{added_mib(loop, size):.0f}" if build is resnet18 and loop is not compiled else ""
            figures = f"{1e3 * np.median(times):.1f} | {np.median(times / rounds[:, 0]):.2f} | {memory}"
            print(f"| {build.__name__} | {size} | {loop.__name__} | {figures} |", flush=True)
    for build, size in ((resnet18, 1), (resnet18, 8), (mlp, 32), (transformer, 32)):
        losses, weights = drift(build, size)
        print(f"{build.__name__}, batch {size}, float64: losses off by {losses:.0e}, weights {weights:.0e}")


if __name__ == "__main__":
    main()
