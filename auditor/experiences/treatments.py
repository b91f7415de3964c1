"""Treatments decide what is replayed of each finished dialogue."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from auditor.core.settings import Settings
from auditor.experiences.loops import clip_loops
from auditor.experiences.transitions import Dialogue, Experiences
from auditor.simulation.simulator import Simulator

Treatment = Callable[[Dialogue], Experiences]


class TreatmentSettings(Settings):
    loop_similarity: float = Field(0.99, gt=0, le=1, description="The cosine at which two states are the same.")
    keep_loops: bool = Field(True, description="False: replay only the clipped dialogue.")


def loop_clipping(simulator: Simulator, settings: TreatmentSettings) -> Treatment:
    timeless = np.array([name.partition(":")[0] not in ("turn", "turn_is") for name in simulator.features])
    return lambda dialogue: clip_loops(dialogue, timeless, settings.loop_similarity, settings.keep_loops)


TREATMENTS: dict[str, Callable[[Simulator, TreatmentSettings], Treatment]] = {"loop_clipping": loop_clipping}
