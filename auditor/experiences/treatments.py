"""Treatments decide what is replayed of each finished dialogue."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from auditor.core.errors import InputError
from auditor.core.kernels import Flags
from auditor.core.settings import Settings
from auditor.experiences.hindsight import Hindsight
from auditor.experiences.loops import clip_loops
from auditor.experiences.transitions import Dialogue, Experiences
from auditor.simulation.simulator import HasSubgoals, Simulator

Treatment = Callable[[Dialogue], Experiences]


class TreatmentSettings(Settings):
    subgoal_reward: float = Field(7.0, ge=0, description="For each item that a trimmed dialogue achieves; 0: none.")
    stitch_divergence: float = Field(0.2, ge=0, description="States are joined below this KL divergence; 0: never.")
    loop_similarity: float = Field(0.99, gt=0, le=1, description="The cosine at which two states are the same.")
    keep_loops: bool = Field(False, description="Also replay the turns of a loop, as leading nowhere.")


def _timeless(simulator: Simulator) -> Flags:
    """The features that say where a dialogue is, and not how long it took to get there."""
    return np.array([name.partition(":")[0] not in ("turn", "turn_is") for name in simulator.features])


def hindsight(simulator: Simulator, settings: TreatmentSettings) -> Treatment:
    if not isinstance(simulator, HasSubgoals):
        raise InputError(f"{simulator.domain.name}: hindsight needs subgoals, which only slot-filling domains have")
    return Hindsight(simulator, _timeless(simulator), settings.subgoal_reward, settings.stitch_divergence)


def loop_clipping(simulator: Simulator, settings: TreatmentSettings) -> Treatment:
    timeless = _timeless(simulator)
    return lambda dialogue: clip_loops(dialogue, timeless, settings.loop_similarity, settings.keep_loops)


TREATMENTS: dict[str, Callable[[Simulator, TreatmentSettings], Treatment]] = {
    "hindsight": hindsight,
    "loop_clipping": loop_clipping,
}
