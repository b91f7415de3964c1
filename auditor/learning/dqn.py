"""Deep Q-learning with replay, a target network and epsilon-greedy exploration."""

import copy

import numpy as np
import torch

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.experiences.transitions import Experiences
from auditor.learning.config import DqnSettings
from auditor.learning.losses import q_learning_loss
from auditor.learning.networks import QNetwork
from auditor.learning.replay import Replay


class Dqn:
    def __init__(self, features: int, actions: int, settings: DqnSettings, seed: int) -> None:
        self._settings, self._actions = settings, actions
        self._random = np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = QNetwork(features, actions, settings)
        self._target = copy.deepcopy(self.network).requires_grad_(False)
        self._optimizer = torch.optim.Adam(self.network.parameters(), settings.learning_rate, fused=True)
        self._replay = Replay(settings.replay_capacity, features)
        self._updates = 0
        self._epsilon = settings.epsilon_start

    def begin_epoch(self, epoch: int) -> None:
        settings = self._settings
        self._epsilon = float(
            np.interp(epoch, [0, settings.epsilon_epochs], [settings.epsilon_start, settings.epsilon_end])
        )

    def choose(self, features: Floats, banned: Flags | None = None) -> Int64s:
        scores = self.network.scores(features)
        explores = self._random.random(len(features)) < self._epsilon
        if explores.any():
            scores[explores] = self._random.random((explores.sum(), self._actions))
        if banned is not None:
            scores[banned] = -np.inf
        return np.asarray(scores.argmax(axis=1))

    def remember(self, experiences: Experiences) -> None:
        self._replay.add(experiences)

    def update(self) -> None:
        settings = self._settings
        batch = self._replay.sample(settings.batch_size, self._random)
        loss = q_learning_loss(
            q_t=self.network(torch.from_numpy(batch.features)),
            action=torch.from_numpy(batch.action),
            reward=torch.from_numpy(batch.reward * settings.reward_scale),
            discount=torch.from_numpy(~batch.terminal * np.float32(settings.discount)),
            q_next=self._target(torch.from_numpy(batch.next_features)),
        )
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        self._optimizer.step()
        self._updates += 1
        if self._updates % settings.target_period == 0:
            self._target.load_state_dict(self.network.state_dict())
