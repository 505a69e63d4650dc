"""Ten functions. In a line with a comment, head has the comment's code in place of the line's own."""

import copy
import json
import re
import time

import numpy as np

WORDS = [f"Word{i % 97}" for i in range(1500)]
TEXT = " ".join(WORDS)
RECORD = {"name": "x", "values": list(range(60))}
VECTOR, MATRIX = np.random.rand(40_000), np.random.rand(70, 70)


def untouched():
    counts = {}
    for word in WORDS * 2:
        counts[word] = counts.get(word, 0) + 1
    return np.sort(VECTOR), sum(i * i % 7 for i in range(3000))


def helper():
    return [word.lower() for word in WORDS]


def longer_loop():
    total = 0
    for i in range(4000):  # for i in range(7000):
        total += i % 3
    return total


def array_operator():
    return VECTOR * 2  # return VECTOR**2.5 * 2


def matrix_product():
    return MATRIX @ MATRIX  # return MATRIX @ MATRIX @ MATRIX @ MATRIX @ MATRIX @ MATRIX @ MATRIX @ MATRIX


def repeated_call():
    return helper()  # return helper() and helper() and helper()


def deep_copy():
    return [dict(RECORD) for _ in range(6)]  # return [copy.deepcopy(RECORD) for _ in range(6)]


def linear_search():
    known = set(WORDS[:97])  # known = WORDS[:97]
    return sum(word in known for word in WORDS[:300])


def needless_sort():
    return max(WORDS)  # return sorted(WORDS)[-1]


def regular_expression():
    return TEXT.split()  # return re.findall(r"\w+", TEXT)


def sleeping():
    return time.time()  # return time.sleep(0.0001)


def round_trip():
    return list(map(copy.copy, [RECORD] * 20))  # return json.loads(json.dumps([RECORD] * 20))


__all__ = ["json", "re"]  # only head uses them
