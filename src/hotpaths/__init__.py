"""Fast numerical workloads: `classifier`, `gemm`, `powerlaw` and `training`.

Import the subpackage you need. This module imports none of them.
"""
