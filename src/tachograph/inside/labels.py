"""Name a parameter's values so that each has the same label in every process.

A label is asv's text for the value, less addresses and private folders. Whatever else is seen to vary, such
as the name of a temporary file, is replaced by a wildcard.
"""

from __future__ import annotations

import re
from typing import Any

_WILDCARD = "…"
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_NUMBERED = re.compile(r"(.*) \((\d+)\)", re.DOTALL)


def steady(texts: list[str], values: list[Any], aliases: dict[str, str]) -> list[str]:
    labels = []
    for text, value in zip(texts, values):
        if type(value) in (set, frozenset) and value:  # its order follows the hash seed
            text = text.replace(", ".join(map(repr, value)), ", ".join(sorted(map(repr, value))))
        for folder, alias in aliases.items():
            text = text.replace(folder, alias)
        labels.append(without_addresses(text))
    return [
        f"{label} ({labels[:i].count(label)})" if labels.count(label) > 1 else label
        for i, label in enumerate(labels)
    ]


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def masked(first: list[str], second: list[str]) -> list[str]:
    """The labels of `first`, with a wildcard for what another process of the same commit saw otherwise."""
    varying = [i for i, label in enumerate(first) if label not in second]
    others = [label for label in second if label not in first]
    labels = list(first)
    for place, other in zip(varying, others):
        words, other_words = (re.split(r"(\w+)", text) for text in (first[place], other))
        pattern = "".join(a if a == b else _WILDCARD for a, b in zip(words, other_words))
        pattern = pattern if len(words) == len(other_words) else _WILDCARD
        matches = _matches(pattern, first)
        labels[place] = f"{pattern} ({matches.index(place)})" if len(matches) > 1 else pattern
    return labels


def find(label: str, labels: list[str]) -> int | None:
    """The place of `label` among this process's labels."""
    if label in labels:
        return labels.index(label)
    if _WILDCARD not in label:
        return None
    numbered = _NUMBERED.fullmatch(label)
    pattern, number = (numbered[1], int(numbered[2])) if numbered else (label, 0)
    return next(iter(_matches(pattern, labels)[number:]), None)


def _matches(pattern: str, labels: list[str]) -> list[int]:
    expression = re.compile(".*".join(map(re.escape, pattern.split(_WILDCARD))), re.DOTALL)
    return [i for i, label in enumerate(labels) if expression.fullmatch(label)]
