"""Seeded rules and headers. The benchmarks depend on this output, so it must never change."""

import numpy as np

from hotpaths.classifier.model import MAXIMA, Headers, Rules, make_headers, make_rules


def generate(rules: int = 1000, headers: int = 100_000, seed: int = 0) -> tuple[Rules, Headers]:
    """Random boxes, and headers drawn from inside them. With no rules the headers are uniform.

    The rules depend only on `seed` and their number, and fewer headers are a prefix of more.
    """
    if min(rules, headers, seed) < 0:
        raise ValueError(f"rules, headers and seed must not be negative; got {rules}, {headers} and {seed}")
    # numpy promises to keep a bit generator's raw stream, but not what its distributions make of it.
    rule_bits, *header_bits = (np.random.PCG64([seed, stream]) for stream in range(7))
    sizes = np.array(MAXIMA, np.uint64) + np.uint64(1)

    draws = rule_bits.random_raw((rules, 11))
    ends = draws[:, :10].reshape(rules, 2, 5) % sizes
    low, high = ends.min(axis=1), ends.max(axis=1)
    made = make_rules(low, high, draws[:, 10] % np.uint64(256))

    start, width = (low, high - low + np.uint64(1)) if rules else (np.zeros((1, 5), np.uint64), sizes[None])
    box = header_bits[5].random_raw(headers) % np.uint64(len(start))
    fields = (
        (start[box, f] + header_bits[f].random_raw(headers) % width[box, f]).astype(np.uint32)
        for f in range(5)
    )
    return made, make_headers(*fields)
