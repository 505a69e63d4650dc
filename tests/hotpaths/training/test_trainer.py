import copy

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from hotpaths.training import Trainer, resnet18


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def mlp():
    return nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 3)).double()


def samples(count):
    return torch.randn(count, 6, dtype=torch.float64), torch.randint(3, (count,))


def test_reference_model_size():
    model = resnet18(classes=100)
    assert sum(p.numel() for p in model.parameters() if p.requires_grad) == 11_219_300
    assert model(torch.randn(2, 3, 32, 32)).shape == (2, 100)


def test_resnet_overfits_a_small_batch():
    trainer = Trainer(resnet18())
    x, y = torch.randn(4, 3, 32, 32), torch.arange(4)
    losses = [trainer.step(x, y) for _ in range(12)]
    assert losses[0] > 3
    assert losses[-1] < 0.05


def test_follows_plain_pytorch():
    model = mlp()
    plain = copy.deepcopy(model)
    trainer, adam = Trainer(model), torch.optim.Adam(plain.parameters(), 1e-3, eps=1e-7)
    for _ in range(5):
        x, y = samples(8)
        adam.zero_grad()
        loss = nn.functional.cross_entropy(plain(x), y)
        loss.backward()
        adam.step()
        assert trainer.step(x, y) == pytest.approx(loss.item(), rel=1e-9)
    torch.testing.assert_close(model.state_dict(), plain.state_dict())


@pytest.mark.parametrize(
    "form",
    [
        lambda x, y: (x.numpy(), y.int().numpy()),
        TensorDataset,
        lambda x, y: DataLoader(TensorDataset(x, y), 4),
        lambda x, y: zip(x.split(4), y.split(4), strict=True),
    ],
)
def test_fit_takes_data_in_any_form(form):
    model, train, validation = mlp(), samples(10), samples(7)
    expected = Trainer(copy.deepcopy(model)).fit(train, validation, epochs=3, batch_size=4)

    history = Trainer(model).fit(form(*train), form(*validation), epochs=3, batch_size=4)

    assert history == expected
    scores = model.eval()(validation[0])
    assert history[-1].validation_loss == pytest.approx(
        nn.functional.cross_entropy(scores, validation[1]).item()
    )
    assert history[-1].accuracy == pytest.approx((scores.argmax(1) == validation[1]).sum().item() / 7)


def test_a_layer_frozen_in_eval_mode_stays_frozen():
    model = mlp()
    model[1].eval()
    Trainer(model).fit(samples(8), samples(8), epochs=2)
    assert model[1].num_batches_tracked == 0


def test_bad_data():
    with pytest.raises(ValueError, match="training data is empty"):
        Trainer(mlp()).fit([])
    with pytest.raises(ValueError, match="x has 3 samples but y has 2"):
        Trainer(mlp()).fit((samples(3)[0], samples(2)[1]))
