"""The asv plugin. Enable it in asv.conf.json with `"plugins": [".tachograph.plugin"]`."""

import os

from tachograph.asv_compat import hooks
from tachograph.site.publish import extend_asv_publish


def setup() -> None:
    """Called by asv once it has imported this module."""
    hooks.install()
    extend_asv_publish()
    os.environ["TACHOGRAPH_PROBES"] = "1"
