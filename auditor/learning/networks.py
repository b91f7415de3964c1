"""Q-networks."""

import numpy as np
import torch
from torch import Tensor, nn

from auditor.core.kernels import Floats
from auditor.learning.config import DqnSettings


class QNetwork(nn.Module):
    """Features [batch, feature] to values [batch, action], through one hidden layer."""

    def __init__(self, features: int, actions: int, settings: DqnSettings) -> None:
        super().__init__()
        self.hidden = nn.Linear(features, settings.hidden_units)
        self.output = nn.Linear(settings.hidden_units, actions)
        self._feature_limit = settings.feature_limit

    def forward(self, features: Tensor) -> Tensor:
        values: Tensor = self.output(self.hidden(features.clamp(max=self._feature_limit)).relu())
        return values

    @torch.no_grad()
    def scores(self, features: Floats) -> Floats:
        """This network as a `Policy`."""
        return np.asarray(self(torch.from_numpy(features)).numpy())
