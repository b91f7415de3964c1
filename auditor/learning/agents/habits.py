"""What flexible users tend to wish for and to give up, which is all that the learner knows of a slot by name."""

from typing import Any

import numpy as np

from auditor.core.kernels import Floats
from auditor.learning.networks.slot_inputs import Describer
from auditor.learning.networks.stateful import Stateful
from auditor.learning.parts import Weights

_READ = ("opened", "valued", "dropped", "kept")
_PRIOR_HITS, _PRIOR_TRIES = np.array([0.2, 1.0], np.float32), np.array([2.0, 2.0], np.float32)
"""For a slot's popularity, and for its flexibility."""


class WishHabits(Stateful):
    """Scales a slot's `unknown` and `contested` features by its popularity, and `blocking` by its flexibility.

    Popularity is how often users open with the slot, where the rows that they end up among have a value for it. No
    policy changes the openings, so it does not feed on the agent's own questions.
    """

    prefix = "habits:"

    def __init__(self, describer: Describer) -> None:
        super().__init__()
        self._describer, self._names = describer, [self.prefix + subject for subject in describer.subjects]
        self._places = describer.structure.places[:, list(map(describer.groups.index, _READ))].T.copy()
        self._hits, self._tries = np.zeros((2, len(self._names), 2), np.float32)
        self.rescale()

    @staticmethod
    def apply_to(describer: Describer) -> bool:
        return set(_READ) <= set(describer.groups)

    def note(self, last_features: Floats) -> None:
        opened, valued, dropped, kept = last_features[self._places]
        if valued.any():
            self._hits[:, 0] += opened
            self._tries[:, 0] += np.maximum(valued, opened)
        self._hits[:, 1] += dropped
        self._tries[:, 1] += dropped + kept

    def rescale(self) -> None:
        popularity, flexibility = ((self._hits + _PRIOR_HITS) / (self._tries + _PRIOR_TRIES)).T
        scales, groups = self._describer.structure.scales, self._describer.groups
        scales[:, groups.index("unknown")] = scales[:, groups.index("contested")] = np.sqrt(popularity)
        scales[:, groups.index("blocking")] = flexibility

    def weights(self) -> dict[str, Floats]:
        return dict(zip(self._names, np.hstack([self._hits, self._tries]), strict=True))

    def load(self, weights: Weights) -> None:
        counts = np.array([weights.get(name, np.zeros(4)) for name in self._names], np.float32).reshape(-1, 2, 2)
        self._hits[:], self._tries[:] = counts[:, 0], counts[:, 1]
        self.rescale()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        super().set_extra_state(state)
        self.rescale()
