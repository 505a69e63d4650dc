"""Fit y = a * x**b + c."""

from hotpaths.powerlaw.fitting import Fit, fit

__all__ = ["Fit", "fit"]
