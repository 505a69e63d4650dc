"""A trainer's state in one file, which `torch.load` opens without running code."""

import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hotpaths._files import replacing
from hotpaths.training.adam import Adam

FORMAT, VERSION = "hotpaths checkpoint", 1


def save(path: Path, model: nn.Module, adam: Adam, epochs_done: int, device: torch.device) -> None:
    random = {"cpu": torch.get_rng_state()}
    if device.type == "cuda":
        random["cuda"] = torch.cuda.get_rng_state(device)
    state = {"model": model.state_dict(), "adam": adam.state_dict(), "epochs_done": epochs_done}
    with replacing(path) as file:
        torch.save({"format": FORMAT, "version": VERSION, "random": random, **state}, file)


def load(path: Path, model: nn.Module, adam: Adam, device: torch.device) -> int:
    """Restore what `save` wrote, and return the epochs done. A file that does not fit changes nothing."""
    saved = _read(path)
    ours, theirs = model.state_dict(), saved["model"]
    for name in (*ours, *theirs):
        if name not in ours or name not in theirs:
            raise ValueError(
                f"{path} is of another model: only {'it' if name in theirs else 'this one'} has {name}"
            )
        sized = isinstance(ours[name], Tensor) and not nn.parameter.is_lazy(ours[name])
        if sized and ours[name].shape != theirs[name].shape:
            shapes = tuple(theirs[name].shape), tuple(ours[name].shape)
            raise ValueError(f"{path} is of another model: its {name} has shape {shapes[0]}, not {shapes[1]}")
    if unknown := saved["adam"].keys() - adam.parameters.keys():
        raise ValueError(f"{path} is of another model: only it trains {min(unknown)} on its own")
    model.load_state_dict(theirs)
    adam.load_state_dict(saved["adam"])
    torch.set_rng_state(saved["random"]["cpu"])
    if device.type == "cuda" and "cuda" in saved["random"]:
        torch.cuda.set_rng_state(saved["random"]["cuda"], device)
    return saved["epochs_done"]


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            damaged = zipfile.ZipFile(file).testzip()  # torch does not check the sums that it writes
            file.seek(0)
            saved = None if damaged else torch.load(file, "cpu", weights_only=True)
        except Exception as error:  # each layer of the format has errors of its own
            raise ValueError(f"{path} is not a checkpoint, or is cut short") from error
    if damaged:
        raise ValueError(f"{path} is damaged: {damaged} fails its checksum")
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(
            f"{path} was not written by Trainer.save; for weights alone, use model.load_state_dict"
        )
    if saved["version"] > VERSION:
        raise ValueError(f"{path} has format version {saved['version']}: upgrade tachograph to read it")
    return saved
