"""How much of its goal a dialogue has achieved. Only hindsight may look: a policy never sees this."""

import numpy as np

from auditor.core.kernels import Flags
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.layout import NOTHING, Task
from auditor.simulation.state import MATCHES, States


def goal_progress(task: Task, states: States) -> tuple[Flags, Flags]:
    """The constraints and requests that each goal has, and those achieved, as [dialogue, slot].

    A constraint is achieved when it is tracked correctly, a request when it has had a real answer, and nothing is
    while no row matches.
    """
    slots = np.arange(len(task.slots))
    tracked = states[:, layout.BLOCKS_START + layout.TRACKED * len(slots) + slots]
    constraints = task.goals[states[:, layout.GOAL]]
    requested = (task.goal_masks[states[:, layout.GOAL], 1:] >> slots & 1 == 1) & (slots != task.booking_slot)
    answered = requested & (tracked != NOTHING) & (tracked != slots * layout.WORDS + layout.NO_MATCH)
    understood = (constraints != NOTHING) & (tracked == constraints)
    return requested | (constraints != NOTHING), (answered | understood) & (states[:, MATCHES, None] > 0)
