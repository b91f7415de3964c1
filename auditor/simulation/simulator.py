"""The one interface between simulators and everything that plays, logs or learns from dialogues.

Methods work in place on the `rows` of a batch of states, and return one result for each of those rows.
"""

import copy
from collections.abc import Callable
from typing import Literal, Protocol, Self, runtime_checkable

import numpy as np
import polars as pl

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.simulation.state import States

Policy = Callable[[Floats], Floats]
"""Features [dialogue, feature] in, scores [dialogue, action] out. The highest score is taken."""


View = Literal["published", "detailed"]
"""Which features a policy sees: those of the papers' platforms, or ones that also remember and consult the table."""


class Viewed:
    """A simulator that can describe its states in either view."""

    view: View = "published"
    _feature_names: dict[View, list[str]]

    @property
    def features(self) -> list[str]:
        return self._feature_names[self.view]

    def viewed(self, view: View) -> Self:
        """The same simulator, buffers included, with that view's features."""
        other = copy.copy(self)
        other.view = view
        return other


def timeless(features: list[str]) -> Flags:
    """Which features say where a dialogue is, and not how long it took to get there."""
    return np.array([name.partition(":")[0] not in ("turn", "turn_is") for name in features])


class Recorder(Protocol):
    """Turns a batch of dialogues into rows of the stored tables."""

    def note(self, states: States, rows: Int64s, rewards: Floats | None) -> None:
        """Call after `start`, without rewards, and after each `step`."""

    def turns(self) -> pl.DataFrame: ...

    def goals(self, states: States) -> pl.Series: ...


class Simulator(Protocol):
    """Holds buffers, so each thread needs its own."""

    domain: Domain
    noise: float
    version: str
    """Changes whenever behaviour or features do; a run trained on another version is refused."""
    actions: list[str]
    view: View
    failure_penalty: float
    """The paper's L."""

    @property
    def features(self) -> list[str]: ...

    def viewed(self, view: View) -> Self: ...

    def start(self, seed: int, stream: str, first: int, count: int) -> States:
        """New dialogues, after the user's opening."""

    def step(self, states: States, rows: Int64s, actions: Int64s) -> Floats:
        """The system acts and the user replies; returns the rewards. A finished dialogue or unknown action raises."""

    def observe(self, states: States, rows: Int64s) -> Floats:
        """What a deployed assistant would know. The goal is never among it."""

    def rule_actions(self, states: States, rows: Int64s) -> Int64s:
        """The next actions of the warm-start policy. Advances its script."""

    def gain_actions(self, states: States, rows: Int64s, banned: Flags) -> Int64s:
        """The information-gain rescue (DDR, section 3.2.1), avoiding `banned` [row, action]."""

    def recorder(self) -> Recorder: ...


@runtime_checkable
class HasScript(Protocol):
    """A simulator whose best hand-written policy is not its warm-start one."""

    def script_actions(self, states: States, rows: Int64s) -> Int64s:
        """The next actions of a goal-blind script. Updates its memory."""


@runtime_checkable
class HasBlame(Protocol):
    """A simulator in which the system's own words can narrow the search."""

    def system_emptied_search(self, states: States) -> Flags:
        """Whether no row matched after the last system action, before the user replied."""


@runtime_checkable
class HasScriptedZeros(Protocol):
    """A simulator whose users ask on purpose for what no row has. That calls for a no-offer, not for a rescue."""

    def agent_caused_fall(self, states: States) -> Flags:
        """Whether the last turn emptied the search of the domain being talked of, through the agent's own words."""


@runtime_checkable
class HasSubgoals(Protocol):
    """A simulator that can tell, in hindsight, how far a dialogue had come."""

    def goal_progress(self, states: States) -> tuple[Flags, Flags]:
        """The items that each dialogue's goal has, and those achieved, as [dialogue, item]."""
