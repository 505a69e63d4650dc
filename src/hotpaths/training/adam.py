"""Adam's state, and torch's fused update without the bookkeeping of `torch.optim.AdamW`."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from hotpaths.training.cpu import recording

BETA1, BETA2 = 0.9, 0.999


class Moments(NamedTuple):
    """One parameter's state, under the names that `torch.optim.Adam` uses."""

    step: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor


class Adam:
    """Adam with decoupled weight decay. A parameter without a gradient is left alone, and gets no state."""

    def __init__(
        self, parameters: Iterable[tuple[str, Tensor]], lr: float, eps: float, weight_decay: float
    ) -> None:
        self.names = {parameter: name for name, parameter in parameters}
        self.lr, self.eps = _checked("lr", lr), _checked("eps", eps)
        self.weight_decay = _checked("weight_decay", weight_decay)
        # Once the rate changes, CUDA's update reads it from here, so that a graph can follow it. torch takes
        # only float32 there, which would cost a constant rate its precision for nothing.
        self.device_lr: Tensor | None = None
        self._state: dict[Tensor, Moments] = {}

    def set_lr(self, lr: float, device: torch.device) -> None:
        """Call this outside a graph's capture."""
        if lr == self.lr:
            return
        self.lr = _checked("the learning rate", lr)
        if self.device_lr is not None:
            self.device_lr.fill_(self.lr)
        elif device.type == "cuda":
            self.device_lr = torch.full((), self.lr, dtype=torch.float32, device=device)

    def moments(self, parameter: Tensor) -> Moments:
        """The parameter's state, which has its shape, type and device: no fused kernel checks those."""
        state = self._state.get(parameter)
        if state is None:
            step = torch.zeros((), dtype=torch.float32, device=parameter.device)
            state = Moments(step, torch.zeros_like(parameter), torch.zeros_like(parameter))
            self._state[parameter] = state
        elif form(state.exp_avg) != form(parameter):
            raise ValueError(
                f"{self.names[parameter]} was {_describe(state.exp_avg)} and is now {_describe(parameter)}, "
                "so Adam's state no longer fits it: make a new Trainer"
            )
        return state

    def clear_gradients(self) -> None:
        for parameter in self.names:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Update every parameter that has a gradient, or else none."""
        groups = defaultdict(list)
        for parameter, name in self.names.items():
            if (gradient := parameter.grad) is not None:
                if gradient.layout != torch.strided:
                    raise ValueError("Adam takes no sparse gradients: build the embedding with sparse=False")
                if form(gradient) != (own := form(parameter)):
                    raise ValueError(
                        f"{name} is {_describe(parameter)}, but its gradient is {_describe(gradient)}"
                    )
                state = self.moments(parameter)
                # The fused kernel walks memory in order, so all four tensors must have one layout.
                alike = parameter.stride() == state.exp_avg.stride() == gradient.stride()
                groups[own[1:], alike].append((parameter, gradient, *state))
        for ((dtype, device), alike), group in groups.items():
            recording.call(self._update, dtype, device, alike, *map(list, zip(*group, strict=True)))

    def _update(self, dtype: torch.dtype, device: torch.device, alike: bool, *columns: list[Tensor]) -> None:
        parameters, gradients, steps, means, squares = columns
        tensors: Any = parameters, gradients, means, squares, [], steps
        if alike and dtype.is_floating_point and device.type in ("cpu", "cuda"):
            torch._foreach_add_(steps, 1)
            torch._fused_adamw_(*tensors, **self._settings(device))
        else:
            kind: Any = {"capturable": device.type == "cuda", "has_complex": dtype.is_complex}
            adam(*tensors, **kind | {"decoupled_weight_decay": True} | self._settings(device))

    def _settings(self, device: torch.device) -> dict[str, Any]:
        lr = self.device_lr if self.device_lr is not None and self.device_lr.device == device else self.lr
        fixed = {"beta1": BETA1, "beta2": BETA2, "amsgrad": False, "maximize": False}
        return {"lr": lr, "eps": self.eps, "weight_decay": self.weight_decay, **fixed}

    def state_dict(self, names: dict[Tensor, str] | None = None) -> dict[str, dict[str, Tensor]]:
        """The state of the parameters in `names`, which are by default those that Adam was given."""
        names = self.names if names is None else names
        return {name: self.moments(p)._asdict() for p, name in names.items() if p in self._state}

    def load_state(self, saved: dict[Tensor, dict[str, Tensor]]) -> None:
        self._state = {}
        for parameter, tensors in saved.items():
            for key, tensor in self.moments(parameter)._asdict().items():
                tensor.copy_(tensors[key])


def _checked(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and not negative; got {value}")
    return float(value)


def form(tensor: Tensor) -> tuple[torch.Size, torch.dtype, torch.device]:
    """What a kernel takes on trust."""
    return tensor.shape, tensor.dtype, tensor.device


def _describe(tensor: Tensor) -> str:
    return f"{tuple(tensor.shape)} of {tensor.dtype} on {tensor.device}"
