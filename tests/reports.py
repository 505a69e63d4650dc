"""Small reports of the gate."""

from tachograph.gate.report import Finding, Report


def worse(name="suite.time_a"):
    return Finding(name, [], "worse", 1.1, 1.05, 1.15, 1e-3, 1.1e-3, "seconds", regression=True)


def same(name="suite.time_a"):
    return Finding(name, [], "same", 1.0, 0.99, 1.01, 1e-3, 1e-3, "seconds")


def report(*cases, **fields):
    return Report("a" * 40, "b" * 40, list(cases), **fields)
