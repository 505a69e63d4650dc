import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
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


@pytest.mark.parametrize("relative", [True, False])
def test_noisy_fit_equals_curve_fit(relative):
    y = (1e-4 * X**1.3 + 2) * np.random.default_rng(1).normal(1, 0.03, len(X))
    scale, sigma = (np.log, None) if relative else (np.asarray, y)
    expected, covariance = curve_fit(
        lambda x, a, b, c: scale(a * x**b + c), X, scale(y), (1e-4, 1.3, 2), sigma, xtol=1e-14, ftol=1e-14
    )
    found = fit(X, y, sigma=sigma)
    assert (found.a, found.b, found.c) == pytest.approx(expected, rel=1e-5)
    reach = stats.t.ppf(0.975, len(X) - 3) * np.sqrt(np.diag(covariance))
    ours = (
        found.a * np.log(found.a_interval[1] / found.a),
        found.b_interval[1] - found.b,
        found.c_interval[1] - found.c,
    )
    assert ours == pytest.approx(reach, rel=1e-3)
    assert found.misfit == pytest.approx(np.sqrt(np.mean((found.predict(X) / y - 1) ** 2)))


def test_accuracy_and_coverage_with_3_percent_noise():
    rng = np.random.default_rng(0)
    b, knee = rng.uniform(0.5, 3, 20_000), 2 ** rng.uniform(7, 14, 20_000)
    found = fit(X, ((X / knee[:, None]) ** b[:, None] + 1) * rng.normal(1, 0.03, (len(b), len(X))))
    assert np.mean(np.abs(found.b - b) < 0.1) >= 0.99
    for truth, (low, high) in ((knee**-b, found.a_interval), (b, found.b_interval), (1, found.c_interval)):
        assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.97


@pytest.mark.parametrize(("points", "noise"), [(300, 0.3), (40, 0.5)])
def test_heavy_noise_brings_no_bias(points, noise):
    x = np.geomspace(10, 1e4, points)
    scatter = np.random.default_rng(0).lognormal(0, noise, (1500, points))
    found = fit(x, (0.01 * x + 1) * scatter)
    assert np.median(found.predict([10, 1e4]), axis=0) == pytest.approx([1.1, 101], rel=0.03)
    for truth, (low, high) in ((0.01, found.a_interval), (1, found.b_interval), (1, found.c_interval)):
        assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.98
    assert np.median(fit(x, 5 * scatter).predict(300)) == pytest.approx(5, rel=0.02)


@pytest.mark.parametrize("method", ["relative", "starpu"])
@pytest.mark.parametrize("masked", ["x", "y", "list"])
def test_masked_points_are_left_out(method, masked):
    y, gap = (X**1.5 + 4000) * np.random.default_rng(0).normal(1, 0.03, len(X)), X == 512
    expected = fit(X[~gap], y[~gap], method)
    y[gap] = np.nan
    x, y = (np.ma.array(X, mask=gap), y) if masked == "x" else (X, np.ma.masked_invalid(y))
    found = fit(x, list(y) if masked == "list" else y, method)
    np.testing.assert_equal((found.b, found.c_interval), (expected.b, expected.c_interval))


def test_each_series_of_a_batch_has_its_own_mask():
    ys = (X**1.5 + 4000) * np.random.default_rng(0).normal(1, 0.03, (4, len(X)))
    ys[:, 0], ys[3, 7] = 0, -1
    sigma = np.ma.array(X, mask=X[0] == X)
    found = fit(
        X, [np.ma.array(y, mask=top < X) for y, top in zip(ys, X[[11, 6, 2, 11]], strict=True)], sigma=sigma
    )
    for row, used in enumerate([slice(1, 12), slice(1, 7)]):
        alone = fit(X[used], ys[row, used], sigma=X[used])
        assert [end[row] for end in found.b_interval] == pytest.approx(alone.b_interval)
    assert found.errors == {
        2: "this fit needs at least 3 distinct values of x; got 2 that are not masked",
        3: "y[7] is -1.0, but every value must be positive and finite",
    }
    assert found.predict(sigma).mask[:, 0].all()


def test_nist_danwood():
    x, y = [1.309, 1.471, 1.490, 1.565, 1.611, 1.680], [2.138, 3.421, 3.597, 4.340, 4.882, 5.660]
    found = fit(x, y, sigma=1, constant=False)
    assert (found.a, found.b, found.c) == pytest.approx((7.6886226176e-01, 3.8604055871, 0), rel=1e-9)
    assert (found.b_interval[1] - found.b) / stats.t.ppf(0.975, 4) == pytest.approx(
        5.1726610913e-02, rel=1e-7
    )


@pytest.mark.parametrize("method", ["relative", "starpu"])
def test_one_bad_series_does_not_spoil_a_batch(method):
    found = fit(X, [X**2 + 1e4, -X, X + 100], method)
    assert found.b == pytest.approx([2, np.nan, 1], nan_ok=True, rel=1e-3)
    assert found.errors == {1: "y[0] is -64.0, but every value must be positive and finite"}


def test_it_says_when_b_is_not_determined():
    flat = fit(X, np.random.default_rng(0).normal(5, 0.15, (2000, len(X))))
    assert flat.determined.mean() < 0.02
    assert np.median(flat.predict(1e9)) == pytest.approx(5, rel=0.01)
    assert not fit([1, 2, 3], [2, 5, 10]).determined  # three points fit any noise
    assert "not determined" in repr(fit(X, np.ones(len(X))))
    assert fit(X, X + 100).determined
    stairs = 10.0 ** np.arange(3, 9)  # linear, but with a jump at each cache
    assert fit(stairs, stairs * [1, 1.2, 3, 3.2, 15, 14]).b == pytest.approx(1.2, abs=0.2)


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
