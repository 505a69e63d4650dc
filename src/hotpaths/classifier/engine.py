"""The public classifier."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hotpaths._threads import split, thread_count
from hotpaths.classifier import linear
from hotpaths.classifier.model import Headers, Rules

_HEADERS_PER_THREAD = 8192


class Classifier:
    """Finds the first rule that matches each header. `threads=None` uses every core."""

    def __init__(
        self,
        rules: Rules,
        device: Literal["cpu"] = "cpu",
        threads: int | None = None,
        method: Literal["auto", "linear"] = "auto",
    ) -> None:
        if not isinstance(rules, Rules):
            raise TypeError("rules must come from read_rules, make_rules or generate")
        if device != "cpu":
            raise ValueError(f"device must be 'cpu', not {device!r}")
        if method not in ("auto", "linear"):
            raise ValueError(f"method must be 'auto' or 'linear', not {method!r}")
        self._threads = thread_count(threads)
        self._blocks = linear.build(rules)

    def classify(self, headers: Headers) -> NDArray[np.int32]:
        """Each header's first matching rule, counted from 0, or -1."""
        if not isinstance(headers, Headers):
            raise TypeError("headers must come from read_headers, make_headers or generate")
        out = np.empty(len(headers), np.int32)

        def work(rows: slice) -> None:
            linear.search(self._blocks, headers.words[rows], out[rows])

        split(work, len(out), self._threads, _HEADERS_PER_THREAD)
        return out
