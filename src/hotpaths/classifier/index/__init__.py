"""The index behind `method="auto"`: a few hash tables for narrow rules, then bit vectors for the rest, or
a tree where those do badly.

All only propose rules. A rule is then checked against the header in full, so the choices made in building
affect the speed, never the answer.
"""

from hotpaths.classifier.index.building import build, build_linear
from hotpaths.classifier.index.layout import Index
from hotpaths.classifier.index.searching import search

__all__ = ["Index", "build", "build_linear", "search"]
