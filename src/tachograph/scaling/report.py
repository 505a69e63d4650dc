"""Fit every series among some timings, and show the laws."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from tachograph.errors import TachographError
from tachograph.files import replacing_file
from tachograph.scaling.timings import Timing
from tachograph.stats.families import families
from tachograph.stats.laws import POOR_FIT, Laws, fit_laws
from tachograph.text import one_line, print_table, quantity

_MOST_ROWS_TO_WRAP = 200  # rich lays out about a thousand rows a second


class _Series(NamedTuple):
    name: str
    parameter: str
    sizes: tuple[float, ...]
    seconds: list[float]


def fit_all(
    timings: Sequence[Timing], size: str | None, log2: bool, predict: Sequence[float]
) -> list[dict[str, Any]]:
    """One row of the JSON output for each series. Series over the same sizes are fitted in one call."""
    every = list(_series(timings, size, log2))
    by_sizes: dict[tuple[float, ...], list[int]] = {}
    for i, series in enumerate(every):
        by_sizes.setdefault(series.sizes, []).append(i)
    rows = {}
    for sizes, members in by_sizes.items():
        laws = fit_laws(sizes, [every[i].seconds for i in members])
        for i, figures in zip(members, zip(*(column.tolist() for column in laws), strict=True), strict=True):
            rows[i] = _describe(every[i], Laws(*figures), predict)
    return [rows[i] for i in range(len(every))]


def _series(timings: Sequence[Timing], size: str | None, log2: bool) -> Iterator[_Series]:
    by_name: dict[str, list[Timing]] = {}
    for timing in timings:
        if timing.seconds > 0:
            by_name.setdefault(timing.name, []).append(timing)
    cases, found, has_spare, left_out = None, [], False, []
    for name, own in by_name.items():
        if cases != (cases := [timing.params for timing in own]):  # neighbours mostly have the same
            found = families(cases, size)
            has_spare = len({i for family in found for i in family.members}) < len(own) and any(cases)
        left_out += [name] * has_spare
        for family in found:
            if log2 and family.sizes[-1] > 100:
                raise TachographError(
                    f"{name} has {family.parameter} {family.sizes[-1]:g}, too large for --log2"
                )
            yield _Series(
                name if len(found) == 1 else f"{name}({family.label})",
                family.parameter,
                tuple(2**n for n in family.sizes) if log2 else tuple(family.sizes),
                [own[i].seconds for i in family.members],
            )
    if left_out:
        print(
            one_line(f"Left out times in no series of three sizes, of: {', '.join(left_out)}"),
            file=sys.stderr,
        )


def _describe(series: _Series, law: Any, predict: Sequence[float]) -> dict[str, Any]:
    sizes, is_log = series.sizes, not math.isnan(law.log_a)
    if math.isnan(law.b):
        raise TachographError(f"the times of {series.name} span too wide a range to fit")
    note = "flat" if law.a == 0 else "" if law.determined else "b is not determined"
    if law.misfit > POOR_FIT:
        exponential = sizes[-1] <= 64 and series.seconds[-1] > 1000 * series.seconds[0]
        note = "a poor fit" + "; if the size is a logarithm, use --log2" * bool(exponential)

    def seconds_at(n: float) -> float:
        try:
            return law.log_a * n * math.log2(max(n, 1)) + law.log_c if is_log else law.a * n**law.b + law.c
        except OverflowError:
            return math.inf

    return {
        "name": series.name,
        "parameter": series.parameter,
        "a": law.a,
        "b": law.b,
        "c": law.c,
        "b_low": law.b_low,
        "b_high": law.b_high,
        "determined": law.determined,
        "misfit": law.misfit,
        "n_log_n": {"a": law.log_a, "c": law.log_c, "misfit": law.log_misfit} if is_log else None,
        "note": f"n log n fits better than n^{law.b:.2f}" if is_log else note,
        "points": len(sizes),
        "smallest": sizes[0],
        "largest": sizes[-1],
        "predictions": [
            {"size": n, "seconds": seconds_at(n), "extrapolated": not sizes[0] <= n <= sizes[-1]}
            for n in predict
        ],
    }


def write(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """The standard library takes a second to indent 20,000 series."""
    with replacing_file(path) as staged:
        staged.write_bytes(to_json({"version": 1, "series": rows}, indent=1, inf_nan_mode="null") + b"\n")


def show(rows: Sequence[dict[str, Any]], predict: Sequence[float]) -> None:
    columns = ["Series", "Law", "b, 95%", "Misfit", "Sizes", *(f"At {n:g}" for n in predict), "Note"]
    table = list(map(_cells, rows))
    if len(table) <= _MOST_ROWS_TO_WRAP:
        print_table(columns, table, right=["Misfit"])
    else:
        line = "  ".join(f"{{:{max(map(len, cells))}}}" for cells in zip(columns, *table, strict=True))
        print("\n".join(line.format(*cells).rstrip() for cells in (columns, *table)))


def _cells(row: dict[str, Any]) -> list[str]:
    law = row["n_log_n"] or row
    growth = f"{law['a']:.3g} s × " + ("n log₂ n" if row["n_log_n"] else f"n^{row['b']:z.2f}")
    is_bounded = abs(row["b_high"] - row["b_low"]) < 100
    return [
        row["name"] if row["name"].isprintable() else one_line(row["name"]),
        " + ".join([growth] * (law["a"] != 0) + [quantity(law["c"], "seconds")] * (law["c"] != 0)),
        f"{row['b_low']:z.2f} to {row['b_high']:z.2f}" if is_bounded else "unknown",
        f"{law['misfit']:.1%}",
        f"{row['smallest']:,.10g} to {row['largest']:,.10g}",
        *(
            quantity(p["seconds"], "seconds") + " (extrapolated)" * p["extrapolated"]
            for p in row["predictions"]
        ),
        row["note"],
    ]
