"""Double Q-learning from logs, with the penalty of discrete CQL (Kumar et al. 2020); or the penalty alone, to clone."""

import numpy as np
import torch
from torch import Tensor

from auditor.core.kernels import Flags, Floats
from auditor.experiences.transitions import KINDS, ORIGINAL, WARNING, Experiences
from auditor.learning.agents.dqn import Dqn
from auditor.learning.config import TrainingConfig
from auditor.learning.losses.q_losses import conservative_loss
from auditor.learning.networks.updating import Adam, frozen_copy, move_towards
from auditor.learning.offline_settings import OfflineSettings
from auditor.learning.parts import Problem, weights_of

_PROVEN = len(KINDS)
"""In this replay alone, the kind of an original from a dialogue that is not known to have failed."""


class ConservativeDqn(Dqn):
    """Its weights are a DQN's, so it can go on learning online."""

    def __init__(self, problem: Problem, config: TrainingConfig) -> None:
        settings = config.offline or OfflineSettings()
        shared = settings.model_dump(include={"batch_size", "learning_rate", "target_period", "replay_capacity"})
        greedy = {"double": True, "epsilon_start": 0.0, "epsilon_end": 0.0, "update_every": None}
        super().__init__(problem, config.model_copy(update={"dqn": config.dqn.model_copy(update=shared | greedy)}))
        self._offline = settings
        self._weights = np.full(_PROVEN + 1, 1 if settings.cloning else settings.conservatism, np.float32)
        if not settings.cloning:
            # A warning is in the log, but it is the last thing to hold the policy to.
            self._weights[[WARNING, _PROVEN]] = 0, settings.conservatism_in_successes
        self.optimiser = Adam(self.network, settings.learning_rate, settings.weight_decay)
        self.average = frozen_copy(self.network)

    def take_in(self, experiences: Experiences, unfailed: Flags, endings: Floats) -> None:
        proven = unfailed & (experiences.kind == ORIGINAL)
        self.remember(experiences._replace(kind=np.where(proven, _PROVEN, experiences.kind)))

    def study(self) -> int:
        self.end_turn()
        return 1

    def update(self, loss: Tensor) -> None:
        super().update(loss)
        move_towards(self.average, self.network, max(self._offline.averaging, 1 / self._updates))

    def weights(self) -> dict[str, Floats]:
        """A running average: the greedy policy of any single update is much noisier."""
        return weights_of(self.average)

    def loss(self, batch: Experiences, outputs: Tensor) -> Tensor:
        action, weight = torch.from_numpy(batch.action), torch.from_numpy(self._weights.take(batch.kind))
        penalty = conservative_loss(q_t=outputs, action=action, weight=weight)
        return penalty if self._offline.cloning else penalty + super().loss(batch, outputs)
