"""A simulator's batch methods, for a batch that holds one dialogue."""

import numpy as np

from auditor.core.kernels import Floats
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import State, States

ONLY_ROW = np.zeros(1, np.int64)


def state_after(simulator: Simulator, states: States, action: int) -> State:
    """`states` stays as it is."""
    copy = states.copy()
    simulator.step(copy, ONLY_ROW, np.array([action]))
    return np.asarray(copy[0])


def features_named(simulator: Simulator, states: States, names: list[str]) -> Floats:
    """What a policy sees that was trained before the simulator was given more slots. A name can occur twice."""
    remaining = iter(enumerate(simulator.features))
    places = [next(place for place, own in remaining if own == name) for name in names]
    return simulator.observe(states, ONLY_ROW).take(places, axis=1)
