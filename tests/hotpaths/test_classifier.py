import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotpaths.classifier import (
    Classifier,
    generate,
    make_headers,
    make_rules,
    read_headers,
    read_rules,
    write_headers,
    write_rules,
)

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


def test_files_round_trip(tmp_path):
    rules, headers = generate(20, 50)
    write_rules(tmp_path / "rules", rules)
    write_headers(tmp_path / "headers", headers)
    read = read_rules(tmp_path / "rules")
    assert all(
        np.array_equal(getattr(read, name), getattr(rules, name)) for name in ("low", "high", "values")
    )
    assert np.array_equal(read_headers(tmp_path / "headers").words, headers.words)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 1 0 1 0 1 0 1 0 1", "expected 11"),
        ("2 1 0 1 0 1 0 1 0 1 0", "source address range is reversed"),
        ("0 1 0 1 0 10000 0 1 0 1 0", "source port"),
    ],
)
def test_bad_rule_names_file_and_line(tmp_path, line, message):
    (tmp_path / "acl").write_text(f"0 1 0 1 0 1 0 1 0 1 0\n\n{line}\n")
    with pytest.raises(ValueError, match=f"acl, line 3: .*{message}"):
        read_rules(tmp_path / "acl")
