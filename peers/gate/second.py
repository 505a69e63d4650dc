"""Cases that the gate was not tuned on. `planted.scaled(n)` is n, or a few percent more."""

import heapq
import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
from planted import scaled

SMALL = [1] * (scaled(220) - 20)  # the call itself costs about 20 items


def time_sum_1us():
    sum(SMALL)


def time_fractions_100ms():
    for i in range(scaled(40_000)):
        Fraction(i % 97, 13) + Fraction(1, 3)


class Text:
    def setup(self):
        self.text = "name=value; " * scaled(100)
        self.records = [{"id": 1000 + i, "tags": ["a", "b"], "x": 0.5} for i in range(scaled(500))]

    def time_regex(self):
        re.findall(r"(\w+)=(\w+)", self.text)

    def time_json(self):
        json.loads(json.dumps(self.records))


class Linear:
    def setup(self):
        self.systems = np.random.rand(scaled(100), 24, 24)
        self.tall = np.random.rand(scaled(4000), 300).astype(np.float32)

    def time_invert(self):
        np.linalg.inv(self.systems)

    def time_threaded_gram(self):
        self.tall.T @ self.tall


class Signal:
    def setup(self):
        self.rows = np.random.rand(scaled(100), 256)

    def time_fft(self):
        np.fft.rfft(self.rows)


class Gather:
    def setup(self):
        self.table = np.arange(12_000_000)
        self.index = np.random.randint(len(self.table), size=scaled(600_000))

    def time_take(self):
        self.table.take(self.index)


class Temporaries:
    def setup(self):
        self.x = np.ones(scaled(5_000_000))

    def time_expression(self):
        (self.x * 2 + 1) * (self.x - 3)


def time_allocate_strings():
    return [f"key{i:08}" for i in range(scaled(10_000))]


class Threads:
    def setup(self):
        self.blocks = [np.random.bytes(scaled(400_000)) for _ in range(2)]

    def time_compress(self):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(zlib.compress, self.blocks))


class Mutating:
    def setup(self):
        self.heap = np.random.rand(scaled(20_000)).tolist()

    def time_heapify(self):
        heapq.heapify(self.heap)
