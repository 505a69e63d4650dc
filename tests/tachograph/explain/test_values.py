import collections
import copy
import dataclasses
import decimal
import json
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tachograph.explain.values import difference
from tachograph.inside.returned import converted

VALUES = st.recursive(
    st.none() | st.integers(-(2**70), 2**70) | st.text(max_size=3) | st.binary(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.integers(0, 3) | st.text(max_size=1), inner)
    ),
    max_leaves=6,
)


@dataclasses.dataclass(slots=True)
class Point:
    x: float


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("arrays"))

    def compare(base, head, tolerance=None):
        return difference(
            *(json.loads(json.dumps(converted(side, folder))) for side in (base, head)), tolerance
        )

    return compare


@given(base=VALUES, head=VALUES)
def test_exact_values_differ_as_in_python(compare, base, head):
    assert compare(base, copy.deepcopy(base)) is None
    assert (compare(base, head) is None) == (base == head)


def test_another_order_of_summing_is_no_difference(compare):
    a, b = np.random.default_rng(0).normal(size=(2, 200, 200)).astype("float32")
    assert compare(a @ b, a[:, ::-1] @ b[::-1]) is None
    assert compare(a @ b, a.astype(float) @ b) is None
    assert compare(a.sum(), a.T.copy().sum()) is None
    assert "numbers differ" in compare(a @ b, a[:, 1:] @ b[1:])
    assert "numbers differ" in compare(a @ b, a[:, ::-1] @ b[::-1], tolerance=0)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (0.1 + 0.2, 0.3),
        ([np.nan, np.inf], np.array([np.nan, np.inf])),
        ({np.int64(1): np.float64(2), "a": {1, 2}}, {"a": {2, 1}, 1: 2}),
        ((i for i in range(3)), collections.deque([0, 1, 2])),
        (10**5000, 10**5000),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 3], mask=[0, 1])),
    ],
    ids=range(6),
)
def test_the_same_value_in_another_form(compare, base, head):
    assert compare(base, head) is None


@pytest.mark.parametrize(
    ("base", "head", "text"),
    [
        (1.0, 1.0001, "value is 1.0 at base and 1.0001 at head"),
        (1e-30, 2e-30, "value is 1e-30"),
        ([1.0, np.nan], [1.0, 2.0], "value[1] is nan at base and 2.0 at head; 1 of 2"),
        ([2**63, -1], [2**63 + 1, -1], "value[0] is 9223372036854775808"),
        (np.eye(2), np.ones((2, 2)), "value[0, 1] is 0.0"),
        (np.zeros((2, 3)), np.zeros((3, 2)), "shape (2, 3) at base"),
        ({"a": [Point(1)]}, {"a": [Point(2)]}, "value['a'][0].x is 1 at base"),
        (types.SimpleNamespace(a=1), types.SimpleNamespace(), "value"),
        ({1, 2}, {1}, "value[2] is only at base"),
        (["a"], ["a", "b"], "1 items at base and 2 at head"),
        (np.array(["a"]), np.array(["b"]), "value[0] is 'a'"),
        (decimal.Decimal(1), decimal.Decimal(2), "Decimal"),
        (1 + 2j, 1 - 2j, "value[1] is 2.0"),
        (3, None, "3 at base and None at head"),
    ],
)
def test_a_difference_is_placed(compare, base, head, text):
    assert text in compare(base, head)


def test_what_cannot_be_compared_is_refused(compare):
    cycle = []
    cycle.append(cycle)
    assert compare(cycle, cycle) is None
    with pytest.raises(TypeError, match="nothing to compare"):
        compare(object(), object())
