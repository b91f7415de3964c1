"""Experiences, and the turn that makes them: act, detect a dead-end, warn, roll back, rescue."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pydantic import Field

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.core.settings import Settings
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import MATCHES, ONGOING, OUTCOME, States

KINDS = ("original", "rescue", "warning")
ORIGINAL, RESCUE, WARNING = range(len(KINDS))


class Experiences(NamedTuple):
    """One transition in each row."""

    kind: Int64s
    features: Floats
    action: Int64s
    reward: Floats
    next_features: Floats
    terminal: Flags
    """Nothing follows, so the next state has no value."""


class Setback(NamedTuple):
    """Dialogues that have been rolled back to their last safe state."""

    states: States
    rows: Int64s
    features: Floats
    banned: Flags
    """[row, action]: what has led from this state to a dead-end."""


Rescue = Callable[[Setback], Int64s]
"""Chooses each dialogue's next try."""


class RescueSettings(Settings):
    most_rescues: int = Field(3, ge=0, description="In one dialogue (DDR, section 4.1).")
    warning_penalty: float = Field(1.0, ge=0, description="Taken from a warning's reward, in multiples of L.")
    warning_is_terminal: bool = Field(True, description="A dead-end has no future, so warnings don't bootstrap.")


def guided_turn(
    simulator: Simulator,
    states: States,
    rows: Int64s,
    features: Floats,
    actions: Int64s,
    *,
    rescue: Rescue | None,
    rescues_left: Int64s,
    settings: RescueSettings,
) -> list[Experiences]:
    """Advance each dialogue by one turn (DDR, section 3), with one experience for every action tried.

    An action after which matches have fallen to zero becomes a warning and is taken back, while the dialogue's
    entry in `rescues_left` lasts. A rescue that falls to zero is treated the same way.
    """
    tries: list[Experiences] = []
    kind = ORIGINAL
    banned = np.zeros((len(rows), len(simulator.actions)), np.bool_)
    while True:
        safe = states[rows]
        rewards = simulator.step(states, rows, actions)
        next_features, over = simulator.observe(states, rows), states[rows, OUTCOME] != ONGOING
        tried = Experiences(np.full(len(rows), kind), features, actions, rewards, next_features, over)
        fell = (safe[:, MATCHES] > 0) & (states[rows, MATCHES] == 0) & (rescues_left[rows] > 0)
        if rescue is None or not fell.any():
            return [*tries, tried]
        tries.append(with_warnings(tried, fell, simulator.failure_penalty, settings))
        rows, features, banned = rows[fell], features[fell], banned[fell]
        banned[np.arange(len(rows)), actions[fell]] = True
        states[rows] = safe[fell]
        rescues_left[rows] -= 1
        kind, actions = RESCUE, rescue(Setback(states, rows, features, banned))


def with_warnings(tried: Experiences, fell: Flags, failure_penalty: float, settings: RescueSettings) -> Experiences:
    """The paper's {s, a, s', r + r_w} wherever `fell`."""
    return tried._replace(
        kind=np.where(fell, WARNING, tried.kind),
        reward=np.where(fell, tried.reward - settings.warning_penalty * failure_penalty, tried.reward),
        terminal=tried.terminal | (fell & settings.warning_is_terminal),
    )
