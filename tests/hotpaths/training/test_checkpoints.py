from pathlib import Path

import pytest
import torch
from torch import nn

from hotpaths.training import Trainer

X, Y = torch.arange(40.0).view(10, 4).sin(), torch.arange(10) % 3


def trainer(seed, width=8):
    torch.manual_seed(seed)
    return Trainer(
        nn.Sequential(nn.Linear(4, width), nn.BatchNorm1d(width), nn.Dropout(), nn.Linear(width, 3))
    )


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    first = trainer(0)
    first.fit((X, Y), epochs=2, batch_size=5)
    first.save(tmp_path / "run.pt")
    expected = first.fit((X, Y), (X, Y), epochs=2, batch_size=5)

    second = trainer(1)
    second.load(tmp_path / "run.pt")

    assert second.fit((X, Y), (X, Y), epochs=2, batch_size=5) == expected
    assert second.epochs_done == 4


def test_a_stored_version_1_file_opens():
    """It holds two steps of `trainer(0)`."""
    stored, fresh = trainer(1), trainer(0)
    fresh.fit((X, Y), epochs=2)
    expected = fresh.fit((X, Y), epochs=2)
    stored.load(Path(__file__).with_name("version1.pt"))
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
