"""Learning-rate schedules: functions from the number of steps done to a factor on `lr`."""

import math
from collections.abc import Callable
from dataclasses import dataclass

Schedule = Callable[[int], float]


@dataclass(frozen=True)
class WarmupCosine:
    """Rises in a line for `warmup` steps, then falls along half a cosine to 0 after `steps` in all.

    Without `steps`, it stays at 1 after the warm-up.
    """

    steps: int | None = None
    warmup: int = 0

    def __post_init__(self) -> None:
        if self.warmup < 0:
            raise ValueError(f"warmup must not be negative; got {self.warmup}")
        if self.steps is not None and self.steps <= self.warmup:
            raise ValueError(
                f"a schedule of {self.steps} steps must be longer than its warmup of {self.warmup}"
            )

    def __call__(self, done: int) -> float:
        if done < self.warmup:
            return (done + 1) / self.warmup
        if self.steps is None:
            return 1.0
        return (1 + math.cos(math.pi * min((done - self.warmup) / (self.steps - self.warmup), 1))) / 2
