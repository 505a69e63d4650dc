"""Which cases of a commit are unaffected by its differences from another."""

from collections.abc import Sequence

from tachograph.engine.engine import Engine
from tachograph.engine.rounds import Side
from tachograph.footprints.decision import Decider
from tachograph.footprints.footprint import Footprint
from tachograph.model import Case, CaseId


def unaffected_cases(engine: Engine, own: Side, other: Side, cases: Sequence[Case]) -> set[CaseId]:
    """Their footprints are kept for both commits."""
    theirs = engine.kept_footprints.read(other)
    ours = engine.trace(own, [case for case in cases if case.id not in theirs])
    own_tree, other_tree = own.tree(), other.tree()
    alike: dict[CaseId, Footprint] = {}
    for footprints, decider in (
        (ours, Decider(own_tree, other_tree)),
        (theirs, Decider(other_tree, own_tree)),
    ):
        known = {case.id: footprints[case.id] for case in cases if case.id in footprints}
        alike |= {key: found for key, found in known.items() if not decider.why_affected(found)}
    for side in (own, other):
        engine.kept_footprints.add(side, alike)
    return set(alike)
