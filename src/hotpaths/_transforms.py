"""torch's transforms, which cannot see into our kernels."""

import torch


def is_transformed() -> bool:
    """Whether vmap, grad, forward-mode AD, a dispatch mode or a trace is following torch's operations."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
    )
