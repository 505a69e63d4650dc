"""The classifier on a GPU: one search routine, and three ways to bring it headers."""

from hotpaths.classifier.cuda.device import open_device
from hotpaths.classifier.cuda.launchers import Async, Simple
from hotpaths.classifier.cuda.persistent import Persistent

LAUNCHERS = {"simple": Simple, "async": Async, "persistent": Persistent}

__all__ = ["LAUNCHERS", "open_device"]
