"""Which cases a change can affect, and which changed functions no case covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tachograph.engine.engine import Engine
from tachograph.footprints.decision import Decider
from tachograph.gate.suites import Pair
from tachograph.model import Case, CaseId


@dataclass(frozen=True)
class Selection:
    """A case that is in neither could not be traced, and is measured in full."""

    unaffected: frozenset[CaseId] = frozenset()
    reasons: dict[CaseId, str] = field(default_factory=dict)  # of the affected
    uncovered: list[str] = field(default_factory=list)


def select_affected(engine: Engine, pair: Pair, cases: Sequence[Case]) -> Selection:
    base, head = pair
    decider = Decider(base.tree(), head.tree())
    footprints = engine.trace(base, cases)
    reasons = {key: reason for key, found in footprints.items() if (reason := decider.why_affected(found))}
    unaffected = frozenset(footprints.keys() - reasons.keys())
    engine.kept_footprints.add(head, {key: footprints[key] for key in unaffected})
    uncovered = decider.uncovered(footprints.values())
    # Only a case that is affected can run other functions at head.
    if uncovered and (others := [case for case in cases if case.id not in unaffected]):
        uncovered = decider.uncovered([*footprints.values(), *engine.trace(head, others).values()])
    return Selection(unaffected, reasons, [f"{name} ({file})" for file, name in uncovered])
