"""Find the comparisons that disagree with the shorter ones beneath them."""

from collections.abc import Sequence

import numpy as np

from tachograph.stats.levels import Floats, Link

_ERRORS = 4


def disagreeing(
    count: int, exact: Sequence[Link], measured: Sequence[Link], tolerances: Floats
) -> list[Link]:
    """Join the nodes by the exact links, then the shortest. Each link that closes a loop tests it."""
    levels, parts = np.zeros(count), np.arange(count)
    variances = np.zeros(count)  # of the links that joined, each at its base
    found = []
    for link in (*exact, *sorted(measured, key=lambda link: link.head - link.base)):
        base, head, (centre, error, _), _ = link
        misfit = centre - (levels[head] - levels[base])
        if parts[base] != parts[head]:
            moved = parts == parts[head]
            levels[moved] += misfit
            parts[moved] = parts[base]
            variances[base] += error**2
        elif abs(misfit) > max(tolerances[base], _ERRORS * (error**2 + variances[base:head].sum()) ** 0.5):
            found.append(link)
    return found
