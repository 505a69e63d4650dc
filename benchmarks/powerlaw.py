"""Fitting y = a * x**b + c to 12 sizes with 3% noise."""

import numpy as np

from .common import Suite, need, start_numba

start_numba()

SIZES = 2.0 ** np.arange(6, 18)
METHODS = ["relative", "starpu"]


def planted(series):
    """Exponents, and noisy series in which the power term passes the constant between 2**7 and 2**14."""
    rng = np.random.RandomState(0)
    b, knee = rng.uniform(0.5, 3, (series, 1)), 2 ** rng.uniform(7, 14, (series, 1))
    return b[:, 0], 1e-6 * ((SIZES / knee) ** b + 1) * rng.normal(1, 0.03, (series, len(SIZES)))


class Fit(Suite):
    version = "1"
    param_names = ["series", "method"]
    params = [[1, 100, 10_000], METHODS]

    def work_done(self, series, method):
        return {"series": series}

    def setup(self, series, method):
        self.fit = need("hotpaths.powerlaw", "fit")
        self.y = planted(series)[1].squeeze()

    def time_fit(self, series, method):
        self.fit(SIZES, self.y, method=method)


class FitFull(Fit):
    profile = "full"
    params = [[300_000], METHODS]


class Batch:
    version = "1"
    param_names = ["method"]
    params = [METHODS]
    series = 10_000

    def work_done(self, method):
        return {"series": self.series}

    def setup(self, method):
        self.fit = need("hotpaths.powerlaw", "fit")
        self.b, self.y = planted(self.series)
        self.fit(SIZES, self.y[:2], method=method)

    def peakmem_fit(self, method):
        self.fit(SIZES, self.y, method=method)

    def track_exponent_error(self, method):
        return float(np.abs(self.fit(SIZES, self.y, method=method).b - self.b).mean())

    track_exponent_error.unit = "mean absolute error"
