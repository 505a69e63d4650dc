"""asv suites for `hotpaths`. docs/benchmarks.md has the rules."""

import os
from pathlib import Path

# A commit then compiles only the workloads whose source it changes.
os.environ.setdefault("HOTPATHS_CACHE_DIR", str(Path(__file__).parent.parent / ".asv" / "kernels"))
