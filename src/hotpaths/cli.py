"""The `hotpaths` command. Workloads are imported inside each command, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hotpaths._extras import MissingExtraError

app = typer.Typer(
    help="Classify packets and train the reference ResNet.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def classify(
    rules: Annotated[Path, typer.Argument(help="Rule file.")],
    headers: Annotated[Path, typer.Argument(help="Header file.")],
    threads: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
) -> None:
    """Print each header's first matching rule, counted from 0, or -1."""
    from hotpaths.classifier import Classifier, read_headers, read_rules

    matches = Classifier(read_rules(rules), threads=threads).classify(read_headers(headers))
    sys.stdout.writelines(f"{match}\n" for match in matches.tolist())


@app.command()
def generate(
    rules_file: Annotated[Path, typer.Argument(help="Rule file to write.")],
    headers_file: Annotated[Path, typer.Argument(help="Header file to write.")],
    rules: Annotated[int, typer.Option(min=0)] = 1000,
    headers: Annotated[int, typer.Option(min=0)] = 100_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Overwrite existing files.")] = False,
) -> None:
    """Write random rules, and headers drawn from inside them."""
    from hotpaths import classifier

    if rules_file.resolve() == headers_file.resolve():
        raise ValueError("the rules and the headers need a file each")
    for path in (rules_file, headers_file):
        if path.exists() and not force:
            raise ValueError(f"{path} exists: add --force to overwrite it")
    made_rules, made_headers = classifier.generate(rules, headers, seed)
    classifier.write_rules(rules_file, made_rules)
    classifier.write_headers(headers_file, made_headers)


@app.command()
def train(
    epochs: Annotated[int, typer.Option(min=1)] = 10,
    samples: Annotated[int, typer.Option(min=1, help="Training samples, and as many to validate.")] = 4,
    batch_size: Annotated[int, typer.Option(min=1)] = 1,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    seed: int = 0,
) -> None:
    """Train the reference ResNet on random data, and print each epoch's figures."""
    from hotpaths.training import Epoch, Trainer, resnet18  # isort: skip
    import torch

    torch.manual_seed(seed)
    data = [(torch.randn(samples, 3, 32, 32), torch.randint(100, (samples,))) for _ in range(2)]
    numbers = iter(range(1, epochs + 1))

    def show(epoch: Epoch) -> None:
        print(
            f"epoch {next(numbers)}/{epochs}  training loss {epoch.train_loss:.4f}  "
            f"validation loss {epoch.validation_loss:.4f}  accuracy {epoch.accuracy:.1%}",
            flush=True,
        )

    Trainer(resnet18(), device=device).fit(data[0], data[1], epochs, batch_size, on_epoch=show)


def main() -> None:
    try:
        app()
    except (MissingExtraError, OSError, RuntimeError, ValueError) as error:
        print(f"hotpaths: {error}", file=sys.stderr)
        sys.exit(2)
