"""torch keeps these switches in its CPU build too."""

import pytest
import torch

from hotpaths.training.cuda import float32_precision

cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul


def switches():
    return [operation.fp32_precision for operation in (cudnn.conv, cudnn.rnn, matmul)]


@pytest.mark.parametrize("tf32", [False, True])
def test_the_older_getters_work_inside_and_everything_is_restored(tf32):
    before = switches(), cudnn.allow_tf32, matmul.allow_tf32, torch.get_float32_matmul_precision()
    with float32_precision(tf32):
        with cudnn.flags(enabled=True):
            assert cudnn.allow_tf32
        assert (cudnn.allow_tf32, matmul.allow_tf32) == (tf32, tf32)
        assert [value == "tf32" for value in switches()] == [tf32] * 3
        assert torch.get_float32_matmul_precision() == ("high" if tf32 else "highest")
    assert (switches(), cudnn.allow_tf32, matmul.allow_tf32, torch.get_float32_matmul_precision()) == before


@pytest.mark.parametrize("tf32", [False, True])
def test_a_caller_who_uses_the_newer_switches_keeps_them(tf32, request):
    request.addfinalizer(lambda: setattr(cudnn.conv, "fp32_precision", "tf32"))
    cudnn.conv.fp32_precision = "ieee"
    before = switches()
    with float32_precision(tf32):
        assert [value == "tf32" for value in switches()] == [tf32] * 3
    assert switches() == before
