"""Runs with a policy of the test's own in place of a learned one."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from auditor.learning.config import TrainingConfig
from auditor.learning.runs.run import Run, record_of
from auditor.simulation.kinds import make_simulator


def run_with(domain, scores_of):
    """`scores_of` takes the names of the actions and the features by name, and gives a score for each action."""
    config = TrainingConfig(agent="slotwise", view="detailed")
    record = record_of(config, make_simulator(domain, 0.0, config.view), {})

    def policy(features):
        return np.array([scores_of(record.actions, dict(zip(record.features, features[0], strict=True)))], float)

    return Run(Path("run"), record, domain, None, SimpleNamespace(policy=policy))


def preferring(domain, *actions):
    """The first of `actions` that the assistant allows."""
    return run_with(domain, lambda names, _: [-(*actions, name).index(name) for name in names])


def at_random(domain, seed):
    chance = np.random.default_rng(seed)
    return run_with(domain, lambda names, _: chance.random(len(names)))
