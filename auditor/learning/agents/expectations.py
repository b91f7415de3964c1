"""How often users turn out to have a wish for each slot, which is all that the learner knows of a slot by name."""

from typing import Any

import numpy as np

from auditor.core.kernels import Floats
from auditor.learning.networks.slot_inputs import NOTHING, Describer
from auditor.learning.networks.stateful import Stateful
from auditor.learning.parts import Weights

_LEVELS = 4
"""Slots on one level can still be a single option."""
_UNSEEN = 0.25
"""The share for a slot that loaded weights don't know."""
_WORTH_OF_LOADED = 20
"""In dialogues, so that the first new one does not replace them."""


class Expectations(Stateful):
    """Scales each slot's `unknown` feature by the root of the share of dialogues that ended with it `wished`."""

    prefix = "wished:"

    def __init__(self, describer: Describer) -> None:
        super().__init__()
        self._structure, self._names = describer.structure, [self.prefix + subject for subject in describer.subjects]
        self._wished, self._unknown = map(describer.groups.index, ("wished", "unknown"))
        self._groups = describer.groups
        self._asks = np.ones(len(self._names), np.float32)
        self._shares, self._dialogues = np.ones(len(self._names), np.float32), 0

    @staticmethod
    def apply_to(describer: Describer) -> bool:
        return {"wished", "unknown"} <= set(describer.groups)

    def note(self, last_features: Floats) -> None:
        places = self._structure.places[:, self._wished]
        self._dialogues += 1
        self._shares += (np.where(places == NOTHING, 0, last_features[places]) - self._shares) / self._dialogues
        places = self._structure.places[:, self._groups.index("requested")]
        self._asks += (np.where(places == NOTHING, 0, last_features[places]) - self._asks) / self._dialogues

    def weights(self) -> dict[str, Floats]:
        return dict(zip(self._names, self._shares[:, None], strict=True))

    def load(self, weights: Weights) -> None:
        self._shares[:] = [weights[name].item() if name in weights else _UNSEEN for name in self._names]
        self._dialogues = _WORTH_OF_LOADED
        self.rescale()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        super().set_extra_state(state)
        self.rescale()

    def rescale(self) -> None:
        self._structure.scales[:, self._unknown] = np.round(_LEVELS * np.sqrt(self._shares.clip(0, 1))) / _LEVELS
        if "unsaid_wish" in self._groups:
            # A slot is either wished for or asked for, so each chance is given that the other has not shown.
            r = lambda x: np.round(16 * x) / 16
            for g, v in (("unsaid_wish", self._shares), ("unsaid_clash", self._shares), ("unsaid_request", self._asks)):
                self._structure.scales[:, self._groups.index(g)] = r(v)
