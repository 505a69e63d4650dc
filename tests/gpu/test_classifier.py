import time

import numpy as np
import pytest
from rule_sets import probing, rule_set

from hotpaths.classifier import Classifier, generate, make_headers

LAUNCHES = ["simple", "async", "persistent"]


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize("method", ["auto", "linear"])
@pytest.mark.parametrize(
    ("kind", "count"), [("range", 0), ("range", 3000), ("prefix", 3000), ("narrow", 3000)]
)
def test_equals_the_cpu(launch, method, kind, count):
    rules = rule_set(kind, count)
    headers = probing(rules)
    with Classifier(rules, "cuda", method=method, launch=launch) as classifier:
        assert np.array_equal(
            classifier.classify(headers), Classifier(rules, method="linear").classify(headers)
        )


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize(("batch", "count"), [(1, 2000), (7, 2000), (None, 5_000_001)])
def test_the_ring_wraps_round(launch, batch, count):
    rules, headers = generate(1000, count)
    expected = Classifier(rules).classify(headers)
    with Classifier(rules, "cuda", launch=launch, batch=batch) as classifier:
        for rows in (slice(None), slice(0), slice(3, None)):
            assert np.array_equal(classifier.classify(headers[rows]), expected[rows])


def test_headers_on_the_device_stay_there(cupy):
    rules, headers = generate(1000, 100_000)
    expected = Classifier(rules).classify(headers)
    for on_device in (headers.to_device(), make_headers(*map(cupy.asarray, headers.columns()))):
        found = Classifier(rules, "cuda").classify(on_device)
        assert isinstance(found, cupy.ndarray)
        assert np.array_equal(found.get(), expected)


def test_the_resident_kernel_ends_when_the_host_goes_silent():
    rules, headers = generate(100, 10_000)
    with Classifier(rules, "cuda", launch="persistent") as classifier:
        first, deadline = classifier.classify(headers), time.monotonic() + 10
        while not classifier._gpu._stream.done:
            assert time.monotonic() < deadline
        assert np.array_equal(classifier.classify(headers), first)
