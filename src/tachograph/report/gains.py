"""The lines that explain a change, in words."""

from collections.abc import Sequence

from tachograph.model import Gain
from tachograph.text import one_line, quantity

_LEAST_REST = 0.1  # of the change


def gain_lines(gains: Sequence[Gain], unit: str, change: float) -> list[str]:
    """With what they leave over, they add up to the change."""
    lines = [_line(gain, unit) for gain in gains]
    rest = change - sum(gain.amount for gain in gains)
    if gains and abs(rest) > _LEAST_REST * abs(change):
        lines.append(f"{signed(rest, unit)} elsewhere")
    return lines


def signed(amount: float, unit: str) -> str:
    return ("+" if amount >= 0 else "-") + quantity(float(f"{abs(amount):.3g}"), unit)


def _line(gain: Gain, unit: str) -> str:
    about = [
        "changed" if gain.changed else "not changed",
        *(f"calls of {name} {old} → {new}" for name, (old, new) in gain.calls.items()),
        *[f"mostly in {gain.within}"] * bool(gain.within),
    ]
    place = f"{gain.file}:{gain.line}" + f" in {gain.function}" * bool(gain.function)
    text = f"{signed(gain.amount, unit)} at {place} ({'; '.join(about)})"
    return one_line(text + f": {gain.source}" * bool(gain.source))
