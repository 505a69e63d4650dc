import numpy as np
import pytest
import torch

from hotpaths.gemm import gemm
from hotpaths.training import Trainer, resnet18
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


def test_the_resnet_overfits_a_small_batch():
    torch.manual_seed(0)
    trainer = Trainer(resnet18(), device="cuda")
    x, y = torch.randn(4, 3, 32, 32), torch.arange(4)
    losses = [trainer.step(x, y) for _ in range(12)]
    assert losses[0] > 3
    assert losses[-1] < 0.05


def test_the_probe_counts_device_memory(upload):
    held = upload(np.ones(100 * MB, np.uint8))
    with device.counting_memory() as peak:
        held[: 10 * MB] + 1
        assert peak() == pytest.approx(10 * MB, abs=2 * MB)
