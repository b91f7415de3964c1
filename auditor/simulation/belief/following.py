"""The features of a logged belief-state dialogue. Logs keep no N-best lists, so it is played again from its seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from auditor.core.errors import require
from auditor.core.kernels import Floats
from auditor.domain.belief_config import BeliefState
from auditor.domain.domain import Domain
from auditor.logs.stored_tables import attributes_of
from auditor.simulation.belief.layout import SLOT_ACTIONS
from auditor.simulation.belief.simulator import BeliefSimulator
from auditor.simulation.one_dialogue import ONLY_ROW
from auditor.simulation.simulator import View
from auditor.simulation.state import ONGOING, OUTCOME, draw_uniform

_COMPARED = ("turn", "act", "inform", "request", "state", "reward")


def replayed_features(
    domain: Domain, dialogue: Mapping[str, Any], turns: pl.DataFrame, view: View
) -> dict[int, Floats]:
    """By the `turn` of each system action, the features from which it was chosen.

    `dialogue` and `turns` are its rows of the stored tables, as `simulate` wrote them. One that does not come out the
    same again is refused.
    """
    about, config = attributes_of(dialogue), domain.config.simulation
    refusal = f"{dialogue['dialogue_id']}: not a dialogue that the belief-state simulator played in {domain.name}"
    require(dialogue["source"] == "simulated" and {"seed", "noise", "epsilon"} <= about.keys(), refusal)
    are_counts = all(type(number) is int and 0 <= number < 2**62 for number in (about["seed"], dialogue["position"]))
    require(are_counts and isinstance(about["noise"], int | float) and 0 <= about["noise"] <= 1, refusal)
    require(isinstance(config, BeliefState), refusal)
    assert isinstance(config, BeliefState)
    simulator = BeliefSimulator(domain, config, about["noise"]).viewed(view)
    states, recorder = simulator.start(about["seed"], "simulation", dialogue["position"] - 1, 1), simulator.recorder()
    recorder.note(states, ONLY_ROW, None)
    features = {}
    for turn in turns.filter(speaker="system").iter_rows(named=True):
        slots = [*(turn["request"] or ()), *(pair["slot"] for pair in turn["inform"] or ())]
        action = f"{turn['act']}({slots[0]})" if turn["act"] in SLOT_ACTIONS and slots else turn["act"]
        require(action in simulator.actions and states[0, OUTCOME] == ONGOING, refusal)
        features[turn["turn"]] = simulator.observe(states, ONLY_ROW)[0]
        if about["epsilon"] > 0:
            # Exploring drew from the dialogue's own stream.
            draw_uniform(states, ONLY_ROW, np.empty(1))
        recorder.note(states, ONLY_ROW, simulator.step(states, ONLY_ROW, np.array([simulator.actions.index(action)])))
    require(features and recorder.turns().select(_COMPARED).rows() == turns.select(_COMPARED).rows(), refusal)
    return features
