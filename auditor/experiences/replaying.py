"""The features that a policy would have seen at each system turn of one logged dialogue."""

import json

import numpy as np

from auditor.audit.planning import Plan
from auditor.core.errors import blaming, require
from auditor.core.kernels import Floats, Int64s
from auditor.domain.belief_config import BeliefState
from auditor.domain.domain import Domain
from auditor.experiences.source import LogSource
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import play
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import TURN, States, draw_uniform

_COMPARED = ["turn", "act", "inform", "request"]


def features_by_turn(plan: Plan) -> tuple[Simulator, dict[int, Floats]]:
    """`plan` is that of a single dialogue."""
    if plan.domain and isinstance(plan.domain.config.simulation, BeliefState):
        return _played_again(plan, plan.domain)
    source = LogSource([plan], skip_unmapped=True)
    ((_, steps),) = source.steps(seed=0)
    return source.simulator, dict(zip(steps.origins.turn.tolist(), steps.experiences.features, strict=True))


def _played_again(plan: Plan, domain: Domain) -> tuple[Simulator, dict[int, Floats]]:
    """A log holds only the top hypotheses, so beliefs come from playing its actions again, with the same seed."""
    head, logged = plan.read_dialogues().row(0, named=True), plan.read_turns()
    cause = "a belief state can be rebuilt only for a dialogue that `auditor simulate` wrote in this domain"
    features: dict[int, Floats] = {}
    with blaming(head["dialogue_id"], LookupError, TypeError, ValueError, expected=f"simulated: {cause}"):
        made = json.loads(head["attributes"])
        simulator = make_simulator(domain, made["noise"])
        actions = []
        for act, informs, requests in logged.filter(speaker="system").select("act", "inform", "request").rows():
            name = act if act in simulator.actions else f"{act}({requests[0] if requests else informs[0]['slot']})"
            actions.append(simulator.actions.index(name))

        def act_as_logged(states: States, rows: Int64s) -> Int64s:
            if made["epsilon"]:
                draw_uniform(states, rows, np.empty(1))  # As exploring did.
            turn = int(states[0, TURN])
            features[2 * turn + 1] = simulator.observe(states, rows)[0]
            return np.array([actions[turn]])

        recorder = simulator.recorder()
        play(simulator, act_as_logged, simulator.start(made["seed"], "simulation", head["position"] - 1, 1), recorder)
    require(
        recorder.turns().select(_COMPARED).rows() == logged.select(_COMPARED).rows(), f"{head['dialogue_id']}: {cause}"
    )
    return simulator, features
