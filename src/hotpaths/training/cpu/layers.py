"""Convolutions and large linear layers by our methods, with Adam's update fused into the weight gradient.

A weight gradient is the product of the layer's input and its output's gradient. Where those two are smaller
than the weight, backward keeps them instead of their product, and the update then forms the product a tile at
a time. No weight changes until backward has ended, so it does not matter how else the model uses it.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from hotpaths.training.adam import Adam
from hotpaths.training.cpu import methods, products, recording
from hotpaths.training.cpu.eligibility import are_plain, needs_torch, save, saved
from hotpaths.training.cpu.memory import LARGE_BYTES
from hotpaths.training.cpu.norms import Recipe
from hotpaths.training.hooks import has_gradient_hooks, has_hooks


class Layers:
    def __init__(self, adam: Adam, needs_gradients: bool) -> None:
        """With `needs_gradients`, as for clipping, backward forms every gradient."""
        self._adam, self._needs_gradients = adam, needs_gradients
        self.kept: dict[Tensor, list[tuple[Any, Tensor, Tensor]]] = defaultdict(list)

    def forward(self, layer: Any, x: Tensor, recipe: Recipe | None) -> Tensor:
        weight, bias = layer.weight, layer.bias
        plain = (
            are_plain(x, weight)
            if bias is None
            else are_plain(x, weight, bias) and bias.shape == weight.shape[:1]
        )
        if not (plain and (method := methods.choose(layer, x, weight))):
            return type(layer).forward(layer, x)
        return _Layer.apply(
            x, weight, bias, (method, layer, self._keep, recipe if x.nbytes >= LARGE_BYTES else None)
        )

    def _keep(self, layer: nn.Module, weight: Tensor, method: methods.Method, x: Tensor, dy: Tensor) -> bool:
        """Keep a gradient as its factors, if that saves memory and nothing is waiting to see it."""
        keep = (
            x.numel() + dy.numel() < weight.numel()
            and weight in self._adam.names
            and not (self._needs_gradients or has_gradient_hooks(weight) or has_hooks(layer))
            and not (torch.distributed.is_available() and torch.distributed.is_initialized())
            and torch.autograd._is_checkpoint_valid()  # not within a model's own autograd.grad
        )
        if keep:  # copies, since hooks and updates may write to either before it is used
            self.kept[weight].append((method, x.clone(), dy.clone()))
        return keep

    @torch.no_grad()
    def update(self) -> None:
        """Make Adam's step, fused for each weight whose whole gradient is one kept product."""
        adam, fused = self._adam, []
        while self.kept:
            weight, uses = self.kept.popitem()
            state = adam.moments(weight)
            for method, x, dy in uses:
                whole = len(uses) == 1 and weight.grad is None and hasattr(method, "factors")
                if whole and are_plain(weight, state.exp_avg):
                    fused.append((weight, state, method, x, dy))
                else:
                    gradient = method.weight_gradient(x, dy).view_as(weight)
                    weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
        adam.step()  # first, since it may refuse
        for weight, state, method, x, dy in fused:
            left, right = method.factors(x, dy)
            recording.call(products.update, weight, left, right, state, adam)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, how: Any) -> Tensor:
        method, layer, keep, recipe = how
        y = method.forward(x, weight, bias)
        save(ctx, y, weight, *(recipe[:-1] if recipe else [x]))
        ctx.extras = weight, method, layer, keep, recipe.eps if recipe else None
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (weight, *inputs), (parameter, method, layer, keep, eps) = saved(ctx, dy), ctx.extras
        wants_x, wants_weight, wants_bias = ctx.needs_input_grad[:3]
        x = inputs[0] if eps is None else Recipe._make([*inputs, eps]).make()
        dx = dweight = None
        if needs_torch(dy):
            plain = nn.functional.linear if isinstance(layer, nn.Linear) else layer._conv_forward
            dx, dweight = torch.func.vjp(lambda x, weight: plain(x, weight, None), x, weight)[1](dy)
        else:
            dy = dy.contiguous()
            if wants_weight and not keep(layer, parameter, method, x.contiguous(), dy):
                dweight = method.weight_gradient(x.contiguous(), dy).view_as(weight)
            del x  # its memory can take `dx`
            if wants_x:
                dx = method.input_gradient(dy, weight.contiguous())
        dbias = dy.sum([0, *range(2, dy.ndim)]) if wants_bias else None
        return dx, dweight, dbias, None
