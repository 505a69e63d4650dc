"""A trainer's state in one file, which `torch.load` opens without running code."""

import copy
import pickle
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hotpaths._files import replacing
from hotpaths.training.adam import Adam

FORMAT, VERSION = "hotpaths checkpoint", 1
_PLAIN_DATA = "tensors, numbers, strings, and lists and dictionaries of those"


class Progress(NamedTuple):
    epochs_done: int
    steps_done: int
    metadata: dict[str, Any]


def save(path: Path, model: nn.Module, adam: Adam, progress: Progress, device: torch.device) -> None:
    """Replace `path` only with a file that loads, and that training can go on from."""
    names: dict[Tensor, str] = {parameter: name for name, parameter in model.named_parameters()}
    moments = adam.state_dict(names)
    for parameter, name in names.items():
        if nn.parameter.is_lazy(parameter):
            raise ValueError(f"{path} was not written: {name} is lazy, and has no values before a first step")
        if name in moments and parameter.isnan().any():
            raise ValueError(f"{path} was not written: training has diverged, and {name} holds NaN")
    random = {"cpu": torch.get_rng_state()}
    if device.type == "cuda":
        random["cuda"] = torch.cuda.get_rng_state(device)
    state = {"model": model.state_dict(), "adam": moments, "random": random, **progress._asdict()}
    with replacing(path) as file:
        try:
            torch.save({"format": FORMAT, "version": VERSION, **state}, file)
            file.flush()
            read(Path(file.name))
        except (AttributeError, TypeError, ValueError, pickle.PicklingError) as error:
            cause = str(error).replace(str(file.name), "it")
            raise ValueError(f"{path} was not written, since it would not load: {cause}") from error


def load(path: Path, model: nn.Module, adam: Adam, device: torch.device) -> Progress:
    """Restore what `save` wrote. A file that does not fit changes nothing."""
    saved, parameters = read(path), dict(model.named_parameters())
    for name, parameter in parameters.items():
        theirs = saved["model"].get(name)
        if (
            isinstance(theirs, Tensor)
            and not nn.parameter.is_lazy(parameter)
            and parameter.shape != theirs.shape
        ):
            shapes = tuple(theirs.shape), tuple(parameter.shape)
            raise ValueError(f"{path} is of another model: its {name} has shape {shapes[0]}, not {shapes[1]}")
    for name in saved["adam"]:
        if parameters.get(name) not in adam.names:
            raise ValueError(f"{path} is of another model: only it trains {name}")
    before = copy.deepcopy(model.state_dict())
    try:  # only the model knows what it takes: some layers resize their buffers, or rename old keys
        model.load_state_dict(saved["model"])
    except Exception as error:
        model.load_state_dict(before)
        raise ValueError(f"{path} is of another model: {' '.join(str(error).split())}") from error
    adam.load_state({parameters[name]: tensors for name, tensors in saved["adam"].items()})
    torch.set_rng_state(saved["random"]["cpu"])
    if device.type == "cuda" and "cuda" in saved["random"]:
        torch.cuda.set_rng_state(saved["random"]["cuda"], device)
    return Progress(*(saved[key] for key in Progress._fields))


def read(path: Path) -> dict[str, Any]:
    """The file's dictionary. The keys that its first writers left out are filled in."""
    with path.open("rb") as file:
        try:
            damaged = zipfile.ZipFile(file).testzip()  # torch does not check the sums that it writes
            file.seek(0)
            saved = None if damaged else torch.load(file, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            file.seek(0)
            found = ", ".join(sorted(torch.serialization.get_unsafe_globals_in_checkpoint(file)))
            raise ValueError(f"{path} holds {found or 'objects'}, where only {_PLAIN_DATA} can be") from error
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
    steps = max((int(state["step"]) for state in saved["adam"].values()), default=0)
    return {"steps_done": steps, "metadata": {}} | saved
