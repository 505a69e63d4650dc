"""What `hotpaths classify` prints, a piece of the input at a time."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from hotpaths._jit import jit
from hotpaths.classifier.engine import Classifier
from hotpaths.classifier.files.octets import byte, copy16, pointer
from hotpaths.classifier.model import UNREAD, Headers, Rules

# The outcomes are the rules, then no match, then an unread header.
_OTHERS = 2
_CELL = 16  # bytes for each outcome's line, the last of which is the line's length


def write_answers(
    classifier: Classifier,
    rules: Rules,
    pieces: Iterable[Headers],
    values: bool,
    file: BinaryIO,
    overlap: bool,
) -> None:
    """A line for each header, flushed after each piece. With `overlap`, the next piece is read meanwhile."""
    lines = [f"{label}\n" for label in _labels(rules, values)]
    cells = np.array(lines, f"S{_CELL}").view(np.uint8)
    cells[_CELL - 1 :: _CELL] = list(map(len, lines))

    def write(headers: Headers) -> None:
        file.write(_spell(_outcomes(classifier.classify(headers), headers.words, len(rules)), cells).data)
        file.flush()

    if not overlap:
        for headers in pieces:
            write(headers)
        return
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(file.flush)
        for headers in pieces:
            writing.result()
            writing = writer.submit(write, headers)
        writing.result()


def totals(
    classifier: Classifier, rules: Rules, pieces: Iterable[Headers], values: bool, unused: bool
) -> str:
    """The hits of each rule, of -1 and of any unread headers; or a line for each rule that has none."""
    hits = np.zeros(len(rules) + _OTHERS, np.int64)
    for headers in pieces:
        np.add.at(hits, _outcomes(classifier.classify(headers), headers.words, len(rules)), 1)
    counted = list(zip(_labels(rules, values), hits.tolist(), strict=True))
    if unused:
        return "".join(f"{label}\n" for label, count in counted[:-_OTHERS] if not count)
    return "".join(f"{label}\t{count}\n" for label, count in (counted if hits[-1] else counted[:-1]))


def _labels(rules: Rules, values: bool) -> list[str]:
    if values:
        return [
            *(f"{number}\t{value}" for number, value in enumerate(rules.values.tolist())),
            "-1\t-",
            "?\t-",
        ]
    return [*map(str, range(len(rules))), "-1", "?"]


@jit
def _outcomes(found: NDArray[np.int32], words: NDArray[np.uint32], rule_count: int) -> NDArray[np.int32]:
    for i in range(len(found)):
        found[i] += (found[i] < 0) * (rule_count + 1) + (words[i, 3] == UNREAD)
    return found


@jit
def _spell(outcomes: NDArray[np.int32], cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each whole cell is copied, and the next is written over all but its line."""
    text, size = np.empty(_CELL * len(outcomes), np.uint8), 0
    for outcome in outcomes:
        copy16(pointer(cells), _CELL * outcome, pointer(text), size)
        size += byte(pointer(cells), _CELL * outcome + _CELL - 1)
    return text[:size]
