"""Following logged dialogues with a simulator's tracker, and going on from there with actions that they didn't take."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from auditor.core.kernels import Flags, Floats, Int32s, Int64s, inner
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import NOTHING, RANDOM, State, States, blank_states, copy_fields

UNMAPPED = -2
"""In place of an action, for a system turn that is none. The tracker takes in what it says, and its clock stands."""


class LogArrays(Protocol):
    """Logged dialogues as numbers. Dialogue d has the utterances from `firsts[d]` to `firsts[d + 1]`."""

    def __iter__(self) -> Iterator[Any]: ...

    @property
    def firsts(self) -> Int64s: ...

    @property
    def action(self) -> Int32s:
        """By utterance; NOTHING on the user's. The others are final once their dialogue has been followed."""


@inner
def carry_on(before: State, state: State) -> None:
    """Each state keeps its own random stream."""
    copy_fields(before[RANDOM + 1 :], state[RANDOM + 1 :])


class Follower(Simulator):
    """A simulator whose states come from a log. Its `step` takes an action that the log did not."""

    farewell: str
    """The action that ends a dialogue."""

    def followed(self, log: LogArrays, first: int, end: int, seed: int, stream: str) -> States:
        """For each of the dialogues `first` to `end`, the state before each system turn, and the one at its end."""
        actions = log.action[log.firsts[first] : log.firsts[end]]
        count = int(np.count_nonzero(actions != NOTHING)) + end - first
        states = blank_states(self._width, seed, stream, int(log.firsts[first]), count)
        self._follow(log, first, end, states)
        return states

    def estimates_replies(self, states: States) -> Flags:
        """Where `step` has no user to simulate."""
        return np.ones(len(states), np.bool_)

    def step(self, states: States, rows: Int64s, actions: Int64s, *told: Int64s) -> Floats:
        """An estimated turn never ends its dialogue, since nothing says how it would have ended."""
        self._check(states, rows)
        if len(actions) != len(rows) or not ((actions >= 0) & (actions < len(self.actions))).all():
            raise ValueError(f"each dialogue needs an action below {len(self.actions)}")
        rewards, estimated = np.full(len(rows), -1, np.float32), self.estimates_replies(states)[rows]
        if not estimated.all():
            rewards[~estimated] = super().step(states, rows[~estimated], actions[~estimated])
        self._take_estimated_turns(states, rows[estimated], actions[estimated])
        return rewards

    @abstractmethod
    def _follow(self, log: Any, first: int, end: int, states: States) -> None: ...

    @abstractmethod
    def _take_estimated_turns(self, states: States, rows: Int64s, actions: Int64s) -> None: ...
