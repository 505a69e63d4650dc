"""Numbers with their units, for people."""

_SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "bytes": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
}


def quantity(value: float, unit: str) -> str:
    """Such as "1.234 ms". asv's placeholder unit, "unit", is left out."""
    scales = _SCALES.get(unit, ((1, "" if unit == "unit" else unit),))
    scale, symbol = next((pair for pair in scales if abs(value) >= pair[0]), scales[-1])
    return f"{value / scale:.4g} {symbol}".strip()
