"""The one interface between simulators and everything that plays, logs or learns from dialogues.

Methods work in place on the `rows` of a batch of states, and return one result for each of those rows. Kernels don't
check bounds, and plug-ins call simulators, so the arrays are checked here.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, Protocol, Self, runtime_checkable

import numpy as np

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.simulation.recorder import Recorder
from auditor.simulation.state import States, blank_states

Policy = Callable[[Floats], Floats]
"""Features [dialogue, feature] in, scores [dialogue, action] out. The highest score is taken."""


View = Literal["published", "detailed", "prospective"]
"""Which features a policy sees: those of the papers' platforms, or ones that also remember and consult the table."""


def timeless(features: list[str]) -> Flags:
    """Which features say where a dialogue is, and not how long it took to get there."""
    return np.array([name.partition(":")[0] not in ("turn", "turn_is") for name in features])


class Simulator(ABC):
    """Holds buffers, so each thread needs its own. Each kind fills in the arrays that its own methods are given."""

    version: str
    """Changes whenever behaviour or features do; a run trained on another version is refused."""
    actions: list[str]
    view: View = "published"
    _feature_names: dict[View, list[str]]
    _width: int
    """Of a state."""

    def __init__(self, domain: Domain, noise: float) -> None:
        self.domain, self.noise = domain, float(noise)
        self.failure_penalty = float(domain.config.simulation.max_turns)
        """The paper's L."""

    @property
    def features(self) -> list[str]:
        return self._feature_names[self.view]

    def viewed(self, view: View) -> Self:
        """The same simulator, buffers included, with that view's features."""
        other = copy.copy(self)
        other.view = view
        return other

    def start(self, seed: int, stream: str, first: int, count: int, **chosen: Int64s) -> States:
        """New dialogues, after the user's opening."""
        states = blank_states(self._width, seed, stream, first, count)
        self._open(states, stream, **chosen)
        return states

    def step(self, states: States, rows: Int64s, actions: Int64s, *told: Int64s) -> Floats:
        """The system acts and the user replies; returns the rewards. A finished dialogue or unknown action raises."""
        self._check(states, rows)
        rewards = np.empty(len(rows), np.float32)
        if len(actions) != len(rows) or not self._take_turns(states, rows, actions, rewards, *told):
            raise ValueError(f"each dialogue must be unfinished, and needs an action below {len(self.actions)}")
        return rewards

    def observe(self, states: States, rows: Int64s) -> Floats:
        """What a deployed assistant would know. The goal is never among it."""
        self._check(states, rows)
        features = np.zeros((len(rows), len(self.features)), np.float32)
        self._describe(states, rows, features)
        return features

    def rule_actions(self, states: States, rows: Int64s) -> Int64s:
        """The next actions of the warm-start policy. Advances its script."""
        actions = self._room_for_actions(states, rows)
        self._choose_by_rule(states, rows, actions)
        return actions

    def gain_actions(self, states: States, rows: Int64s, banned: Flags) -> Int64s:
        """The information-gain rescue (DDR, section 3.2.1), avoiding `banned` [row, action]."""
        actions = self._room_for_actions(states, rows)
        if banned.shape != (len(rows), len(self.actions)):
            raise ValueError("banned must have a flag for each row and action")
        self._choose_by_gain(states, rows, banned, actions)
        return actions

    def _room_for_actions(self, states: States, rows: Int64s) -> Int64s:
        self._check(states, rows)
        return np.empty(len(rows), np.int64)

    def _check(self, states: States, rows: Int64s) -> None:
        if states.shape[1:] != (self._width,) or states.dtype != np.int64:
            raise ValueError("states must come from this simulator")
        if rows.ndim != 1 or rows.dtype.kind != "i" or not _are_distinct_and_below(rows, len(states)):
            raise ValueError(f"rows must be different whole numbers from 0 to {len(states) - 1}")

    @abstractmethod
    def recorder(self) -> Recorder: ...

    @abstractmethod
    def _open(self, states: States, stream: str) -> None: ...

    @abstractmethod
    def _take_turns(self, states: States, rows: Int64s, actions: Int64s, rewards: Floats) -> bool:
        """False if a dialogue is over or an action unknown."""

    @abstractmethod
    def _describe(self, states: States, rows: Int64s, features: Floats) -> None: ...

    @abstractmethod
    def _choose_by_rule(self, states: States, rows: Int64s, actions: Int64s) -> None: ...

    @abstractmethod
    def _choose_by_gain(self, states: States, rows: Int64s, banned: Flags, actions: Int64s) -> None: ...


def _are_distinct_and_below(rows: Int64s, end: int) -> bool:
    if len(rows) > 1 and not (rows[1:] > rows[:-1]).all():
        count, rows = len(rows), np.unique(rows)
        if len(rows) < count:
            return False
    return not len(rows) or (rows.item(0) >= 0 and rows.item(-1) < end)


@runtime_checkable
class HasScript(Protocol):
    """A simulator whose best hand-written policy is not its warm-start one."""

    def script_actions(self, states: States, rows: Int64s) -> Int64s:
        """The next actions of a goal-blind script. Updates its memory."""


@runtime_checkable
class HasBaselines(Protocol):
    """A simulator whose hand-written policies have names of their own."""

    def baselines(self) -> dict[str, Callable[[States, Int64s], Int64s]]: ...


@runtime_checkable
class HasBlame(Protocol):
    """A simulator in which the system's own words can narrow the search."""

    def system_emptied_search(self, states: States) -> Flags:
        """Whether no row matched after the last system action, before the user replied."""


@runtime_checkable
class HasPlannedZeros(Protocol):
    """A simulator whose users ask on purpose for what no row has. That calls for a no-offer, not for a rescue."""

    def agent_caused_fall(self, states: States) -> Flags:
        """Whether the last turn emptied the search of the domain being talked of, through the agent's own words."""


@runtime_checkable
class HasSubgoals(Protocol):
    """A simulator that can tell, in hindsight, how far a dialogue had come."""

    def goal_progress(self, states: States) -> tuple[Flags, Flags]:
        """The items that each dialogue's goal has, and those achieved, as [dialogue, item]."""
