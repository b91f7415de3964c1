"""The online training loop, for every agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from auditor.experiences.rescues import RESCUES
from auditor.experiences.transitions import WARNING, guided_turn
from auditor.learning.config import TrainingConfig
from auditor.learning.dqn import Dqn
from auditor.simulation.play import Performance, greedy, measure
from auditor.simulation.simulator import Policy, Simulator
from auditor.simulation.state import ONGOING, OUTCOME

_ONLY_ROW = np.zeros(1, np.int64)


@dataclass(frozen=True)
class CurvePoint:
    """An unassisted evaluation, and what training had used until then."""

    epoch: int
    simulator_turns: int
    """System actions of warm start and training, those taken back included."""
    rescues: int
    performance: Performance


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from more, and their sums must not depend on the machine's cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def evaluate_policy(simulator: Simulator, policy: Policy, seed: int, dialogues: int) -> Performance:
    """Greedy, with no rollback, on a random stream that training never draws from."""
    return measure(simulator, greedy(simulator, policy), seed, "evaluation", dialogues)


def train_online(simulator: Simulator, learner: Dqn, config: TrainingConfig) -> Iterator[CurvePoint]:
    """Train `learner` in place, yielding the learning curve. Its last point is the final policy's."""
    rescue = RESCUES[config.rescue](simulator, learner.choose) if config.rescue else None
    simulator_turns = rescues = 0
    for epoch in range(-config.warm_start, config.epochs + 1):
        if epoch >= 0 and (epoch % config.evaluate_every == 0 or epoch == config.epochs):
            performance = evaluate_policy(simulator, learner.network.scores, config.seed, config.evaluation_dialogues)
            yield CurvePoint(epoch, simulator_turns, rescues, performance)
        if epoch == config.epochs:
            return
        warming_up = epoch < 0
        learner.begin_epoch(epoch)
        states = simulator.start(config.seed, "training", epoch + config.warm_start, 1)
        rescues_left = np.full(1, 0 if warming_up else config.rescuing.most_rescues)
        while states[0, OUTCOME] == ONGOING:
            features = simulator.observe(states, _ONLY_ROW)
            actions = simulator.rule_actions(states, _ONLY_ROW) if warming_up else learner.choose(features)
            for tried in guided_turn(
                simulator,
                states,
                _ONLY_ROW,
                features,
                actions,
                rescue=rescue,
                rescues_left=rescues_left,
                settings=config.rescuing,
            ):
                learner.remember(tried)
                simulator_turns += 1
                rescues += int(tried.kind[0] == WARNING)
            learner.update()
