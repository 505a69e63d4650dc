"""Send a model's layers to our kernels for the length of one step, without changing the model.

Each module that we know has its `forward` shadowed. Within a Sequential or a reference block, nobody sees
what one layer hands the next unless a layer has hooks, so there batch norm and ReLU run as one, and the layer
after them makes its input again in backward instead of keeping it.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from hotpaths.training.adam import Adam
from hotpaths.training.cpu.attention import attend
from hotpaths.training.cpu.eligibility import are_plain, is_eager
from hotpaths.training.cpu.launching import compile_all
from hotpaths.training.cpu.layers import Layers
from hotpaths.training.cpu.memory import keep_freed_pages
from hotpaths.training.cpu.norms import Recipe, norm_relu
from hotpaths.training.hooks import has_hooks
from hotpaths.training.resnet import Block

Output = tuple[Any, Recipe | None]


class Router:
    def __init__(self, model: nn.Module, layers: list[nn.Module], adam: Adam, needs_gradients: bool) -> None:
        keep_freed_pages()
        self.layers = Layers(adam, needs_gradients)
        fused = {module for module in model.modules() if type(module) in (nn.Sequential, Block)}
        convolved = {layer.weight.dtype for layer in layers if type(layer) is nn.Conv2d}
        for dtype in convolved:  # now, so that no later input shape stalls a step
            compile_all(dtype)
        known = [*layers, *fused] if convolved else layers
        self._shadows = {module: functools.partial(self._enter, module) for module in known}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """A `forward` that somebody else has shadowed is left alone."""
        free = [module for module in self._shadows if "forward" not in vars(module)]
        try:
            for module in free:
                vars(module)["forward"] = self._shadows[module]
            yield
        finally:
            self.layers.kept.clear()
            for module in free:
                if vars(module).get("forward") is self._shadows[module]:
                    del module.forward

    def _enter(self, module: Any, *arguments: Any, **named: Any) -> Any:
        if type(module) is nn.MultiheadAttention and is_eager():
            return attend(module, *arguments, **named)
        if named or len(arguments) != 1 or not is_eager():
            return type(module).forward(module, *arguments, **named)
        return self._forward(module, arguments[0], None)[0]

    def _is_unseen(self, module: nn.Module) -> bool:
        return vars(module).get("forward") is self._shadows.get(module) and not has_hooks(module)

    def _call(self, module: Any, x: Any, recipe: Recipe | None) -> Output:
        if module in self._shadows and self._is_unseen(module):
            return self._forward(module, x, recipe)
        if type(module) is nn.AvgPool2d and self._is_unseen(module) and _covers(module, x):
            return x.mean((2, 3), keepdim=True), None  # several times as fast
        return module(x), None

    def _forward(self, module: Any, x: Any, recipe: Recipe | None) -> Output:
        if type(module) is nn.Sequential:
            return self._sequence(list(module), x, recipe)
        if type(module) is Block:
            return self._block(module, x, recipe)
        return self.layers.forward(module, x, recipe), None

    def _norm_relu(self, norm: Any, x: Any) -> Output | None:
        return norm_relu(norm, x) if type(norm) is nn.BatchNorm2d and self._is_unseen(norm) else None

    def _sequence(self, modules: list[nn.Module], x: Any, recipe: Recipe | None) -> Output:
        while modules:
            module = modules.pop(0)
            before_relu = modules and type(modules[0]) is nn.ReLU and self._is_unseen(modules[0])
            if before_relu and (output := self._norm_relu(module, x)):
                modules.pop(0)
            else:
                output = self._call(module, x, recipe)
            x, recipe = output
        return x, recipe

    def _block(self, block: Block, x: Any, recipe: Recipe | None) -> Output:
        parts = block.conv1, block.conv2, block.skip
        if not all(type(part) in (nn.Conv2d, nn.Identity) and self._is_unseen(part) for part in parts):
            return Block.forward(block, x), None
        y = self._call(block.conv1, x, recipe)[0]
        y = self._call(block.conv2, *(self._norm_relu(block.norm1, y) or (block.norm1(y).relu(), None)))[0]
        skip = self._call(block.skip, x, recipe)[0]
        y = y.add_(skip) if type(block.conv2) is nn.Conv2d and y.shape == skip.shape else y + skip
        return self._norm_relu(block.norm2, y) or (block.norm2(y).relu(), None)


def _covers(pool: nn.AvgPool2d, x: Tensor) -> bool:
    """Whether the pool takes the plain mean of each whole map."""
    window = (pool.kernel_size,) * 2 if isinstance(pool.kernel_size, int) else pool.kernel_size
    plain = pool.padding == 0 and pool.divisor_override is None and pool.stride == pool.kernel_size
    return plain and are_plain(x) and x.ndim == 4 and x.shape[2:] == window
