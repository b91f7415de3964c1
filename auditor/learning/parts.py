"""What the online loop asks of a learner and of an action mask. Each is one class, named in a table in config.py.

For each dialogue the loop calls `begin_dialogue`; then, for each turn, `choose` (except in the warm start), `remember`
and `end_turn`; then `end_dialogue`. A part overrides the ones that it needs.

Checkpoints take all that a part holds, with no code in the part; snapshots.py lists what it may hold.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.experiences.transitions import Dialogue, Experiences
from auditor.simulation.simulator import Simulator


class Problem(NamedTuple):
    """What a part is built for. It holds no simulator, so that a saved run opens without one."""

    domain: Domain
    features: list[str]
    actions: list[str]

    @staticmethod
    def of(simulator: Simulator) -> "Problem":
        return Problem(simulator.domain, simulator.features, simulator.actions)


def best_actions(scores: Floats, banned: Flags | None) -> Int64s:
    """Of each row, outside `banned`; on a tie, the first."""
    best: Int64s = (scores if banned is None else np.where(banned, -np.inf, scores)).argmax(axis=1)
    return best


class Part(Protocol):
    def begin_dialogue(self, epoch: int) -> None:
        """`epoch` is negative in the warm start."""

    def remember(self, experiences: Experiences) -> None:
        """Transitions to replay: warnings at once, and the others at once or as a treatment left them."""

    def end_turn(self) -> None:
        """The moment for an update, in a part that learns turn by turn."""

    def end_dialogue(self, dialogue: Dialogue) -> None:
        """The dialogue as it happened, for a part that learns from whole ones."""
        return

    def weights(self) -> dict[str, Floats]:
        """All that a saved run needs in order to act."""

    def load(self, weights: Mapping[str, Floats]) -> None:
        """Take back what `weights` gave. Raises ValueError, KeyError or RuntimeError if they don't fit."""


class Mask(Part, Protocol):
    """Built as `Class(problem, config)`. It belongs to the policy, so it also applies in evaluation."""

    def banned(self, features: Floats) -> Flags:
        """[dialogue, action], leaving each dialogue at least one action."""


class Learner(Part, Protocol):
    """Built as `Class(problem, config, mask)`, with the mask or None, for the targets of its updates."""

    def choose(self, features: Floats, banned: Flags | None) -> Int64s:
        """Exploring actions, outside `banned`. Self-resimulation calls it again in the same turn."""

    def scores(self, features: Floats) -> Floats:
        """The greedy `Policy`, before any mask. Must not change what training does next."""
