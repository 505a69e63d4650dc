import copy

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from hotpaths.training import Trainer, WarmupCosine, resnet18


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


class Merging(nn.Linear):
    """Folds an adapter into its weight in eval mode, as LoRA does."""

    def __init__(self):
        super().__init__(6, 6)
        self.adapter, self.merged = nn.Parameter(torch.zeros(6, 6)), False

    def train(self, mode=True):
        if mode == self.merged:
            self.weight.data += (-1 if mode else 1) * self.adapter.data
            self.merged = not mode
        return super().train(mode)

    def forward(self, x):
        return super().forward(x) + (0 if self.merged else x @ self.adapter.T)


class Thawing(nn.Sequential):
    """Keeps its batch norm in eval mode until it is told otherwise."""

    is_frozen = True

    def train(self, mode=True):
        super().train(mode)
        self[1].train(mode and not self.is_frozen)
        return self


def test_layers_that_override_train():
    model, (x, y) = Thawing(Merging(), nn.BatchNorm1d(6), nn.Linear(6, 3)).double(), samples(8)
    plain = copy.deepcopy(model)
    Trainer(model).fit((x, y), (x, y), epochs=3, on_epoch=lambda _: setattr(model, "is_frozen", False))
    adam = torch.optim.Adam(plain.parameters(), 1e-3, eps=1e-7)
    for _ in range(3):
        adam.zero_grad()
        nn.functional.cross_entropy(plain.train()(x), y).backward()
        adam.step()
        plain.eval().is_frozen = False
    torch.testing.assert_close(model.state_dict(), plain.train().state_dict())


def test_under_the_callers_autocast():
    model, (x, y) = mlp().float(), samples(8)
    plain, x = copy.deepcopy(model), x.float()
    with torch.autocast("cpu"):
        history = Trainer(model, lr=0.01).fit((x, y), (x, y), epochs=5)
    adam = torch.optim.Adam(plain.parameters(), 0.01, eps=1e-7, fused=True)
    for epoch in history:
        adam.zero_grad()
        with torch.autocast("cpu"):
            loss = nn.functional.cross_entropy(plain(x), y)
        loss.backward()
        adam.step()
        assert epoch.train_loss == pytest.approx(loss.item())


@pytest.mark.parametrize("epochs", [1, 3])
@pytest.mark.parametrize("view", [torch.Tensor.detach, torch.Tensor.numpy])
def test_a_generator_may_reuse_its_buffers(epochs, view):
    model, (x, y) = mlp(), samples(12)
    expected, trainer = Trainer(copy.deepcopy(model)).fit((x, y), epochs=epochs, batch_size=4), Trainer(model)

    def batches():
        buffers = samples(4)
        for i in range(3):
            assert trainer.steps_done == i  # nothing is read ahead
            yield tuple(
                view(buffer.copy_(all.split(4)[i])) for buffer, all in zip(buffers, (x, y), strict=True)
            )

    assert trainer.fit(batches(), epochs=epochs) == expected


def test_warmup_cosine_equals_torchs_schedulers():
    adam, schedulers = torch.optim.Adam(mlp().parameters(), 1.0), torch.optim.lr_scheduler
    parts = [schedulers.LinearLR(adam, 1 / 4, total_iters=3), schedulers.CosineAnnealingLR(adam, 6)]
    both = schedulers.SequentialLR(adam, parts, [4])
    for done in range(11):
        assert WarmupCosine(10, warmup=4)(done) == pytest.approx(both.get_last_lr()[0])
        adam.step(), both.step()
    assert (WarmupCosine(10)(99), WarmupCosine(warmup=2)(99)) == (0, 1)


def test_the_rate_can_be_set_between_steps():
    trainer, batch = Trainer(mlp()), samples(8)
    trainer.lr = 0
    assert trainer.step(*batch) == trainer.step(*batch)


@pytest.mark.parametrize(
    "options", [{"weight_decay": -1}, {"clip_norm": 0}, {"schedule": "cosine"}, {"schedule": lambda _: -1}]
)
def test_bad_settings(options):
    with pytest.raises(ValueError, match="must be"):
        Trainer(mlp(), **options).step(*samples(8))


def test_bad_data():
    with pytest.raises(ValueError, match="training data is empty"):
        Trainer(mlp()).fit([])
    with pytest.raises(ValueError, match="x has 3 samples but y has 2"):
        Trainer(mlp()).fit((samples(3)[0], samples(2)[1]))
