"""One of the ranks that `local` starts. Its argument is the plan; it writes tagged lines of JSON."""

import json
import os
import sys
import threading
from typing import Any

from hotpaths.comms import cluster, world
from hotpaths.comms.local import TAG
from hotpaths.comms.plan import Plan


def _emit(key: str, value: Any) -> None:
    os.write(1, f"{TAG}{json.dumps([key, value])}\n".encode())


def _end_with_parent() -> None:
    """Rank 0's input is a pipe from the parent, which closes however that ends. mpiexec ends the others."""
    os.read(0, 1)
    os._exit(2)


def main() -> int:
    plan = Plan(**json.loads(sys.argv[1]))
    launch = world.launched(os.environ) or world.Launch(0, plan.local_ranks)
    if launch.rank == 0:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        rank = cluster.take_part(launch, lambda _: plan, _emit, lambda reason: _emit("error", reason))
    except RuntimeError as error:
        _emit("error", str(error))
        return 2
    if rank == 0:
        _emit("done", None)
    return 0


if __name__ == "__main__":
    sys.exit(main())
