"""The cases that the gate was tuned on. `planted.scaled(n)` is n, or a few percent more."""

import hashlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from planted import scaled

TURNS = scaled(125) - 15  # the call itself costs about 15 turns


def time_python_1us():
    for _ in itertools.repeat(None, TURNS):
        pass


def time_python_100ms():
    total = 0
    for i in range(scaled(1_500_000)):
        total += i * i % 7


class Words:
    def setup(self):
        self.words = [str(i % 37) for i in range(scaled(200))]

    def time_count(self):
        counts = {}
        for word in self.words:
            counts[word] = counts.get(word, 0) + 1


class SmallArrays:
    def setup(self):
        self.rows = list(np.random.rand(scaled(100), 16))

    def time_add(self):
        for row in self.rows:
            row + row


class Blas:
    def setup(self):
        self.a, self.b = np.random.rand(scaled(800), 256), np.random.rand(256, 256)
        self.stack = np.random.rand(scaled(100), 32, 32)

    def time_threaded_gemm(self):
        self.a @ self.b

    def time_small_gemms(self):
        self.stack @ self.stack


class Memory:
    def setup(self):
        self.values = np.ones(scaled(8_000_000))

    def time_sum(self):
        self.values.sum()


class Matrix:
    def setup(self):
        self.values = np.random.rand(scaled(1000), 1000)

    def time_column_maxima(self):
        self.values.max(axis=0)


def time_allocate_objects():
    return [(i, [i]) for i in range(scaled(20_000))]


def time_allocate_pages():
    return bytearray(b"x") * scaled(40_000_000)


class Threads:
    def setup(self):
        self.blocks = [bytes(scaled(8_000_000))] * 2

    def time_hash(self):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(hashlib.sha256, self.blocks))


class Mutating:
    def setup(self):
        self.values = np.random.rand(scaled(10_000)).tolist()

    def time_sort(self):
        self.values.sort()
