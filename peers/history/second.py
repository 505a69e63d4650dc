"""Cases that the history was not tuned on. `size(name, n)` is n, or a few percent more or less."""

import hashlib
import heapq
import json
import re
from fractions import Fraction

import numpy as np
from toy import size


def fractions():
    n = size("fractions", 4000)
    return lambda: all(Fraction(i % 97, 13) + Fraction(1, 3) for i in range(n))


def regex():
    text, pattern = "name=value; " * size("regex", 400), re.compile(r"(\w+)=(\w+)")
    return lambda: pattern.findall(text)


def records():
    rows = [{"id": 1000 + i, "tags": ["a", "b"], "x": 0.5} for i in range(size("records", 400))]
    return lambda: json.loads(json.dumps(rows))


def heap():
    values = np.random.rand(size("heap", 10_000)).tolist()
    return lambda: heapq.heapify(values)


def inverses():
    systems = np.random.rand(size("inverses", 200), 12, 12)
    return lambda: np.linalg.inv(systems)


def digest():
    block = b"x" * size("digest", 2_000_000)
    return lambda: hashlib.sha256(block)
