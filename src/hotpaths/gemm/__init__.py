"""General matrix multiplication for numpy, torch and cupy arrays."""

from hotpaths.gemm.product import gemm

__all__ = ["gemm"]
