import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from hotpaths.gemm import codegen, gemm, stacks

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


def laid_out(array, layout):
    """A view with the same values."""
    if layout == "strided":
        wide = np.zeros([2 * size for size in array.shape], array.dtype)
        view = wide[(slice(1, None, 2),) * array.ndim]
        view[...] = array
        return view
    if layout == "reversed":
        return np.flip(np.flip(array).copy())
    return array.mT.copy().mT if layout == "transposed" else array.copy(layout)


layouts = st.sampled_from(["C", "transposed", "F", "strided", "reversed"])


@pytest.mark.parametrize("registers", [(16, 32), (32, 16), (64, 32)], ids=["NEON", "AVX2", "AVX-512"])
@settings(max_examples=50)
@given(
    backend=st.sampled_from(BACKENDS),
    stack=st.sampled_from([((270,), (270,)), ((270,), ()), ((9, 1), (30,)), ((1,), (2, 3, 45))]),
    sides=st.tuples(*[st.integers(1, 19)] * 3),
    dtype=st.sampled_from([np.float32, np.float64]),
    orders=st.tuples(layouts, layouts, layouts),
    alpha=st.sampled_from([1, -2.5]),
    beta=st.sampled_from([None, 0, 0.5]),
)
@example("numpy", ((70,), (70,)), (64, 64, 64), np.float32, ("C", "C", "C"), 1, None)
@example("torch", ((70,), ()), (61, 43, 55), np.float32, ("transposed", "transposed", "C"), -2.5, 0.5)
@example("numpy", ((70,), (70,)), (37, 63, 27), np.float64, ("C", "strided", "transposed"), 1, 0)
def test_compiled_kernels(registers, backend, stack, sides, dtype, orders, alpha, beta):
    """LLVM runs any processor's tiles on this one."""
    rng = np.random.default_rng(0)
    m, k, n = sides
    shapes = (*stack[0], m, k), (*stack[1], k, n), (*np.broadcast_shapes(*stack), m, n)
    a, b, c = (rng.standard_normal(shape).astype(dtype) for shape in shapes)
    expected = alpha * (a.astype(float) @ b.astype(float)) + (beta or 0) * c
    views = list(map(laid_out, (a, b, c if beta else c * np.nan), orders, strict=True))
    if backend == "torch":
        views = [torch.from_numpy(view.copy() if min(view.strides) < 0 else view) for view in views]
    kernels = []

    def compile_now(layout):
        kernels.append(codegen.StackKernel(codegen.Layout(*layout), codegen.Registers(*registers)))
        return kernels[-1]

    with mock.patch.multiple(
        stacks, is_due=lambda *_: True, is_slight=lambda *_: False, kernel_for=compile_now
    ):
        result = gemm(*views[: 2 if beta is None else 3], alpha=alpha, beta=beta or 0)

    assert kernels
    np.testing.assert_allclose(result, expected, rtol=0, atol=300 * np.finfo(dtype).eps)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("shape", [(5, 3, 3), (3000, 3, 3), (3, 90, 90), (1500, 1500), (1000, 48, 48)])
@pytest.mark.parametrize("beta", [0, 2])
def test_out_may_overlap_an_input_in_part(backend, shape, beta):
    original = np.random.default_rng(0).standard_normal((shape[0] + 1, *shape[1:]))
    for _ in range(2):  # the second call compiles
        whole = to(backend, original)
        gemm(whole[:-1], whole[:-1], whole[1:], beta=beta)
        np.testing.assert_allclose(whole[1:], original[:-1] @ original[:-1] + beta * original[1:], atol=1e-10)


def square(a):
    return gemm(a, a)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_from_several_threads_and_after_a_fork():
    inputs = np.random.default_rng(0).random((6, 20_000, 6, 6))
    with ThreadPoolExecutor(3) as threads:
        np.testing.assert_allclose(list(threads.map(square, inputs)), inputs @ inputs)
    with multiprocessing.get_context("fork").Pool(1) as child:
        np.testing.assert_allclose(child.apply_async(square, [inputs[0]]).get(60), inputs[0] @ inputs[0])


def test_autograd_notices_a_kernels_write():
    a, weight = torch.rand(3000, 2, 2), torch.ones(1, requires_grad=True)
    out = gemm(a, a, gemm(a, a, torch.empty_like(a)))
    loss = (weight * out).sum()
    gemm(a, a, out)
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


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
    many, alpha = torch.rand(3000, 2, 2, requires_grad=True), torch.ones((), requires_grad=True)
    for options in ({}, {}, {"out": torch.empty(3000, 2, 2)}, {"alpha": alpha}):
        got, expected = (
            torch.autograd.grad(p.sum(), many) for p in (gemm(many, many, **options), many @ many)
        )
        torch.testing.assert_close(got, expected)
    torch.testing.assert_close(
        torch.autograd.grad(gemm(a, b, alpha=alpha).sum(), alpha)[0], (a @ b).sum().float()
    )


@pytest.mark.parametrize("shape", [(3, 3), (300, 2, 2)])
@pytest.mark.parametrize("beta", [0.0, 0.5])
@pytest.mark.parametrize("where", [0, 1, 2], ids=["out is a", "out is b", "out lies beside them"])
@pytest.mark.parametrize("learnable", [(0,), (1,), (2,), (0, 1, 2)], ids=["matrices", "alpha", "beta", "all"])
def test_gradients_through_out(shape, beta, where, learnable):
    torch.manual_seed(0)
    leaves = [torch.randn(3, *shape).double(), *torch.tensor([1.5, beta]).double()]
    wanted = [leaves[i].requires_grad_() for i in learnable]
    (matrices, alpha, beta), weights = leaves, torch.randn(shape)
    expected, own = matrices[where], matrices.clone()
    for _ in range(2):
        a, b = (expected if i == where else matrices[i] for i in range(2))
        expected = alpha * a @ b + beta * expected
        got = gemm(own[0], own[1], own[where], *(x if x.requires_grad else x.item() for x in (alpha, beta)))
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(*(torch.autograd.grad((p * weights).sum(), wanted) for p in (got, expected)))


def test_a_learnable_beta_of_zero_ignores_nan():
    beta, out = torch.zeros((), requires_grad=True), torch.tensor([[2.0, torch.nan], [torch.inf, 3.0]])
    gemm(torch.eye(2), torch.eye(2), out, beta=beta).sum().backward()
    assert (out.tolist(), beta.grad) == ([[1, 0], [0, 1]], 5)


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


def test_a_one_off_call_loads_no_compiler():
    code = "import sys, numpy, hotpaths.gemm; hotpaths.gemm.gemm(*numpy.ones((2, 5000, 4, 4)))\n"
    code += "print({'torch', 'cupy', 'tachograph', 'llvmlite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
