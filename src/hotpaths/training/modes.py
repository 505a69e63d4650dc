"""Put a model into training mode, but for the layers that its owner has put into eval mode."""

from torch import nn


class Modes:
    """Every change goes through `train()`, which layers override to merge weights or to freeze parts."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._left_by_model: set[nn.Module] = set()  # what the model's own train() keeps in eval mode

    def frozen(self) -> set[nn.Module]:
        """The layers that the owner holds in eval mode. A whole model in eval mode has none."""
        if not self._model.training:
            return set()
        return {module for module in self._model.modules() if not module.training} - self._left_by_model

    def train(self, frozen: set[nn.Module]) -> None:
        self._model.train()
        modules = [module for _, module in self._model.named_modules(remove_duplicate=False)]
        self._left_by_model = {module for module in modules if not module.training}
        for module in modules:  # parents come first, and take their children with them
            wanted = module not in frozen and module not in self._left_by_model
            if module.training != wanted:
                module.train(wanted)
