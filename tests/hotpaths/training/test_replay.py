"""Replayed steps against the same trainer with `graphs=False`."""

import copy
from unittest import mock

import pytest
import torch
from torch import nn

from hotpaths.training import Trainer, WarmupCosine
from hotpaths.training.cpu import recording
from hotpaths.training.resnet import Block


@pytest.fixture
def replays():
    torch.manual_seed(0)
    with mock.patch.object(
        recording.Recording, "replay", autospec=True, side_effect=recording.Recording.replay
    ) as spy:
        yield spy


def mlp():
    return nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.ReLU(True), nn.Dropout(), nn.Linear(8, 3))


def convolutional():
    layers = nn.Conv2d(3, 32, 3, padding=1), nn.GroupNorm(2, 32), nn.SiLU(), Block(32, 32, 1), nn.MaxPool2d(2)
    return nn.Sequential(*layers, Block(32, 64, 2), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(64, 3))


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, 0.1, "gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(9, 16), nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(80, 3))


INPUTS = {
    mlp: lambda: torch.randn(4, 8),
    convolutional: lambda: torch.randn(1, 3, 16, 16),
    transformer: lambda: torch.randint(9, (2, 5)),
}


def assert_same(build, between=lambda trainer, step: None, steps=7, **options):
    model, results = build(), []
    for graphs in (None, False):
        torch.manual_seed(1)
        trainer, losses = Trainer(copy.deepcopy(model), graphs=graphs, **options), []
        for step in range(steps):
            trainer = between(trainer, step) or trainer
            x = INPUTS[build]()
            losses.append(trainer.step(x, torch.randint(3, (len(x),))))
        results.append((losses, trainer.model.state_dict()))
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("build", INPUTS)
@pytest.mark.parametrize(
    "options", [{}, {"schedule": WarmupCosine(9, 2), "weight_decay": 0.1, "clip_norm": 0.1}]
)
def test_a_replay_makes_the_same_step(replays, build, options):
    assert_same(build, **options)
    assert replays.call_count == 4


def fail(trainer):
    with pytest.raises(IndexError):
        trainer.step(INPUTS[mlp](), torch.tensor([0, 0, 0, 7]))


CHANGES = {
    "a setting": lambda trainer: setattr(trainer.model[3], "p", 0.1),
    "a mode": lambda trainer: trainer.model[1].eval(),
    "a layer": lambda trainer: trainer.model.insert(1, nn.Tanh()),
    "frozen": lambda trainer: trainer.model[0].requires_grad_(False),
    "new data": lambda trainer: setattr(trainer.model[0].weight, "data", torch.eye(8)),
    "transposed": lambda trainer: setattr(trainer.model[0].weight, "data", trainer.model[0].weight.data.T),
    "a forward hook": lambda trainer: trainer.model[0].register_forward_hook(lambda _, x, y: y.sin()),
    "a gradient hook": lambda trainer: trainer.model[0].weight.register_hook(torch.neg),
    "another batch": lambda trainer: trainer.fit(*[(torch.randn(3, 8), torch.arange(3))] * 2, epochs=1),
    "a failed step": fail,
}


@pytest.mark.parametrize("change", CHANGES)
def test_changes_between_steps(replays, change):
    def between(trainer, step):
        if step == 4:
            CHANGES[change](trainer)

    assert_same(mlp, between, steps=12)
    assert replays.called


def test_failed_steps_do_not_lead_to_a_recording(replays):
    """It would hold the making of Adam's state."""
    assert_same(mlp, lambda trainer, step: None if step else fail(trainer) or fail(trainer))


def test_a_copied_or_loaded_trainer(replays, tmp_path):
    def between(trainer, step):
        if step in (4, 8):
            (trainer.save if step == 4 else trainer.load)(tmp_path / "run.pt")
        return copy.deepcopy(trainer) if step == 12 else None

    assert_same(mlp, between, steps=16)
    assert replays.call_count == 7


def test_a_step_that_is_too_large(replays, monkeypatch):
    monkeypatch.setattr(recording, "MOST_BYTES", 500)
    assert_same(mlp)
    assert not replays.called
