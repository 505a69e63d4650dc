"""Keep Ctrl-C, and the other signals that stop a job, from cutting a step in half."""

import signal
import threading
from collections.abc import Callable
from typing import Any

_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGALRM", "SIGUSR1", "SIGUSR2"
_SIGNALS = [signal.Signals[name] for name in _NAMES if hasattr(signal, name)]


class Deferral:
    """A context that runs Python's handlers for those signals only as it ends."""

    def __init__(self) -> None:
        self._handlers: dict[int, Callable[..., object]] = {}
        self._pending: dict[int, Any] = {}
        self._is_active = self._may_break = False

    def __enter__(self) -> "Deferral":
        if threading.current_thread() is threading.main_thread():  # no other runs handlers
            for number in _SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    self._handlers[number] = handler
                    signal.signal(number, self._receive)
        self._is_active = True
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for number, handler in self._handlers.items():
                if (newer := signal.signal(number, handler)) != self._receive:
                    signal.signal(number, newer)
        finally:
            self._is_active = False
        self._deliver()

    def breakable[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function that may hang, and that a repeated signal therefore stops at once."""
        try:
            self._may_break = True
            return function(*arguments)
        finally:
            self._may_break = False

    def _receive(self, number: int, frame: Any) -> None:
        is_repeated = number in self._pending
        self._pending[number] = frame
        if not self._is_active or (is_repeated and self._may_break):
            self._may_break = False
            self._deliver()

    def _deliver(self) -> None:
        if self._pending:
            number, frame = self._pending.popitem()
            try:
                self._handlers[number](number, frame)
            finally:
                self._deliver()
