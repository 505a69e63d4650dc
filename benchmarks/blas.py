"""BLAS through scipy, and what each layer above it adds to a matrix product."""

from functools import partial

import numpy as np

from .common import Brief, need, random_arrays

LENGTH = 100
ROUTINES = {  # each repeat of axpy or ger adds at most 0.001, so neither overflows
    "asum": lambda blas, a, x, y: partial(blas.sasum, x),
    "axpy": lambda blas, a, x, y: partial(blas.saxpy, x, y, a=1e-3),
    "copy": lambda blas, a, x, y: partial(blas.scopy, x, y),
    "dot": lambda blas, a, x, y: partial(blas.sdot, x, y),
    "nrm2": lambda blas, a, x, y: partial(blas.snrm2, x),
    "iamax": lambda blas, a, x, y: partial(blas.isamax, x),
    "swap": lambda blas, a, x, y: partial(blas.sswap, x, y),
    "gemv": lambda blas, a, x, y: partial(blas.sgemv, 1, a, x),
    "ger": lambda blas, a, x, y: partial(blas.sger, 1e-3, x, y, a=a, overwrite_a=True),
}


class Routine(Brief):
    """Levels 1 and 2, in float32."""

    version = "1"
    param_names = ["routine"]
    params = [list(ROUTINES)]

    def work_done(self, routine):
        return {"elements": LENGTH**2 if routine in ("gemv", "ger") else LENGTH}

    def setup(self, routine):
        from scipy.linalg import blas

        self.call = ROUTINES[routine](
            blas, *random_arrays("numpy", (LENGTH, LENGTH), LENGTH, LENGTH, order="F")
        )

    def time_routine(self, routine):
        self.call()


class Layers(Brief):
    """One product into `out`. Fortran order spares scipy a copy."""

    version = "1"
    param_names = ["size", "layer"]
    params = [[2, 32, 512], ["scipy BLAS", "numpy", "hotpaths"]]

    def work_done(self, size, layer):
        return {"flops": 2 * size**3}

    def setup(self, size, layer):
        a, b, out = random_arrays("numpy", *[(size, size)] * 3, order="F")
        if layer == "scipy BLAS":
            from scipy.linalg import blas

            self.call = partial(blas.sgemm, 1, a, b, c=out, overwrite_c=True)
        else:
            self.call = partial(np.matmul if layer == "numpy" else need("hotpaths.gemm", "gemm"), a, b, out)

    def time_gemm(self, size, layer):
        self.call()
