"""A training loop for any torch module, and the reference ResNet."""

from hotpaths._extras import require

require("torch")

from hotpaths.training.resnet import resnet18  # noqa: E402
from hotpaths.training.schedules import WarmupCosine  # noqa: E402
from hotpaths.training.trainer import Epoch, Trainer  # noqa: E402

__all__ = ["Epoch", "Trainer", "WarmupCosine", "resnet18"]
