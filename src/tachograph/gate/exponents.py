"""Name a change in how a benchmark grows with size."""

from collections.abc import Sequence

import numpy as np

from tachograph.gate.report import Finding
from tachograph.model import Case
from tachograph.stats.families import families
lazy from tachograph.stats.laws import describe_change  # numba is slow to import


def name_exponents(judged: Sequence[tuple[Case, Finding]]) -> None:
    """Set `exponent` on the largest changed case of each series whose exponent has moved."""
    by_name: dict[str, list[tuple[Case, Finding]]] = {}
    for case, finding in judged:
        if case.benchmark.kind != "track" and finding.base and finding.head:
            by_name.setdefault(case.benchmark.name, []).append((case, finding))
    for own in by_name.values():
        named = [dict(zip(c.benchmark.fields["param_names"], c.params, strict=False)) for c, _ in own]
        for family in families(named):
            findings = [own[i][1] for i in family.members]
            if changed := [finding for finding in findings if finding.verdict in ("worse", "better")]:
                before, after = np.array([(finding.base, finding.head) for finding in findings]).T
                if "→" in (change := describe_change(np.array(family.sizes), before, after)):
                    changed[-1].exponent = change
