"""First-match packet classification by 5-tuple rules."""

from hotpaths.classifier.engine import Classifier
from hotpaths.classifier.files import (
    UnreadHeaderWarning,
    UnusedColumnWarning,
    read_headers,
    read_rules,
    stream_headers,
    write_headers,
    write_rules,
)
from hotpaths.classifier.generator import generate
from hotpaths.classifier.model import Headers, Rules, make_headers, make_rules

__all__ = [
    "Classifier",
    "Headers",
    "Rules",
    "UnreadHeaderWarning",
    "UnusedColumnWarning",
    "generate",
    "make_headers",
    "make_rules",
    "read_headers",
    "read_rules",
    "stream_headers",
    "write_headers",
    "write_rules",
]
