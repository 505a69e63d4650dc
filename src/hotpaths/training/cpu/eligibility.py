"""When our kernels may stand in for torch's."""

from typing import Any

import torch
from torch import Tensor, nn

from hotpaths._transforms import is_transformed
from hotpaths.training.adam import form
from hotpaths.training.cpu import recording


def is_eager() -> bool:
    """False under torch's transforms, which cannot see into our kernels."""
    return not (
        torch.compiler.is_compiling()
        or torch.is_autocast_enabled("cpu")
        or torch._C._is_torch_function_mode_enabled()
        or (is_transformed() and not recording.is_active())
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
    return tensors[0].dtype in (torch.float32, torch.float64)


def needs_torch(gradient: Tensor) -> bool:
    """In backward: whether the model differentiates this gradient in turn, or transforms the pass."""
    return torch.is_grad_enabled() or not is_eager() or torch._C._functorch.is_legacy_batchedtensor(gradient)


def save(ctx: Any, output: Tensor, *tensors: Tensor | None) -> None:
    """Save `tensors` for backward, with what `saved` checks."""
    ctx.save_for_backward(*tensors)
    ctx.forms = [tensor is None or form(tensor) for tensor in (output, *tensors)]


def saved(ctx: Any, gradient: Tensor) -> Any:
    """The saved tensors. A hook may have swapped their data since, and our kernels check no bounds."""
    tensors = ctx.saved_tensors
    if ctx.forms != [tensor is None or form(tensor) for tensor in (gradient, *tensors)]:
        raise RuntimeError("a tensor changed its shape, type or device between forward and backward")
    return tensors
