import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from hotpaths.powerlaw import fit

X = 2.0 ** np.arange(6, 18)


@given(b=st.floats(0.3, 3.5), knee=st.floats(7, 14), log_c=st.floats(-9, 3))
def test_recovers_planted_parameters(b, knee, log_c):
    c = 10**log_c
    a = c / 2 ** (knee * b)
    found = fit(X, a * X**b + c)
    assert (found.a, found.b, found.c) == pytest.approx((a, b, c), rel=1e-5, abs=0)


def test_starpu_recovers_planted_parameters():
    found = fit(X, 2e-3 * X**1.5 + 40, method="starpu")
    assert (found.a, found.b, found.c) == pytest.approx((2e-3, 1.5, 40), rel=1e-3)


def test_noisy_fit_equals_weighted_curve_fit():
    y = (1e-4 * X**1.3 + 2) * np.random.default_rng(1).normal(1, 0.03, len(X))
    expected, _ = curve_fit(
        lambda x, a, b, c: a * x**b + c, X, y, (1e-4, 1.3, 2), sigma=y, xtol=1e-14, ftol=1e-14
    )
    found = fit(X, y)
    assert (found.a, found.b, found.c) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("method", ["relative", "starpu"])
def test_a_batch_equals_its_series(method):
    ys = np.array([3 * X**b + 500 for b in (0.5, 1, 2)]) * np.random.default_rng(0).normal(
        1, 0.03, (3, len(X))
    )
    batch = fit(X, ys, method=method)
    singles = [fit(X, y, method=method) for y in ys]
    assert batch.b == pytest.approx([single.b for single in singles], rel=1e-5)
    assert batch.predict(X) == pytest.approx(np.array([single.predict(X) for single in singles]), rel=1e-4)


def test_flat_and_decreasing_data():
    assert fit(X, np.full(len(X), 7.0)).predict([1, 1e9]) == pytest.approx([7, 7])
    assert fit(X, 50 / X + 1).b == pytest.approx(-1)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 2], [1, 2, 3], "3 distinct"),
        ([1, 2, 3], [1, np.nan, 3], r"y\[1\] is nan"),
        ([0, 2, 3], [1, 2, 3], r"x\[0\] is 0"),
        ([1, 2, 3], [1, 2], "shape"),
    ],
)
def test_bad_data(x, y, message):
    with pytest.raises(ValueError, match=message):
        fit(x, y)
