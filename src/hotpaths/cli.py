"""The `hotpaths` command. Workloads are imported inside each command, so that `--help` is quick."""

import atexit
import contextlib
import functools
import gc
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from hotpaths._extras import MissingExtraError
from hotpaths.comms.cli import comms

app = typer.Typer(
    help="Classify packets, train the reference ResNet, and measure MPI.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def classify(
    rules: Annotated[Path, typer.Argument(help="ClassBench or hexadecimal rules.")],
    headers: Annotated[str, typer.Argument(help="A capture, trace, CSV or flow log; - for standard input.")],
    values: Annotated[bool, typer.Option("--values", help="Add each rule's value byte.")] = False,
    hits: Annotated[bool, typer.Option("--hits", help="Print the hits of each rule instead.")] = False,
    unused: Annotated[bool, typer.Option("--unused", help="Print the rules never hit instead.")] = False,
    numbers: Annotated[Literal["decimal", "hex"] | None, typer.Option(help="For ambiguous headers.")] = None,
    columns: Annotated[str | None, typer.Option(metavar="NAME,...", help="The headers' columns.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
    method: Literal["auto", "linear"] = "auto",
    device: Literal["cpu", "cuda"] = "cpu",
    launch: Literal["simple", "async", "persistent"] | None = None,
    batch: Annotated[int | None, typer.Option(min=1, help="Headers sent to the GPU at a time.")] = None,
) -> None:
    """Print each header's first matching rule, counted from 0; -1 for none; ? if it cannot be read."""
    # A third of a short run would go on numba looking for a BLAS, and on collecting its many objects.
    sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
    gc.disable()
    atexit.register(gc.freeze)
    from hotpaths._threads import thread_count
    from hotpaths.classifier import Classifier, read_rules, replay, stream_headers

    if hits and unused:
        raise ValueError("choose one of --hits and --unused")
    size = None if headers == "-" else os.stat(headers).st_size or None
    read = read_rules(rules)
    if not len(read):
        warnings.warn(f"{rules} has no rules, so nothing matches", stacklevel=1)
    faults = []

    def on_unread(message: str) -> None:
        faults.append(message)
        print(f"hotpaths: {message}", file=sys.stderr)

    # A bar would be torn up by answers that go to the same terminal.
    visible = hits or unused or not sys.stdout.isatty()
    with (
        Classifier(read, device, threads, method, launch, batch) as classifier,
        _bar(size, visible) as advance,
    ):
        pieces = stream_headers(headers, numbers, advance, columns=columns, on_unread=on_unread)
        if hits or unused:
            summary = replay.totals(classifier, read, pieces, values, unused)
        else:
            summary = ""
            overlap = device == "cpu" and thread_count(threads) > 1
            replay.write_answers(classifier, read, pieces, values, sys.stdout.buffer, overlap)
    sys.stdout.write(summary)
    if faults:
        raise typer.Exit(2)


@contextlib.contextmanager
def _bar(total: int | None, visible: bool = True) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a progress bar, if standard error is a terminal."""
    if not (visible and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield functools.partial(progress.advance, progress.add_task("", total=total))


@app.command()
def generate(
    rules_file: Annotated[Path, typer.Argument(help="Rule file to write.")],
    headers_file: Annotated[Path, typer.Argument(help="Header file to write.")],
    rules: Annotated[int, typer.Option(min=0)] = 1000,
    headers: Annotated[int, typer.Option(min=0)] = 100_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    kind: Annotated[Literal["range", "prefix"], typer.Option(help="Random boxes, or an ACL.")] = "range",
    force: Annotated[bool, typer.Option("--force", help="Overwrite existing files.")] = False,
) -> None:
    """Write random rules, and headers drawn from inside them."""
    from hotpaths import classifier

    if rules_file.resolve() == headers_file.resolve():
        raise ValueError("the rules and the headers need a file each")
    for path in (rules_file, headers_file):
        if path.exists() and not force:
            raise ValueError(f"{path} exists: add --force to overwrite it")
    made_rules, made_headers = classifier.generate(rules, headers, seed, kind)
    classifier.write_rules(rules_file, made_rules)
    classifier.write_headers(headers_file, made_headers)


@app.command()
def train(
    data: Annotated[Path | None, typer.Argument(help="A .npz of images and labels. Default: random.")] = None,
    epochs: Annotated[int, typer.Option(min=1, help="In all, with those in the checkpoint.")] = 10,
    samples: Annotated[int, typer.Option(min=1, max=10**5, help="Random ones, and as many to validate.")] = 4,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Default: 32 for a file, or else 1.")] = None,
    lr: Annotated[float, typer.Option(help="Adam's learning rate.")] = 1e-3,
    schedule: Annotated[Literal["constant", "cosine"], typer.Option(help="Over all epochs.")] = "constant",
    warmup: Annotated[int, typer.Option(min=0, help="Steps over which the rate first rises.")] = 0,
    weight_decay: Annotated[float, typer.Option(help="As in AdamW.")] = 0,
    clip_norm: Annotated[float | None, typer.Option(help="The gradient's largest norm.")] = None,
    label_smoothing: Annotated[float, typer.Option(min=0, max=1)] = 0,
    checkpoint: Annotated[Path | None, typer.Option(help="Resume from it, and save each epoch.")] = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    precision: Literal["full", "tf32", "bfloat16"] = "full",
    seed: int = 0,
) -> None:
    """Train the reference ResNet, and print each epoch's figures."""
    from hotpaths.training import WarmupCosine
    from hotpaths.training.job import Job

    job = Job(
        data or samples, batch_size or (32 if data else 1), checkpoint, seed, label_smoothing,
        lr=lr, weight_decay=weight_decay, clip_norm=clip_norm, device=device, precision=precision,
    )  # fmt: skip
    # Counted from the steps done, which a checkpoint may have made on other data or in other batches.
    steps = job.trainer.steps_done + max(epochs - job.trainer.epochs_done, 0) * len(job.train)
    job.trainer.schedule = WarmupCosine(steps if schedule == "cosine" else None, warmup)
    if done := job.trainer.epochs_done:
        print(f"hotpaths: {checkpoint} holds {done} of {epochs} epochs", file=sys.stderr)
    for number in range(done + 1, epochs + 1):
        start = time.perf_counter()
        with _bar(len(job.train)) as advance:
            loss, validation_loss, accuracy = job.epoch(on_step=lambda _: advance(1))
        line = f"epoch {number}/{epochs}  training loss {loss:.4f}"
        if validation_loss is not None:
            line += f"  validation loss {validation_loss:.4f}  accuracy {accuracy:.1%}"
        print(f"{line}  {time.perf_counter() - start:.2f} s", flush=True)


app.command()(comms)


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: print(f"hotpaths: {message}", file=sys.stderr)
    try:
        app()
    except (MissingExtraError, OSError, RuntimeError, ValueError) as error:
        print(f"hotpaths: {error}", file=sys.stderr)
        sys.exit(2)
