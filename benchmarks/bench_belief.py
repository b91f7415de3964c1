"""The belief-state simulator and TAM. A turn is one system action, the reply as an N-best list, and the features.

With `CAMREST` set to an imported camrest domain, they run on that. Otherwise on the built-in table, without its goals.
"""

import os
import time

from measuring import Figure, command

import auditor
from auditor.domain.belief_config import BeliefState
from auditor.domain.domain import Domain
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import measure

DIALOGUES = 100_000


def figures(scratch, domain):
    if not (folder := os.environ.get("CAMREST")):
        stays, folder = auditor.load_domain("stays"), scratch / "stays"
        Domain(stays.config.model_copy(update={"simulation": BeliefState(), "goals": None}), stays.tables).save(folder)
    simulator, turns = make_simulator(auditor.load_domain(folder), noise=0.15), 0

    def observing(states, rows):
        nonlocal turns
        turns += len(simulator.observe(states, rows))
        return simulator.rule_actions(states, rows)

    measure(simulator, observing, 0, "benchmark", 1)
    start, turns, name = time.process_time(), 0, simulator.domain.name
    measure(simulator, observing, 0, "benchmark", DIALOGUES)
    speed = turns / (time.process_time() - start)
    yield Figure(f"Belief-state simulator with features, {name}", speed, "turns/CPU s", at_least=200_000)

    options = ["--domain", folder, "--noise", 0.15, "--overwrite"]
    cost = command("train", "--agent", "tam", *options, "--out", scratch / "run")
    yield Figure(f"`train --agent tam`, {name}, 4,000 dialogues and 21 evaluations", cost.seconds, "s", at_most=60)
