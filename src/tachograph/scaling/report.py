"""Fit every series among some timings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hotpaths.powerlaw import Fit
from tachograph.errors import TachographError
from tachograph.scaling.laws import fit_law
from tachograph.scaling.series import families
from tachograph.scaling.timings import Timing
from tachograph.text import print_table, quantity

_POOR_FIT = 0.2


def fit_all(
    timings: Sequence[Timing], size: str | None, log2: bool, predict: Sequence[float]
) -> list[dict[str, Any]]:
    """One row of the JSON output for each series."""
    by_name: dict[str, list[Timing]] = {}
    for timing in timings:
        if timing.seconds > 0:
            by_name.setdefault(timing.name, []).append(timing)
    rows = []
    for name, own in by_name.items():
        found = families([timing.params for timing in own], size)
        for family in found:
            if log2 and family.sizes[-1] > 100:
                raise TachographError(
                    f"{name} has {family.parameter} {family.sizes[-1]:g}, too large for --log2"
                )
            sizes = np.exp2(family.sizes) if log2 else np.array(family.sizes)
            seconds = np.array([own[i].seconds for i in family.members])
            law = fit_law(sizes, seconds)
            assert law is not None
            title = name if len(found) == 1 else f"{name}({family.label})"
            rows.append(
                {"name": title, "parameter": family.parameter, **_describe(law, sizes, seconds, predict)}
            )
    return rows


def _describe(law: Fit, sizes: Any, seconds: Any, predict: Sequence[float]) -> dict[str, Any]:
    low, high = law.b_interval
    note = "flat" if law.a == 0 else "" if law.determined else "b is not determined"
    if law.misfit > _POOR_FIT:
        exponential = sizes[-1] <= 64 and seconds[-1] > 1000 * seconds[0]
        note = "a poor fit" + "; if the size is a logarithm, use --log2" * bool(exponential)
    return {
        "a": law.a,
        "b": law.b,
        "c": law.c,
        "b_low": low,
        "b_high": high,
        "determined": bool(law.determined),
        "misfit": law.misfit,
        "note": note,
        "points": len(sizes),
        "smallest": sizes[0],
        "largest": sizes[-1],
        "predictions": [
            {"size": n, "seconds": law.predict(n), "extrapolated": not sizes[0] <= n <= sizes[-1]}
            for n in predict
        ],
    }


def show(rows: Sequence[dict[str, Any]], predict: Sequence[float]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        terms = [f"{row['a']:.3g} s × n^{row['b']:z.2f}"] * (row["a"] != 0) + [
            quantity(row["c"], "seconds")
        ] * (row["c"] != 0)
        return [
            row["name"],
            " + ".join(terms),
            f"{row['b_low']:z.2f} to {row['b_high']:z.2f}"
            if abs(row["b_high"] - row["b_low"]) < 100
            else "unknown",
            f"{row['misfit']:.1%}",
            f"{row['smallest']:,.10g} to {row['largest']:,.10g}",
            *(
                quantity(p["seconds"], "seconds") + " (extrapolated)" * p["extrapolated"]
                for p in row["predictions"]
            ),
            row["note"],
        ]

    columns = ["Series", "Law", "b, 95%", "Misfit", "Sizes", *(f"At {n:g}" for n in predict), "Note"]
    print_table(columns, list(map(cells, rows)), right=["Misfit"])
