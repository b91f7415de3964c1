"""The features that a policy would have seen at each system turn of one logged dialogue."""

from auditor.core.kernels import Floats
from auditor.domain.belief_config import BeliefState
from auditor.experiences.source import LogSource
from auditor.logs.notes import ReadingNotes
from auditor.logs.portions import Portion
from auditor.logs.read_options import ReadOptions
from auditor.simulation.belief.following import replayed_features
from auditor.simulation.simulator import View


def features_by_turn(
    portion: Portion, notes: ReadingNotes, reading: ReadOptions | None, view: View
) -> dict[int, Floats]:
    """`portion` is that of a single dialogue."""
    if portion.domain and isinstance(portion.domain.config.simulation, BeliefState):
        return replayed_features(
            portion.domain, portion.read_dialogues().row(0, named=True), portion.read_turns(), view
        )
    ((_, steps),) = LogSource([portion], notes, reading, view=view).steps(seed=0)
    return dict(zip(steps.origins.turn.tolist(), steps.experiences.features, strict=True))
