"""The public classifier."""

import functools
import operator
from typing import Any, Literal, Self

import numpy as np

from hotpaths._threads import split, thread_count
from hotpaths.classifier import index, linear
from hotpaths.classifier.model import Headers, Rules

Launch = Literal["simple", "async", "persistent"]

# Starting a thread takes as long as searching for some thousands of headers.
_HEADERS_PER_THREAD = {"auto": 32_768, "linear": 4096}


class Classifier:
    """Finds the first rule that matches each header.

    `method="auto"` builds an index to suit the rules, and "linear" tries them one after another.
    `threads=None` uses every core. With `device="cuda"`, `launch` is how headers in host memory reach the
    GPU, `batch` at a time, and the threads copy them.
    """

    def __init__(
        self,
        rules: Rules,
        device: Literal["cpu", "cuda"] = "cpu",
        threads: int | None = None,
        method: Literal["auto", "linear"] = "auto",
        launch: Launch | None = None,
        batch: int | None = None,
    ) -> None:
        if not isinstance(rules, Rules):
            raise TypeError("rules must come from read_rules, make_rules or generate")
        _check_choice("device", device, ("cpu", "cuda"))
        _check_choice("method", method, ("auto", "linear"))
        _check_choice("launch", launch or "async", ("simple", "async", "persistent"))
        if device == "cpu" and (launch is not None or batch is not None):
            raise ValueError("launch and batch apply only to device='cuda'")
        if batch is not None and operator.index(batch) < 1:
            raise ValueError(f"batch must be at least 1; got {batch}")
        self._rules, self._threads, self._grain = rules, thread_count(threads), _HEADERS_PER_THREAD[method]
        self._gpu = None
        if device == "cuda":
            from hotpaths.classifier import cuda

            gpu = cuda.open_device()
            built = index.build(rules) if method == "auto" else index.build_linear(rules)
            self._gpu = cuda.LAUNCHERS[launch or "async"](gpu, built, batch, self._threads)
        elif method == "auto":
            self._search = functools.partial(index.search, *index.build(rules))
        else:
            self._search = functools.partial(linear.search, linear.build(rules))

    def classify(self, headers: Headers) -> Any:
        """Each header's first matching rule, counted from 0, or -1, as int32.

        The result is a numpy array, or a cupy one if the headers are on the device.
        """
        if not isinstance(headers, Headers):
            raise TypeError("headers must come from read_headers, make_headers or generate")
        words = headers.words_for(self._rules)
        if self._gpu is not None:
            return self._gpu.classify(words)
        if headers.on_device:
            raise ValueError("these headers are on a GPU, so the classifier needs device='cuda'")
        out = np.empty(len(words), np.int32)
        split(lambda rows: self._search(words[rows], out[rows]), len(out), self._threads, self._grain)
        return out

    def close(self) -> None:
        """End the resident GPU kernel, if there is one. A later `classify` starts it again."""
        if self._gpu is not None:
            self._gpu.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
