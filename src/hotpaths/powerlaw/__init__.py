"""Fit y = a * x**b + c."""

from hotpaths.powerlaw.fitting import fit
from hotpaths.powerlaw.result import Fit

__all__ = ["Fit", "fit"]
