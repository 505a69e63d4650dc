import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from hotpaths.gemm import gemm

BACKENDS = ["numpy", "torch"]
side = st.integers(0, 9)


def to(backend, array):
    return array.copy(order="K") if backend == "numpy" else torch.from_numpy(array.copy(order="K"))


def reference(a, b):
    """Sums of products in float64, with no BLAS."""
    return (a.astype(np.float64)[..., None] * b.astype(np.float64)[..., None, :, :]).sum(axis=-2)


@pytest.mark.parametrize("backend", BACKENDS)
@given(
    stacks=mutually_broadcastable_shapes(num_shapes=2, max_dims=2, max_side=3),
    sides=st.tuples(side, side, side),
    dtype=st.sampled_from([np.float32, np.float64]),
    order=st.sampled_from("CF"),
    alpha=st.sampled_from([1, 0, -2.5]),
    beta=st.sampled_from([None, 0, 1, 0.5]),
)
def test_equals_float64_reference(backend, stacks, sides, dtype, order, alpha, beta):
    rng = np.random.default_rng(0)
    m, k, n = sides
    shapes = (*stacks.input_shapes[0], m, k), (*stacks.input_shapes[1], k, n), (*stacks.result_shape, m, n)
    a, b, c = (rng.standard_normal(shape).astype(dtype, order=order) for shape in shapes)
    left, out = to(backend, a), None if beta is None else to(backend, c)

    result = gemm(left, to(backend, b), out, alpha, beta or 0)

    assert (type(result), result.dtype, tuple(result.shape)) == (type(left), left.dtype, c.shape)
    assert out is None or result is out
    expected = alpha * reference(a, b) + (beta or 0) * c.astype(np.float64)
    got = np.reshape(result.tolist(), c.shape)
    np.testing.assert_allclose(got, expected, rtol=0, atol=200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("backend", BACKENDS)
def test_zero_beta_ignores_nan_and_out_may_be_an_input(backend):
    a = np.arange(9.0).reshape(3, 3)
    out = to(backend, np.full((3, 3), np.nan))
    assert gemm(to(backend, a), to(backend, a), out).tolist() == reference(a, a).tolist()
    same = to(backend, a)
    assert gemm(same, same, same, beta=2).tolist() == (reference(a, a) + 2 * a).tolist()


def test_gradients_flow():
    a, b = (torch.randn(2, 3, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(lambda a, b: gemm(a, b, alpha=2), (a, b))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.ones((2, 3)), np.ones((2, 3))), ValueError, "inner sizes"),
        ((np.ones(3), np.ones((3, 3))), ValueError, "matrices"),
        ((np.ones((2, 1, 1)), np.ones((3, 1, 1))), ValueError, "do not broadcast"),
        ((np.eye(2), torch.eye(2)), TypeError, "b is a torch array"),
        (([[1]], np.eye(1)), TypeError, "not list"),
        ((np.eye(2), np.eye(2), np.eye(3)), ValueError, "out has shape"),
        ((np.eye(2), np.eye(2), np.eye(2, dtype=int)), TypeError, "cannot hold"),
        ((np.eye(2), np.eye(2), None, 1, 1), ValueError, "needs out"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gemm(*arguments)


def test_import_is_light():
    code = "import sys, hotpaths.gemm; print({'torch', 'cupy', 'tachograph'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
