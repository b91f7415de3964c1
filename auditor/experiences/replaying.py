"""The features that a policy would have seen at each system turn of one logged dialogue."""

from auditor.audit.planning import Plan
from auditor.core.kernels import Floats
from auditor.domain.belief_config import BeliefState
from auditor.experiences.source import LogSource
from auditor.simulation.belief.replaying import replayed_features
from auditor.simulation.simulator import View


def features_by_turn(plan: Plan, view: View) -> dict[int, Floats]:
    """`plan` is that of a single dialogue."""
    if plan.domain and isinstance(plan.domain.config.simulation, BeliefState):
        return replayed_features(plan.domain, plan.read_dialogues().row(0, named=True), plan.read_turns(), view)
    ((_, steps),) = LogSource([plan], skip_unmapped=True, view=view).steps(seed=0)
    return dict(zip(steps.origins.turn.tolist(), steps.experiences.features, strict=True))
