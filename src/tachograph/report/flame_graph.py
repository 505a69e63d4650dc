"""Differential flame graphs, in one page that needs no network."""

import html
from collections.abc import Sequence
from typing import NamedTuple

from plotly import graph_objects, offline

from tachograph.model import Box
from tachograph.report.gains import signed
from tachograph.text import one_line, quantity

_ROW, _MARGINS = 28, 40  # pixels
_COLOURS = [(0, "#4393c3"), (0.5, "#eeeeee"), (1, "#e5533d")]
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Flame graphs</title>
<style>body {{ font: 15px system-ui, sans-serif; margin: 1.5em; overflow-wrap: anywhere }}</style>
<script>{script}</script>
<h1>Flame graphs</h1>
<p>A box is as wide as its share at head. Red ones grew and blue ones shrank. Click one to zoom.</p>
{sections}
</html>
"""


class Flame(NamedTuple):
    title: str
    unit: str
    boxes: Sequence[Box]


def render(flames: Sequence[Flame]) -> str:
    sections = [_section(flame) for flame in flames if flame.boxes]
    script = offline.get_plotlyjs() if sections else ""
    return _PAGE.format(script=script, sections="\n".join(sections) or "<p>No case was profiled.</p>")


def _section(flame: Flame) -> str:
    boxes, unit = flame.boxes, flame.unit
    depths: list[int] = []
    own_widths = [box.head for box in boxes]
    for box in boxes:
        depths.append(1 if box.parent is None else depths[box.parent] + 1)
        if box.parent is not None:
            own_widths[box.parent] -= box.head
    growths = [box.head - box.base for box in boxes]
    reach = max(map(abs, growths)) or 1
    chart = graph_objects.Icicle(
        ids=[str(i) for i in range(len(boxes))],
        parents=["" if box.parent is None else str(box.parent) for box in boxes],
        labels=[_text(f"{box.name} {signed(box.head - box.base, unit)}") for box in boxes],
        values=[max(0, width) for width in own_widths],
        hovertext=[f"{quantity(box.base, unit)} → {quantity(box.head, unit)}" for box in boxes],
        hoverinfo="label+text",
        marker={"colors": growths, "colorscale": _COLOURS, "cmin": -reach, "cmax": reach},
        leaf={"opacity": 1},
        pathbar={"visible": False},
        textposition="middle left",
        tiling={"orientation": "v", "flip": "y"},
    )
    layout = {
        "height": _ROW * max(depths) + _MARGINS,
        "margin": dict.fromkeys("lrtb", 4),
        "template": "none",
    }
    figure = graph_objects.Figure(chart, layout)
    drawn = figure.to_html(include_plotlyjs=False, full_html=False, config={"displayModeBar": False})
    return f"<h2>{html.escape(one_line(flame.title))}</h2>\n{drawn}"


def _text(text: str) -> str:
    """plotly reads some HTML in a label."""
    return html.escape(one_line(text), quote=False)
