"""What `hotpaths classify` prints, a piece of the input at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from hotpaths.classifier.engine import Classifier
from hotpaths.classifier.model import Headers, Rules


def answers(classifier: Classifier, rules: Rules, pieces: Iterable[Headers], values: bool) -> Iterator[str]:
    """A line for each header."""
    lines = np.array([f"{label}\n" for label in _labels(rules, values)], object)
    for headers in pieces:
        yield "".join(lines[classifier.classify(headers)].tolist())


def totals(
    classifier: Classifier, rules: Rules, pieces: Iterable[Headers], values: bool, unused: bool
) -> Iterator[str]:
    """A line for each rule and for -1 with its hits, or a line for each rule that has none."""
    hits = np.zeros(len(rules) + 1, np.int64)
    for headers in pieces:
        np.add.at(hits, classifier.classify(headers), 1)
    counted = list(zip(_labels(rules, values), hits.tolist(), strict=True))
    if unused:
        yield "".join(f"{label}\n" for label, count in counted[:-1] if not count)
    else:
        yield "".join(f"{label}\t{count}\n" for label, count in counted)


def _labels(rules: Rules, values: bool) -> list[str]:
    """Each rule's label, and last, where the answer -1 finds it, the label for no match."""
    if values:
        return [*(f"{number}\t{value}" for number, value in enumerate(rules.values.tolist())), "-1\t-"]
    return [*map(str, range(len(rules))), "-1"]
