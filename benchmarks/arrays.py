"""The array operations of ND4J's benchmarks, on the libraries under hotpaths. They show what a new pin costs.

An operation in place leaves values that stay finite however often it is repeated.
"""

import functools
import math
import operator

from .common import BACKENDS, Brief, library, need, random_arrays

# Importing torch takes most of a case's time, so the default profile has it for medium vectors only.
QUICK_BACKENDS = ["numpy", "cupy"]

VECTOR = {
    "sum": lambda x, ones: x.sum(),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "add in place": operator.iadd,
    "subtract in place": operator.isub,
    "multiply in place": operator.imul,
    "cumulative sum": lambda x, ones: x.cumsum(0),
    "assign": lambda x, ones: operator.setitem(x, ..., ones),
}
MATRIX = {
    "add a row": lambda xp, a, other: a + other[0],
    "add a column": lambda xp, a, other: a + other[0, :, None],
    "sum axis 0": lambda xp, a, other: a.sum(0),
    "sum axis 1": lambda xp, a, other: a.sum(1),
    "exp": lambda xp, a, other: xp.exp(a),
    "add a scalar": lambda xp, a, other: a + 3,
    "multiply by a scalar": lambda xp, a, other: a * 3,
    "copy across orders": lambda xp, a, other: operator.setitem(other.T, ..., a),
}


class MediumVector(Brief):
    version = "1"
    param_names = ["operation", "backend"]
    params = [list(VECTOR), ["numpy", "torch", "cupy"]]
    length = 2**16

    def work_done(self, operation, backend):
        return {"elements": self.length}

    def setup(self, operation, backend):
        (self.x,) = random_arrays(backend, self.length)
        self.ones, self.operation = library(backend).ones_like(self.x), VECTOR[operation]

    def time_operation(self, operation, backend):
        self.operation(self.x, self.ones)


class SmallVector(MediumVector):
    params = [list(VECTOR), QUICK_BACKENDS]
    length = 2**8


class SmallVectorFull(SmallVector):
    profile = "full"
    params = [list(VECTOR), BACKENDS]


class LargeVectorFull(MediumVector):
    profile = "full"
    params = [list(VECTOR), BACKENDS]
    length = 2**28

    def peakmem_operation(self, operation, backend):
        self.operation(self.x, self.ones)


class Matrix(Brief):
    """Broadcasts, reductions and element-wise operations on 1024×1024."""

    version = "1"
    param_names = ["operation", "backend"]
    params = [list(MATRIX), QUICK_BACKENDS]

    def work_done(self, operation, backend):
        return {"elements": 1024**2}

    def setup(self, operation, backend):
        arrays = random_arrays(backend, (1024, 1024), (1024, 1024))
        self.operation = functools.partial(MATRIX[operation], library(backend), *arrays)

    def time_operation(self, operation, backend):
        self.operation()


class MatrixFull(Matrix):
    profile = "full"
    params = [list(MATRIX), BACKENDS]


class Flatten(Brief):
    """Copy 1024×1024, stored in one order, into a vector in the same order or the other."""

    version = "1"
    param_names = ["stored", "flattened", "backend"]
    params = [["C", "F"], ["C", "F"], QUICK_BACKENDS]

    def work_done(self, stored, flattened, backend):
        return {"elements": 1024**2}

    def setup(self, stored, flattened, backend):
        (a,) = random_arrays(backend, (1024, 1024), order=stored)
        self.source = a if flattened == "C" else a.T
        self.target = random_arrays(backend, 1024**2)[0].reshape(1024, 1024)

    def time_flatten(self, stored, flattened, backend):
        self.target[...] = self.source


class FlattenFull(Flatten):
    profile = "full"
    params = [["C", "F"], ["C", "F"], BACKENDS]


class Chain(Brief):
    """The product of six matrices, left to right."""

    version = "1"
    param_names = ["size", "backend"]
    params = [[8, 256], ["numpy", "torch", "cupy"]]

    def work_done(self, size, backend):
        return {"flops": 5 * 2 * size**3}

    def setup(self, size, backend):
        self.matrices = [a / math.sqrt(size) for a in random_arrays(backend, *[(size, size)] * 6)]
        self.gemm = need("hotpaths.gemm", "gemm")

    def time_chain(self, size, backend):
        functools.reduce(self.gemm, self.matrices)


class ChainFull(Chain):
    profile = "full"
    params = [[1024, 2048], BACKENDS]
