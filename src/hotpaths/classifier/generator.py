"""Seeded rules and headers. The benchmarks depend on this output, so it must never change."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hotpaths.classifier.model import MAXIMA, Headers, Rules, check_rule_count, make_rules, pack

Words = NDArray[np.uint64]

_SIZES = np.array(MAXIMA, np.uint64) + 1
# What prefix rules draw from. A repeated entry is that much likelier.
_LENGTHS = [(32, 32)] * 5 + [
    (24, 32),
    (32, 24),
    (28, 30),
    (24, 24),
    (31, 22),
    (16, 32),
    (32, 16),
    (0, 32),
    (32, 0),
]
_ANY_PORT = (0, 65535)
_SOURCE_PORTS = [_ANY_PORT] * 6 + [(1024, 65535), (53, 53)]
_SERVICES = [(port, port) for port in (21, 22, 25, 53, 80, 123, 443, 1521, 3306, 8080)]
_DESTINATION_PORTS = [_ANY_PORT] * 3 + [(0, 1023), (1024, 65535), (6000, 6063), *_SERVICES]
_PROTOCOLS = [(6, 6)] * 5 + [(17, 17)] * 2 + [(0, 255)]


def generate(
    rules: int = 1000, headers: int = 100_000, seed: int = 0, kind: Literal["range", "prefix"] = "range"
) -> tuple[Rules, Headers]:
    """Random rules, and headers drawn from inside them. With no rules the headers are uniform.

    "range" rules are random boxes; "prefix" rules resemble an access list. The rules do not depend on the
    number of headers, and fewer headers are a prefix of more.
    """
    if min(rules, headers, seed) < 0:
        raise ValueError(f"rules, headers and seed must not be negative; got {rules}, {headers} and {seed}")
    if kind not in ("range", "prefix"):
        raise ValueError(f"kind must be 'range' or 'prefix', not {kind!r}")
    check_rule_count(rules)
    draws = _stream(seed, 0).random_raw((rules, 11))
    low, high = _boxes(draws) if kind == "range" else _prefixes(draws)
    made = make_rules(low, high, draws[:, 10] % 256)
    return made, headers_inside(made, headers, seed)


def headers_inside(rules: Rules, count: int, seed: int = 0) -> Headers:
    """Each header is uniform inside a random rule."""
    start, width = np.zeros((1, 5), np.uint64), _SIZES[None]
    if len(rules):
        start, width = rules.low.astype(np.uint64), (rules.high - rules.low).astype(np.uint64) + 1
    box = _stream(seed, 6).random_raw(count) % len(start)
    offsets = (_stream(seed, 1 + f).random_raw(count) % width[box, f] for f in range(5))
    return Headers(pack([(start[box, f] + o).astype(np.uint32) for f, o in enumerate(offsets)], count))


def _stream(seed: int, number: int) -> np.random.PCG64:
    """numpy promises to keep a bit generator's raw output, but not what its distributions make of it."""
    return np.random.PCG64([seed, number])


def _boxes(draws: Words) -> tuple[Words, Words]:
    ends = draws[:, :10].reshape(-1, 2, 5) % _SIZES
    return ends.min(axis=1), ends.max(axis=1)


def _prefixes(draws: Words) -> tuple[Words, Words]:
    def pick(column: int, choices: list[tuple[int, int]]) -> Words:
        return np.array(choices, np.uint64)[draws[:, column] % len(choices)]

    networks = draws[draws[:, 0:2] % max(1, len(draws) // 16), 2] % 2**22 << 10  # 16 rules to a /22
    host_bits = (np.uint64(1) << 32 - pick(3, _LENGTHS)) - 1
    addresses = (networks | draws[:, 4:6] % 2**10) & ~host_bits
    rest = np.stack([pick(6, _SOURCE_PORTS), pick(7, _DESTINATION_PORTS), pick(8, _PROTOCOLS)], axis=1)
    return np.hstack([addresses, rest[..., 0]]), np.hstack([addresses | host_bits, rest[..., 1]])
