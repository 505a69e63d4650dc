"""Print a field of the workflow's event, such as pull_request.base.sha, or nothing if it has none."""

import json
import os
import sys
from pathlib import Path

value = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
for key in sys.argv[1].split("."):
    value = (value or {}).get(key)
sys.stdout.buffer.write(str(value or "").encode(errors="replace"))
