from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from hotpaths.training import Trainer, WarmupCosine

X, Y = torch.arange(40.0).view(10, 4).sin(), torch.arange(10) % 3


def trainer(seed, width=8, **options):
    torch.manual_seed(seed)
    return Trainer(
        nn.Sequential(nn.Linear(4, width), nn.BatchNorm1d(width), nn.Dropout(), nn.Linear(width, 3)),
        **options,
    )


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    first = trainer(0, schedule=WarmupCosine(8, 2))
    first.fit((X, Y), epochs=2, batch_size=5)
    first.save(tmp_path / "run.pt")
    expected = first.fit((X, Y), (X, Y), epochs=2, batch_size=5)

    second = trainer(1, schedule=WarmupCosine(8, 2))
    second.load(tmp_path / "run.pt")

    assert second.fit((X, Y), (X, Y), epochs=2, batch_size=5) == expected
    assert second.epochs_done == 4


def test_a_stored_version_1_file_opens():
    """It holds two steps of `trainer(0)`."""
    stored, fresh = trainer(1), trainer(0)
    fresh.fit((X, Y), epochs=2)
    expected = fresh.fit((X, Y), epochs=2)
    stored.load(Path(__file__).with_name("version1.pt"))
    assert stored.steps_done == 2
    # Batch norm cancels the first bias, whose gradient is rounding alone. The loss does not depend on it.
    losses = [epoch.train_loss for epoch in stored.fit((X, Y), epochs=2)]
    assert losses == pytest.approx([epoch.train_loss for epoch in expected], rel=1e-4)


def flip(path):
    weight = torch.load(path)["model"]["0.weight"].numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weight, weight[::-1]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_bytes(b""), "not a checkpoint"),
        (flip, "fails its checksum"),
        (lambda path: torch.save(trainer(0).model.state_dict(), path), "not written by Trainer.save"),
        (lambda path: torch.save({**torch.load(path), "version": 2}, path), "upgrade"),
        (lambda path: Trainer(trainer(0).model[:2]).save(path), "another model: .*Missing.*3.weight"),
        (lambda path: trainer(0, width=9).save(path), r"0.weight has shape \(9, 4\), not \(8, 4\)"),
    ],
)
def test_a_bad_file_changes_nothing(tmp_path, spoil, message):
    path = tmp_path / "run.pt"
    trainer(0).save(path)
    spoil(path)
    target = trainer(1)
    with pytest.raises(ValueError, match=message):
        target.load(path)
    torch.testing.assert_close(target.model.state_dict(), trainer(1).model.state_dict())


def grow(trainer):
    trainer.model[3].bias.data = torch.zeros(4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda trainer: trainer.metadata.update(mean=np.zeros(3)), "would not load: it holds numpy"),
        (lambda trainer: trainer.metadata.update(function=lambda: 0), "would not load"),
        (lambda trainer: trainer.step(X * torch.nan, Y), "has diverged"),
        (lambda trainer: trainer.model.append(nn.LazyLinear(3)), "is lazy"),
        (grow, "3.bias was"),
    ],
)
def test_what_could_not_be_resumed_is_not_saved(tmp_path, spoil, message):
    path, source = tmp_path / "run.pt", trainer(0)
    source.step(X, Y)
    source.save(path)
    good = path.read_bytes()
    spoil(source)
    with pytest.raises(ValueError, match=message):
        source.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]


class History(nn.Linear):
    """Resizes a buffer as it loads, as torch's quantisation observers do."""

    def __init__(self, length):
        super().__init__(4, 3)
        self.register_buffer("seen", torch.arange(length))
        self.register_load_state_dict_pre_hook(lambda _, state, *rest: self.seen.resize_as_(state["seen"]))


def test_the_model_decides_what_it_loads(tmp_path):
    Trainer(History(5)).save(tmp_path / "run.pt")
    target = Trainer(History(0))
    target.load(tmp_path / "run.pt")
    assert target.model.seen.tolist() == [0, 1, 2, 3, 4]


def test_a_model_that_changed_under_its_trainer_loads(tmp_path):
    source, target = trainer(0), trainer(1)
    source.step(X, Y)
    for model in (source.model, target.model):
        model[3] = nn.Linear(8, 5)
        nn.utils.parametrize.register_parametrization(model[0], "weight", nn.Tanh())
    source.save(tmp_path / "run.pt")
    Trainer(target.model).load(tmp_path / "run.pt")
    torch.testing.assert_close(target.model.state_dict(), source.model.state_dict())


def test_a_lazy_model_loads(tmp_path):
    source, target = Trainer(nn.LazyLinear(3)), Trainer(nn.LazyLinear(3))
    source.step(X, Y)
    source.save(tmp_path / "run.pt")
    target.load(tmp_path / "run.pt")
    assert [target.step(X, Y) for _ in range(2)] == [source.step(X, Y) for _ in range(2)]


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_saving_keeps_a_files_permissions(tmp_path, mode):
    path = tmp_path / "run.pt"
    path.touch()
    path.chmod(mode)
    trainer(0).save(path)
    assert path.stat().st_mode & 0o777 == mode
