"""The multi-domain simulator, on MultiWOZ. `AUDITOR_MULTIWOZ` names the folder of its published files."""

import os
import sys
import time

from measuring import Figure, command

import auditor
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, measure

DIALOGUES = 100_000


def figures(scratch, domain):
    if "AUDITOR_MULTIWOZ" not in os.environ:
        print("multi_domain: skipped, since AUDITOR_MULTIWOZ is not set", file=sys.stderr)
        return
    folder = scratch / "multiwoz"
    simulator = make_simulator(auditor.import_domain("multiwoz", os.environ["AUDITOR_MULTIWOZ"], folder))
    policy = exploring(simulator, simulator.rule_actions, 0.3)

    def observing(states, rows):
        simulator.observe(states, rows)
        return policy(states, rows)

    measure(simulator, observing, 0, "benchmark", 1)
    start = time.process_time()
    exchanges = measure(simulator, observing, 0, "benchmark", DIALOGUES).turns / 2 * DIALOGUES
    speed = exchanges / (time.process_time() - start)
    yield Figure("Multi-domain simulator with features", speed, "exchanges/CPU s", at_least=200_000)

    options = ["--domain", folder, "--epsilon", 0.3, "--dialogues", DIALOGUES]
    cost = command("simulate", *options, "--out", scratch / "logs", "--overwrite")
    yield Figure("Multi-domain `simulate` to Parquet", 2 * exchanges / cost.seconds, "turns/s", at_least=100_000)
