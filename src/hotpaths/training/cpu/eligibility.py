"""When our kernels may stand in for torch's."""

from typing import Any

import torch
from torch import Tensor, nn

from hotpaths._transforms import is_transformed
from hotpaths.training.cpu.launching import REALS


def is_eager() -> bool:
    """False under torch's transforms, which cannot see into our kernels."""
    return not (
        torch.compiler.is_compiling()
        or torch.is_autocast_enabled("cpu")
        or torch._C._is_torch_function_mode_enabled()
        or is_transformed()
    )


def are_plain(*tensors: Any) -> bool:
    """Whether all are ordinary contiguous CPU tensors of one type that we compile for."""
    for tensor in tensors:
        if not (
            type(tensor) in (Tensor, nn.Parameter)
            and tensor.is_cpu
            and tensor.dtype == tensors[0].dtype
            and tensor.layout == torch.strided
            and not (tensor.is_nested or tensor.is_neg())
            and tensor.is_contiguous()
        ):
            return False
    return tensors[0].dtype in REALS


def needs_torch(gradient: Tensor) -> bool:
    """In backward: whether the model differentiates this gradient in turn, or transforms the pass."""
    return torch.is_grad_enabled() or not is_eager() or torch._C._functorch.is_legacy_batchedtensor(gradient)
