"""Keep the builds that were used last, since each one more slows every job that restores the cache."""

import os
import shutil
from pathlib import Path

KEPT = 3  # for each environment

count = 0
for folder in Path(os.environ["RUNNER_TEMP"], "tachograph/builds/tachograph").glob("*/builds"):
    stamps = sorted(folder.glob("*/tachograph.json"), key=lambda stamp: -stamp.stat().st_mtime_ns)
    count += len(stamps)
    for stamp in stamps[KEPT:]:
        stamp.unlink()
        shutil.rmtree(stamp.parent)
with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
    outputs.write(f"any={str(count > 0).lower()}\n")
