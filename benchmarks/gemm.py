"""Matrix products."""

import numpy as np

from .common import BACKENDS, Brief, Suite, need, random_arrays


class Square(Suite):
    version = "1"
    param_names = ["size", "backend"]
    params = [[4, 64, 256, 1024], BACKENDS]

    def work_done(self, size, backend):
        return {"flops": 2 * size**3}

    def setup(self, size, backend):
        self.a, self.b = random_arrays(backend, (size, size), (size, size))
        self.gemm = need("hotpaths.gemm", "gemm")

    def time_gemm(self, size, backend):
        self.gemm(self.a, self.b)


class SquareFull(Square):
    profile = "full"
    params = [[2048, 4096, 8192], BACKENDS]


class Layout(Brief):
    """Each operand is used as it is stored (N), in C or Fortran order, or transposed (T)."""

    version = "1"
    param_names = ["size", "dtype", "order", "transposed", "backend"]
    params = [[256], ["float32", "float64"], ["C", "F"], ["NN", "NT", "TN", "TT"], ["numpy"]]

    def work_done(self, size, dtype, order, transposed, backend):
        return {"flops": 2 * size**3}

    def setup(self, size, dtype, order, transposed, backend):
        a, b, self.out = random_arrays(backend, *[(size, size)] * 3, dtype=dtype, order=order)
        self.a, self.b = (x.T if flag == "T" else x for x, flag in zip((a, b), transposed, strict=True))
        self.gemm = need("hotpaths.gemm", "gemm")

    def time_gemm(self, size, dtype, order, transposed, backend):
        self.gemm(self.a, self.b, self.out)


class LayoutFull(Layout):
    profile = "full"
    params = [[2, 16, 128, 1024], *Layout.params[1:4], BACKENDS]


class Stack(Suite):
    version = "1"
    param_names = ["side", "backend"]
    params = [[2, 4, 8, 16], ["numpy"]]
    count = 10_000

    def work_done(self, side, backend):
        return {"flops": 2 * self.count * side**3}

    def setup(self, side, backend):
        self.a, self.b = random_arrays(backend, (self.count, side, side), (self.count, side, side))
        self.gemm = need("hotpaths.gemm", "gemm")
        self.gemm(self.a, self.b)  # a layout is compiled at its second call, which the probe leaves out

    def time_gemm(self, side, backend):
        self.gemm(self.a, self.b)


class StackFull(Stack):
    profile = "full"
    params = [[2, 4, 8, 16], BACKENDS]
    count = 300_000


class Accumulate:
    """`out = 2 a b + out`, which needs no more memory than BLAS's own buffers."""

    version = "1"
    param_names = ["backend"]
    params = [BACKENDS]
    size = 2048

    def work_done(self, backend):
        return {"flops": 2 * self.size**3}

    def setup(self, backend):
        self.a, self.b, self.out = random_arrays(backend, *[(self.size, self.size)] * 3)
        self.gemm = need("hotpaths.gemm", "gemm")
        self.gemm(*random_arrays(backend, *[(64, 64)] * 3), alpha=2, beta=1)

    def peakmem_gemm(self, backend):
        self.gemm(self.a, self.b, self.out, alpha=2, beta=1)


class Accuracy:
    """The largest relative error of a float32 product, against float64."""

    version = "1"
    unit = "float32 epsilons"
    gate_threshold = 200  # summing in another order moves it by tens of percent; lower precision, by far more
    param_names = ["shape"]
    params = [[(3000, 8, 8), (256, 256)]]

    def setup(self, shape):
        self.a, self.b = random_arrays("numpy", shape, shape)
        self.gemm = need("hotpaths.gemm", "gemm")

    def track_error(self, shape):
        exact = self.a.astype(np.float64) @ self.b.astype(np.float64)
        return float(np.abs(self.gemm(self.a, self.b) / exact - 1).max() / np.finfo(np.float32).eps)
