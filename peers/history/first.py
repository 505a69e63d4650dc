"""The cases that the history was tuned on. `size(name, n)` is n, or a few percent more or less."""

import numpy as np
from toy import size


def arithmetic():
    n = size("arithmetic", 20_000)
    return lambda: sum(i * i % 7 for i in range(n))


def counting():
    words = [str(i % 37) for i in range(size("counting", 600))]

    def count():
        counts = {}
        for word in words:
            counts[word] = counts.get(word, 0) + 1

    return count


def small_arrays():
    rows = list(np.random.rand(size("small_arrays", 400), 16))
    return lambda: [row + row for row in rows]


def objects():
    n = size("objects", 2000)
    return lambda: [(i, [i]) for i in range(n)]


def exponential():
    values = np.random.rand(size("exponential", 20_000))
    return lambda: np.exp(values, out=values)


def products():
    stack = np.random.rand(size("products", 400), 12, 12)
    return lambda: stack @ stack
