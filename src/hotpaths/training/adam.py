"""Adam's state, and torch's fused update without the bookkeeping of `torch.optim.Adam`."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

BETA1, BETA2 = 0.9, 0.999


class Moments(NamedTuple):
    """One parameter's state, under the names that `torch.optim.Adam` uses."""

    step: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor


class Adam:
    """A parameter without a gradient is left alone, and gets no state until it has one."""

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], lr: float, eps: float) -> None:
        for name, value in (("lr", lr), ("eps", eps)):
            if not 0 <= value < math.inf:
                raise ValueError(f"{name} must be finite and not negative; got {value}")
        self.parameters = dict(parameters)
        self.lr, self.eps = float(lr), float(eps)
        self._state: dict[str, Moments] = {}

    def moments(self, name: str) -> Moments:
        if name not in self._state:
            parameter = self.parameters[name]
            step = torch.zeros((), dtype=torch.float32, device=parameter.device)
            self._state[name] = Moments(step, torch.zeros_like(parameter), torch.zeros_like(parameter))
        return self._state[name]

    def clear_gradients(self) -> None:
        for parameter in self.parameters.values():
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Update every parameter that has a gradient."""
        groups = defaultdict(list)
        for name, parameter in self.parameters.items():
            if (gradient := parameter.grad) is not None:
                state = self._state.get(name) or self.moments(name)
                # The fused kernel walks memory in order, so all four tensors must have one layout.
                alike = (
                    gradient.is_sparse is False
                    and parameter.stride() == state.exp_avg.stride() == gradient.stride()
                )
                groups[parameter.device, parameter.dtype, alike].append((parameter, gradient, *state))
        for (device, dtype, alike), group in groups.items():
            parameters, gradients, steps, means, squares = map(list, zip(*group, strict=True))
            if any(gradient.is_sparse for gradient in gradients):
                raise ValueError("Adam takes no sparse gradients: build the embedding with sparse=False")
            tensors: Any = parameters, gradients, means, squares, [], steps
            if alike and dtype.is_floating_point and device.type in ("cpu", "cuda"):
                torch._foreach_add_(steps, 1)
                torch._fused_adam_(*tensors, **self._settings())
            else:
                kind: Any = {"capturable": device.type == "cuda", "has_complex": dtype.is_complex}
                adam(*tensors, **kind | self._settings())

    def _settings(self) -> dict[str, Any]:
        fixed = {"beta1": BETA1, "beta2": BETA2, "weight_decay": 0.0, "amsgrad": False, "maximize": False}
        return {"lr": self.lr, "eps": self.eps, **fixed}

    def state_dict(self) -> dict[str, dict[str, Tensor]]:
        return {name: state._asdict() for name, state in self._state.items()}

    def load_state_dict(self, saved: dict[str, dict[str, Tensor]]) -> None:
        self._state = {}
        for name, tensors in saved.items():
            for key, tensor in self.moments(name)._asdict().items():
                tensor.copy_(tensors[key])
