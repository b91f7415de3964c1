"""The slot-filling simulator. A turn here is a whole exchange: one system action, the reply and the features."""

import time

from measuring import Figure, command

import auditor
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, measure

DIALOGUES = 200_000


def figures(scratch, domain):
    simulator = make_simulator(auditor.load_domain(domain), noise=0.1)
    policy = exploring(simulator, simulator.rule_actions, 0.3)

    def observing(states, rows):
        simulator.observe(states, rows)
        return policy(states, rows)

    measure(simulator, observing, 0, "benchmark", 1)
    start = time.process_time()
    exchanges = measure(simulator, observing, 0, "benchmark", DIALOGUES).turns / 2 * DIALOGUES
    yield Figure(
        "Simulator with features", exchanges / (time.process_time() - start), "exchanges/CPU s", at_least=2_000_000
    )

    options = ["--domain", domain, "--epsilon", 0.3, "--noise", 0.1, "--dialogues", DIALOGUES]
    cost = command("simulate", *options, "--out", scratch / "logs", "--overwrite")
    yield Figure("`simulate` to Parquet", 2 * exchanges / cost.seconds, "turns/s", at_least=500_000)
