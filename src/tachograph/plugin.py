"""The asv plugin. Enable it in asv.conf.json with `"plugins": [".tachograph.plugin"]`."""

import os

from tachograph import asv_hooks


def setup() -> None:
    """Called by asv once it has imported this module."""
    asv_hooks.install()
    os.environ["TACHOGRAPH_PROBES"] = "1"
