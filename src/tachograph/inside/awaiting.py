"""Run `async def` benchmarks and their set-up, all on one event loop."""

from __future__ import annotations

import functools
import inspect
import types
from typing import Any


@functools.lru_cache(maxsize=None)
def loop() -> Any:
    import asyncio

    made = asyncio.new_event_loop()
    asyncio.set_event_loop(made)
    return made


def awaited(function: Any) -> Any:
    """`function`, made to finish a coroutine that it returns. A method stays a method."""
    if inspect.ismethod(function):
        return types.MethodType(awaited(function.__func__), function.__self__)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        result = function(*arguments)
        return loop().run_until_complete(result) if inspect.iscoroutine(result) else result

    return call
