"""Rule and header files. The format is recognised from the contents."""

from hotpaths.classifier.files.headers import UnreadHeaderWarning, read_headers, stream_headers
from hotpaths.classifier.files.rules import UnusedColumnWarning, read_rules
from hotpaths.classifier.files.writing import write_headers, write_rules

__all__ = [
    "UnreadHeaderWarning",
    "UnusedColumnWarning",
    "read_headers",
    "read_rules",
    "stream_headers",
    "write_headers",
    "write_rules",
]
