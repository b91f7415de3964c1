"""The ways to choose another action after a rollback."""

from collections.abc import Callable

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.experiences.transitions import Rescue
from auditor.simulation.simulator import Simulator

Chooser = Callable[[Floats, Flags], Int64s]
"""The agent's own choice for each row of features, outside the banned actions."""


def information_gain(simulator: Simulator, choose: Chooser | None = None) -> Rescue:
    """DDR-IG (section 3.2.1): ask what narrows the search most."""
    return lambda setback: simulator.gain_actions(setback.states, setback.rows, setback.banned)


def self_resimulation(simulator: Simulator, choose: Chooser) -> Rescue:
    """DDR-SE (section 3.2.2): let the agent choose again, without the action that failed."""
    return lambda setback: choose(setback.features, setback.banned)


RESCUES: dict[str, Callable[[Simulator, Chooser], Rescue]] = {
    "information_gain": information_gain,
    "self_resimulation": self_resimulation,
}
