"""Experiences from logged dialogues, by the same rules and with the same features as online."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from auditor.core.kernels import Flags, Int64s
from auditor.experiences.falls import is_of_kind
from auditor.experiences.scripts import Scripted
from auditor.experiences.transitions import (
    ORIGINAL,
    RESCUE,
    Experiences,
    Rescue,
    RescueSettings,
    Setback,
    guided_turn,
    with_warnings,
)
from auditor.simulation.following import Follower
from auditor.simulation.simulator import HasPlannedZeros
from auditor.simulation.state import MATCHES, NOTHING, States

BASES = ("observed", "simulated", "estimated")
"""Where a transition's reply comes from: the log, the simulated user with the logged goal, or the dialogue's rest."""
OBSERVED, SIMULATED, ESTIMATED = range(len(BASES))


class Origins(NamedTuple):
    """By experience."""

    dialogue: Int64s
    """A row of `Scripted.dialogues`."""
    turn: Int64s
    basis: Int64s
    truncated: Flags
    """The log ends here, with its outcome unknown."""
    learnable: Flags
    """False where the log ends before the reply, so that the next features are those of no real state."""


class LoggedActions(NamedTuple):
    """The logged actions of some dialogues, in order."""

    experiences: Experiences
    origins: Origins
    states: States
    before: Int64s
    """Each action's row of `states`, which has one before each system turn and one at each dialogue's end.

    The next row holds the reply. The next features are those before the next action, past any turns that are none.
    """
    success: Flags
    dialogues: range
    """Their rows of `Scripted.dialogues`. Some may have no action."""


def logged_steps(scripted: Scripted[Follower], seed: int) -> Iterator[LoggedActions]:
    return (_steps(scripted, first, end, seed) for first, end in scripted.chunks())


def last_actions(scripted: Scripted[Follower]) -> tuple[Int64s, Flags]:
    """Of each dialogue that has an action: its row of `dialogues`, and whether the user replies to the last."""
    action, firsts = scripted.script.action, scripted.script.firsts
    rows = np.flatnonzero(action >= 0)
    dialogue = np.searchsorted(firsts, rows, side="right") - 1
    last = np.diff(dialogue, append=-1) != 0
    replies = np.append(0, np.cumsum(action == NOTHING))
    return dialogue[last], replies[firsts[dialogue[last] + 1]] > replies[rows[last]]


def _steps(scripted: Scripted[Follower], first: int, end: int, seed: int) -> LoggedActions:
    script, simulator = scripted.script, scripted.simulator
    states = scripted.followed(first, end, seed, "logs")
    features = simulator.observe(states, np.arange(len(states)))
    start, stop = script.firsts[first], script.firsts[end]
    said = np.append(0, np.cumsum(script.action[start:stop] != NOTHING))
    rows = start + np.flatnonzero(script.action[start:stop] >= 0)
    dialogue = np.searchsorted(script.firsts, rows, side="right") - 1
    last = np.diff(dialogue, append=-1) != 0
    until = np.where(last, script.firsts[dialogue + 1], np.roll(rows, -1))
    before, after = (said[own - start] + dialogue - first for own in (rows, until))

    # An action earns what the log gives for it and for the reply; if that is nothing, the domain's reward.
    given = scripted.reward[start:stop]
    sums, counts = (np.concatenate([[0], np.cumsum(part)]) for part in (np.nan_to_num(given), ~np.isnan(given)))
    logged, is_logged = sums[until - start] - sums[rows - start], counts[until - start] > counts[rows - start]
    outcome = scripted.dialogues["success"].gather(dialogue)
    terminal = last & outcome.is_not_null().to_numpy()
    success = terminal & outcome.fill_null(False).to_numpy()
    domains = np.select([success, terminal], [2 * simulator.failure_penalty, -simulator.failure_penalty], -1)
    reward = np.where(is_logged, logged, domains).astype(np.float32)

    kind, action = np.full(len(rows), ORIGINAL), script.action[rows].astype(np.int64)
    truncated = last & ~terminal
    turn = scripted.turn[rows].astype(np.int64)
    has_reply = until - rows > after - before
    origins = Origins(dialogue, turn, np.full(len(rows), OBSERVED), truncated, ~truncated | has_reply)
    return LoggedActions(
        Experiences(kind, features[before], action, reward, features[after], terminal),
        origins,
        states,
        before,
        success,
        range(first, end),
    )


def with_rescues(
    scripted: Scripted[Follower], steps: LoggedActions, rescue: Rescue, settings: RescueSettings
) -> tuple[Experiences, Origins]:
    """Turn each fall to zero into a warning, and add what the rescue would have done from the last safe state."""
    simulator, (logged, origins, states, before, *_) = scripted.simulator, steps
    fell = (states[before, MATCHES] > 0) & (states[before + 1, MATCHES] == 0)
    if isinstance(simulator, HasPlannedZeros):
        # A person drops their own values at once, so the log's next state may have rows again.
        fell = simulator.agent_caused_fall(states[before + 1])
    fell[fell] = is_of_kind(simulator, states[before[fell] + 1], settings.falls)
    falls = np.flatnonzero(fell)
    earlier = np.arange(len(falls)) - np.searchsorted(origins.dialogue[falls], origins.dialogue[falls])
    fell[falls[earlier >= settings.most_rescues]] = False
    falls, rescues_left = np.flatnonzero(fell), settings.most_rescues - 1 - earlier[earlier < settings.most_rescues]
    if settings.keep_warnings:
        logged = with_warnings(logged, fell, simulator.failure_penalty, settings)
    if not settings.roll_back or not len(falls):
        return logged, origins

    safe, rows, features = states[before[falls]], np.arange(len(falls)), logged.features[falls]
    estimated = simulator.estimates_replies(safe)
    banned = np.zeros((len(falls), len(simulator.actions)), np.bool_)
    banned[rows, logged.action[falls]] = True
    # How a user would have taken a farewell can't be estimated.
    banned[estimated, simulator.actions.index(simulator.farewell)] = True
    retried = []

    def retry(setback: Setback) -> Int64s:
        retried.append(setback.rows)
        return rescue(setback._replace(banned=setback.banned | banned[setback.rows]))

    actions = retry(Setback(safe, rows, features, banned))
    tries = guided_turn(
        simulator, safe, rows, features, actions, rescue=retry, rescues_left=rescues_left, settings=settings
    )
    tried, of_fall = Experiences.joined(tries), np.concatenate(retried)
    tried = tried._replace(kind=np.where(tried.kind == ORIGINAL, RESCUE, tried.kind))
    basis, at = np.where(estimated[of_fall], ESTIMATED, SIMULATED), falls[of_fall]
    learnable = (tried.kind == RESCUE) | settings.keep_warnings
    more = Origins(origins.dialogue[at], origins.turn[at], basis, np.zeros(len(at), np.bool_), learnable)
    return Experiences.joined([logged, tried]), Origins._make(map(np.concatenate, zip(origins, more, strict=True)))
