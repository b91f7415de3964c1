"""How often users turn out to wish for each slot, or ask for it, which is all that a learner knows of it by name."""

from typing import Any

import numpy as np

from auditor.core.kernels import Floats
from auditor.learning.networks.slot_inputs import NOTHING, Describer
from auditor.learning.networks.stateful import Stateful
from auditor.learning.parts import Weights

_LEVELS, _FINE_LEVELS = 4, 16
"""Slots on one level can still be a single option."""
_UNSEEN = 0.25
"""The share for a slot that loaded weights don't know."""
_WORTH_OF_LOADED = 20
"""In dialogues, so that the first new one does not replace them."""
_SCALED_BY = {"unsaid_wish": "wished", "unsaid_clash": "wished", "unsaid_request": "requested"}


class Expectations(Stateful):
    """Counts the share of dialogues that ended with each slot `wished`, and `requested` if the view has a use for that.

    Their roots scale the slot's `unknown` and `unsaid_` features, so that a rare slot stands out from an unused one.
    """

    prefixes = ("wished:", "requested:")

    def __init__(self, describer: Describer) -> None:
        super().__init__()
        self._describer, groups = describer, describer.groups
        self._counted = ("wished", "requested") if "unsaid_request" in groups else ("wished",)
        self._names = tuple(f"{group}:{subject}" for group in self._counted for subject in describer.subjects)
        self._places = describer.structure.places[:, list(map(groups.index, self._counted))].T.ravel()
        self._shares, self._dialogues = np.ones(len(self._names), np.float32), 0

    @staticmethod
    def apply_to(describer: Describer) -> bool:
        return {"wished", "unknown"} <= set(describer.groups)

    def note(self, last_features: Floats) -> None:
        shown = np.where(self._places == NOTHING, 0, last_features[self._places])
        self._dialogues += 1
        self._shares += (shown - self._shares) / self._dialogues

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
        scales, groups = self._describer.structure.scales, self._describer.groups
        shares = dict(zip(self._counted, self._shares.clip(0, 1).reshape(-1, len(scales)), strict=True))
        scales[:, groups.index("unknown")] = np.round(_LEVELS * np.sqrt(shares["wished"])) / _LEVELS
        for group in _SCALED_BY.keys() & groups:
            scales[:, groups.index(group)] = np.ceil(_FINE_LEVELS * np.sqrt(shares[_SCALED_BY[group]])) / _FINE_LEVELS
