"""Notice a job that has stopped moving."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def watching(timeout: float, stalled: Callable[[str], object]) -> Iterator[Callable[[], None]]:
    """Yield a function that reports progress. After `timeout` seconds of none, a thread calls `stalled`."""
    signs: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def watch() -> None:
        try:
            while signs.get(timeout=timeout):
                pass
        except queue.Empty:
            stalled(f"no progress in {timeout:g} s: a rank has died or is stuck, or --timeout is too short")

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: signs.put(True)
    finally:
        signs.put(False)
