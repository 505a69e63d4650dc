import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rule_sets import probing, rule_set

from hotpaths.classifier import Classifier, generate, index, make_headers, make_rules
from hotpaths.classifier.index import building

MAXIMA = (2**32 - 1, 2**32 - 1, 65535, 65535, 255)
point = st.tuples(*(st.sampled_from([0, 1, top // 2, top // 2 + 1, top - 1, top]) for top in MAXIMA))


def plain_search(rules, headers):
    boxes = [
        list(zip(*box, strict=True)) for box in zip(rules.low.tolist(), rules.high.tolist(), strict=True)
    ]
    return [
        next(
            (i for i, box in enumerate(boxes) if all(a <= x <= b for x, (a, b) in zip(h, box, strict=True))),
            -1,
        )
        for h in np.column_stack(headers.columns()).tolist()
    ]


@pytest.mark.parametrize("method", ["auto", "linear"])
@given(corners=st.lists(st.tuples(point, point), max_size=70), points=st.lists(point, max_size=40))
def test_equals_plain_search_on_boundaries(method, corners, points):
    corners = np.array(corners, np.int64).reshape(-1, 2, 5)
    rules = make_rules(corners.min(axis=1), corners.max(axis=1))
    headers = make_headers(*np.vstack([np.array(points, np.int64).reshape(-1, 5), *corners]).T)
    found = Classifier(rules, method=method).classify(headers)
    assert found.dtype == np.int32
    assert found.tolist() == plain_search(rules, headers)


def test_threads_agree_with_plain_search():
    rules, headers = generate(300, 50_001, seed=3)
    found = Classifier(rules, threads=3).classify(headers)
    assert found.min() >= 0
    assert found[::50].tolist() == plain_search(rules, headers[::50])
    assert np.array_equal(found, Classifier(rules, threads=1).classify(headers))


def test_generated_inputs_never_change():
    rules, headers = generate(rules=1000, headers=100_000, seed=0)
    arrays = (rules.low, rules.high, rules.values, *headers.columns())
    digest = hashlib.sha256(b"".join(array.astype("<u4").tobytes() for array in arrays)).hexdigest()
    assert digest == "8d9c48a54ed9e0b082742c0e6d581f73b2b3d82d3333020f3bdfd4a5a3341957"


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        (([1], [1], [65536], [1], [1]), ValueError, "source port at index 0 is 65536"),
        (([1, -1], 1, 1, 1, 1), ValueError, "source address at index 1 is -1"),
        (([1.5], 1, 1, 1, 1), TypeError, "must be an integer"),
        (([1, 2], [1], 1, 1, 1), ValueError, "different lengths"),
    ],
)
def test_bad_headers(columns, error, message):
    with pytest.raises(error, match=message):
        make_headers(*columns)


@pytest.mark.parametrize("kind", ["range", "prefix", "narrow", "nested", "nests", "identical"])
@pytest.mark.parametrize("count", [255, 257, 3000])
def test_the_index_equals_the_linear_search(kind, count):
    rules = rule_set(kind, count)
    headers = probing(rules)
    expected = Classifier(rules, method="linear").classify(headers)
    assert np.array_equal(Classifier(rules).classify(headers), expected)
    assert expected[::97].tolist() == plain_search(rules, headers[::97])


@given(seed=st.integers(0, 2**32), share=st.floats(0, 1))
def test_mixtures_of_narrow_and_wide_rules_in_any_order(seed, share):
    rng = np.random.default_rng(seed)
    sets = [rule_set(kind, 500, seed) for kind in ("prefix", "narrow", "range")]
    chosen = rng.choice(1000 + int(share**3 * 500), 900)  # with duplicates
    rules = make_rules(*(np.vstack([getattr(s, bound) for s in sets])[chosen] for bound in ("low", "high")))
    headers = probing(rules)
    assert np.array_equal(
        Classifier(rules).classify(headers), Classifier(rules, method="linear").classify(headers)
    )


@pytest.mark.parametrize("kind", ["range", "prefix", "narrow", "nested", "nests", "identical"])
def test_the_index_is_linear_in_size(kind):
    built = index.build(rule_set(kind, 20_000))
    assert sum(array.nbytes for array in built) < 600 * 20_000
    assert len(built.tables) > 0 or kind not in ("prefix", "narrow")


@pytest.mark.parametrize("kind", ["range", "prefix", "narrow", "nested", "nests", "identical"])
@pytest.mark.parametrize("count", [1, 2, 700])
def test_a_tree_is_right_for_any_rules(monkeypatch, kind, count):
    monkeypatch.setattr(building, "_steps", lambda built, _: 1 if len(built.nodes) else np.inf)
    monkeypatch.setattr(building, "MAX_TABLES", 0)
    rules = rule_set(kind, count)
    headers = probing(rules)
    assert len(index.build(rules).nodes)
    assert np.array_equal(
        Classifier(rules).classify(headers), Classifier(rules, method="linear").classify(headers)
    )


@pytest.mark.parametrize("kind", ["nested", "nests"])
def test_nested_rules_take_few_steps(kind):
    rules = rule_set(kind, 20_000)
    words = probing(rules).words[:3000]
    assert index.search(*index.build(rules), words, np.empty(len(words), np.int32)) < 60 * len(words)


def test_prefix_rules_never_change():
    rules, headers = generate(1000, 1000, kind="prefix")
    arrays = (rules.low, rules.high, headers.words)
    assert (
        hashlib.sha256(b"".join(a.astype("<u4").tobytes() for a in arrays)).hexdigest()[:16]
        == "59d3734d682b8143"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"launch": "async"}, "only to device='cuda'"),
        ({"method": "tree"}, "'auto' or 'linear'"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        Classifier(generate(1, 0)[0], **options)
