"""How far each logged dialogue goes as a policy would have led it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.kernels import Flags, Float64s, Int64s
from auditor.experiences.logged import LoggedActions
from auditor.experiences.scripts import Scripted
from auditor.experiences.source import LogSource
from auditor.experiences.utterances import so_far
from auditor.simulation.following import Follower
from auditor.simulation.simulator import Policy
from auditor.simulation.state import MATCHES, NOTHING

_MOST_ACTIONS = 150_000
"""A random sample of whole dialogues, up to about this size, stands in for larger logs."""
_MATCH_LEVELS = 2 ** np.arange(12)


class Agreements(NamedTuple):
    actions: Int64s
    """How many the log has, up to any cut."""
    agreeing: Int64s
    """How many of those the policy would take too."""
    cut: Flags
    """It goes on with a turn that is not just one action, so the log can't say whether the policy agrees there."""
    success: Float64s
    """1 or 0. With an unknown outcome it is NaN, as is the reward."""
    reward: Float64s


class Decisions(NamedTuple):
    """A dialogue's system turns, up to and with the first that is not the policy's."""

    dialogue: Int64s
    """A row of `Agreements`."""
    earlier: Int64s
    """The number of actions before it."""
    chosen: Int64s
    """The policy's action."""
    agrees: Flags
    clues: Flags
    """[decision, clue]: all that the logged system could have gone by."""


class Comparison(NamedTuple):
    dialogues: Agreements
    decisions: Decisions


def compare(source: LogSource, policy: Policy, seed: int) -> Comparison:
    random, share = np.random.default_rng(seed), _MOST_ACTIONS / source.size.actions
    dialogues, decisions, count, read = [], [], 0, 0
    for scripted, steps in source.steps(seed):
        sampled = random.random(len(steps.dialogues)) < share
        whole, decided = _compare(scripted, steps, policy)
        decided = Decisions._make(column[sampled[decided.dialogue]] for column in decided)
        dialogues.append([column[sampled] for column in whole])
        decisions.append(decided._replace(dialogue=count + np.cumsum(sampled)[decided.dialogue] - 1))
        count, read = count + int(sampled.sum()), read + len(steps.before)
        progress.report("Comparing the logs with the policy", read, source.size.actions)
    return Comparison(
        Agreements._make(map(np.concatenate, zip(*dialogues, strict=True))),
        Decisions._make(map(np.concatenate, zip(*decisions, strict=True))),
    )


def _compare(scripted: Scripted[Follower], steps: LoggedActions, policy: Policy) -> Comparison:
    simulator, script, states, size = scripted.simulator, scripted.script, steps.states, len(steps.dialogues)
    start, stop = script.firsts[steps.dialogues.start], script.firsts[steps.dialogues.stop]
    turns = start + np.flatnonzero(script.action[start:stop] != NOTHING)
    speaking = np.searchsorted(script.firsts, turns, side="right") - 1 - steps.dialogues.start
    is_beyond = so_far((script.action[turns] < 0) | ~scripted.exact[turns], speaking)
    lengths, actions = (np.bincount(own, minlength=size) for own in (speaking, speaking[~is_beyond]))
    # A dialogue that was all small talk, or all about something else, says nothing of the policy.
    cut = (actions < lengths) | (lengths == 0)
    # By state: a dialogue has one before each system turn, and one at its end. The turn at a cut is a decision too.
    owner, firsts = np.arange(size).repeat(lengths + 1), np.cumsum(lengths + 1) - lengths - 1
    earlier = np.arange(len(states)) - firsts[owner]
    chosen = policy(simulator.observe(states, np.arange(len(states)))).argmax(axis=1)
    agrees = np.zeros(len(states), np.bool_)
    agrees[steps.before] = chosen[steps.before] == steps.experiences.action
    agrees &= earlier < actions[owner]
    departures: Int64s = np.cumsum(~agrees) - ~agrees
    rows = np.flatnonzero((departures == departures[firsts][owner]) & (earlier < lengths[owner]))
    clues = [
        *(simulator.viewed(view).observe(states, rows) > 0 for view in ("published", "detailed")),
        states[rows, MATCHES, None] >= _MATCH_LEVELS,
        chosen[rows, None] == np.arange(len(simulator.actions)),
    ]

    # A booking can be the wrong one, and an interval must not rest on that.
    known = pl.when(pl.col("outcome_from") != "booking").then(pl.col("success").cast(float))
    success = scripted.dialogues[steps.dialogues.start : steps.dialogues.stop].select(known).to_series().to_numpy()
    # Of a cut dialogue, only the turns before the cut and the outcome's reward, 2L or -L, can be the policy's.
    ending = (3 * success - 1) * simulator.failure_penalty
    reward = np.where(
        cut | np.isnan(success), ending - actions, np.bincount(owner[steps.before], steps.experiences.reward, size)
    )
    return Comparison(
        Agreements(actions, np.bincount(owner[agrees], minlength=size), cut, success, reward),
        Decisions(owner[rows], earlier[rows], chosen[rows], agrees[rows], np.hstack(clues)),
    )
