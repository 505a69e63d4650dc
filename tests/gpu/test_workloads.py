import copy

import numpy as np
import pytest
import torch

from hotpaths.gemm import gemm
from hotpaths.training import Trainer, WarmupCosine, resnet18
from tachograph.inside import device

MB = 1_000_000


@pytest.fixture(params=["torch", "cupy"])
def upload(request, cupy):
    return cupy.asarray if request.param == "cupy" else lambda array: torch.from_numpy(array).cuda()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "shapes", [((70, 33), (33, 5)), ((500, 4, 3), (500, 3, 2)), ((9, 1, 4, 4), (3, 4, 4))]
)
@pytest.mark.parametrize(("alpha", "beta"), [(1, 0), (-2, 0), (0.5, 3)])
def test_gemm(upload, dtype, shapes, alpha, beta):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(dtype) for shape in shapes)
    product = alpha * a.astype(np.float64) @ b.astype(np.float64)
    out = upload(np.full(product.shape, 1 if beta else np.nan, dtype))
    assert gemm(upload(a), upload(b), out, alpha, beta) is out
    np.testing.assert_allclose(out.tolist(), product + beta, rtol=0, atol=500 * np.finfo(dtype).eps)


def test_gemm_on_views_and_into_an_input(upload):
    a = np.random.default_rng(0).standard_normal((40, 40))
    x = upload(a)
    np.testing.assert_allclose(
        gemm(x.T, x[:, ::2], upload(a).T[:, :20]).tolist(), a.T @ a[:, ::2], atol=1e-12
    )
    np.testing.assert_allclose(gemm(x.T, x, upload(a).T, 2, 3).tolist(), 2 * a.T @ a + 3 * a.T, atol=1e-12)
    np.testing.assert_allclose(gemm(x, x, x, beta=1).tolist(), a @ a + a, atol=1e-12)


def plain_step(model, adam, x, y):
    adam.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(x), y)
    loss.backward()
    adam.step()
    return loss.item()


@pytest.mark.parametrize("graphs", [None, False])
def test_training_follows_plain_pytorch_across_a_checkpoint(graphs, tmp_path):
    torch.manual_seed(0)
    model = resnet18().double().cuda()
    plain = copy.deepcopy(model)
    trainer, adam = Trainer(model, graphs=graphs), torch.optim.Adam(plain.parameters(), 1e-3, eps=1e-7)
    for step in range(12):
        x, y = torch.randn(2, 3, 32, 32).double().cuda(), torch.randint(100, (2,)).cuda()
        assert trainer.step(x, y) == pytest.approx(plain_step(plain, adam, x, y), rel=1e-6)
        if step == 5:
            trainer.save(tmp_path / "run.pt")
            trainer.load(tmp_path / "run.pt")
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("precision", ["full", "tf32", "bfloat16"])
def test_the_resnet_overfits_a_small_batch(precision):
    torch.manual_seed(0)
    trainer = Trainer(resnet18(), device="cuda", precision=precision)
    x, y = torch.randn(4, 3, 32, 32), torch.arange(4)
    losses = [trainer.step(x, y) for _ in range(12)]
    assert losses[0] > 3
    assert losses[-1] < 0.05


def test_the_probe_counts_device_memory(upload):
    held = upload(np.ones(100 * MB, np.uint8))
    with device.counting_memory() as peak:
        held[: 10 * MB] + 1
        assert peak() == pytest.approx(10 * MB, abs=2 * MB)


class ReadsOnTheHost(torch.nn.Module):
    def forward(self, x):
        return x if x.sum().item() > 0 else -x


@pytest.mark.parametrize("cause", ["a read on the host", "an output kept from the default stream"])
@pytest.mark.filterwarnings("ignore:The AccumulateGrad node")
def test_training_goes_on_when_a_capture_fails(cause):
    torch.manual_seed(0)
    nn, reads = torch.nn, cause == "a read on the host"
    model = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), *[ReadsOnTheHost()] * reads, nn.Linear(8, 3))
    plain = copy.deepcopy(model.double().cuda())
    x, y = torch.randn(6, 8).double().cuda(), torch.randint(3, (6,)).cuda()
    kept = None if reads else model[0](x)
    trainer, adam = Trainer(model, graphs=reads or None), torch.optim.Adam(plain.parameters(), 1e-3, eps=1e-7)
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        losses = [trainer.step(x, y) for _ in range(8)]
    assert losses == pytest.approx([plain_step(plain, adam, x, y) for _ in range(8)], rel=1e-6)
    assert model[1].num_batches_tracked == 8
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    assert 0.4 < torch.rand(10_000, device="cuda").mean() < 0.6  # the generator has left the capture too
    del kept


def small_network():
    torch.manual_seed(0)
    nn = torch.nn
    layers = nn.Conv2d(2, 4, 3), nn.ReLU(), nn.AvgPool2d((2, 2), (2, 2)), nn.Flatten(), nn.Linear(36, 3)
    model = nn.Sequential(*layers).double().cuda()
    return model, copy.deepcopy(model), torch.randn(6, 2, 8, 8).double().cuda()


@pytest.mark.filterwarnings("error:training goes on")
@pytest.mark.parametrize("loss", ["cross_entropy", "mse"])
def test_a_graph_follows_a_schedule_with_decay_and_clipping(loss):
    model, plain, x = small_network()
    y = torch.randn(6, 3).double().cuda() if loss == "mse" else torch.randint(3, (6,)).cuda()
    function = torch.nn.MSELoss() if loss == "mse" else torch.nn.CrossEntropyLoss()
    schedule = WarmupCosine(14, 3)
    trainer = Trainer(model, 0.01, loss=loss, schedule=schedule, weight_decay=0.1, clip_norm=0.1)
    adam = torch.optim.AdamW(plain.parameters(), 0.01, eps=1e-7, weight_decay=0.1)
    scheduler = torch.optim.lr_scheduler.LambdaLR(adam, schedule)
    for _ in range(14):
        adam.zero_grad()
        (expected := function(plain(x), y)).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.1)
        adam.step()
        scheduler.step()
        assert trainer.step(x, y) == pytest.approx(expected.item(), rel=1e-5)
    assert trainer._graphs._captured


def test_a_graph_is_not_replayed_after_a_setting_changes():
    model, plain, x = small_network()
    y = torch.randint(3, (6,)).cuda()
    trainer, adam = Trainer(model), torch.optim.Adam(plain.parameters(), 1e-3, eps=1e-7)
    for step in range(12):
        if step == 6:
            model[2].kernel_size = plain[2].kernel_size = (1, 1)
        assert trainer.step(x, y) == pytest.approx(plain_step(plain, adam, x, y), rel=1e-6)


def test_fit_learns_under_the_callers_autocast():
    model, _, x = small_network()
    data = x.float().cpu(), torch.arange(6) % 3
    with torch.autocast("cuda", torch.bfloat16):
        history = Trainer(model.float(), 0.03).fit(data, data, epochs=40)
    assert history[-1].accuracy == 1
    assert history[-1].train_loss < 0.2


@pytest.mark.parametrize("precision", ["full", "tf32"])
def test_full_precision_is_float32s_own(precision):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(64, 64, 3), torch.nn.Flatten()).cuda()
    x = torch.randn(32, 64, 16, 16).cuda()
    exact = copy.deepcopy(model).double()(x.double()).detach().float()
    squared_error = Trainer(model, precision=precision, loss="mse").step(x, exact)
    assert (squared_error < 1e-10) == (precision == "full")
