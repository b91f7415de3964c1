"""Following logged dialogues with the flexible users' tracker, and going on with an action that they did not take.

Where the goal is not logged, the user is taken to have had the wishes that they stated, and to be flexible about those
that they later changed.
"""

from typing import NamedTuple

import numpy as np

from auditor.core.kernels import Flags, Int32s, Int64s, bit, inner, kernel, lowest_bit
from auditor.simulation.flexible import layout, tracker, user
from auditor.simulation.flexible.layout import (
    GOAL,
    STANDING,
    SUBJECT,
    TRACKED,
    USER_ACT,
    USER_INFORMS,
    USER_SAID,
    WISHES,
    Room,
    Stock,
    at,
    is_wish,
)
from auditor.simulation.flexible.simulator import FlexibleSimulator
from auditor.simulation.following import UNMAPPED, Follower, carry_on
from auditor.simulation.state import NOTHING, ONGOING, OUTCOME, UTTERANCES, State, States, bits_of


class FlexibleLog(NamedTuple):
    """Logged dialogues as numbers. Dialogue d has the rows from `firsts[d]` to `firsts[d + 1]`; a user opens each."""

    firsts: Int64s
    goal: Int32s
    """By dialogue; NOTHING if unknown."""
    action: Int32s
    """By row; NOTHING on the user's."""
    unnamed: Flags
    """The system says that nothing fits, but not what to give up. Following fills in its action."""
    user_act: Int32s
    whole: Flags
    """The row gives the whole state, rather than informs."""
    starts: Int64s
    values: Int32s
    """Row r has those from `starts[r]` to `starts[r + 1]`."""


@inner
def _changed(task: Stock, log: FlexibleLog, row: int, state: State) -> int:
    """The wishes that the user's row changes or drops."""
    given = changed = 0
    for value in log.values[log.starts[row] : log.starts[row + 1]]:
        given |= bit(task.slot_of[value])
        changed |= 0 if value == state[at(task, TRACKED, task.slot_of[value])] else bit(task.slot_of[value])
    return int(state[layout.WISHED] & (changed | ~given if log.whole[row] else changed))


@inner
def _way_out(task: Stock, log: FlexibleLog, row: int, end: int, state: State) -> int:
    """A no-offer asks to relax the wish that the user then changes, or else the widest. Last of all, it gives up."""
    slots, goes_on = 0, False
    for later in range(row + 1, end):
        goes_on |= log.action[later] >= 0
        slots = _changed(task, log, later, state) if not (slots or goes_on) and log.action[later] == NOTHING else slots
    if not slots and goes_on:
        slots = state[layout.WISHED]
    widest = slots & bit(state[layout.WIDEST]) if state[layout.WIDEST] != NOTHING else 0
    slots = widest or slots & state[layout.BLOCKING] or slots
    return layout.action_about(layout.RELAX, lowest_bit(slots)) if slots else layout.GIVE_UP


@inner
def _hear(task: Stock, log: FlexibleLog, row: int, state: State, room: Room) -> None:
    said, given, relaxes = 0, 0, state[layout.ACT] == layout.RELAX
    for value in log.values[log.starts[row] : log.starts[row + 1]]:
        slot = task.slot_of[value]
        state[at(task, USER_SAID, slot)] = value
        given |= bit(slot)
        said |= 0 if log.whole[row] and value == state[at(task, TRACKED, slot)] else bit(slot)
    cleared = state[layout.WISHED] & ~given if log.whole[row] else 0
    if relaxes and log.user_act[row] == layout.AFFIRM:
        cleared |= bit(state[SUBJECT]) & ~given
    for slot in bits_of(cleared):
        state[at(task, USER_SAID, slot)] = slot
    state[USER_ACT], state[USER_INFORMS] = log.user_act[row], said | cleared
    if relaxes and state[USER_ACT] == layout.INFORM and _changed(task, log, row, state) & bit(state[SUBJECT]):
        state[USER_ACT] = layout.AFFIRM
    tracker.hear(task, state, room)
    state[UTTERANCES] += state[UTTERANCES] % 2 == 0
    state[layout.STATED] |= said | cleared
    state[STANDING] &= ~state[layout.DROPPED]
    if relaxes and state[USER_ACT] == layout.DENY:
        state[layout.INSISTED] |= bit(state[SUBJECT])


@inner
def _take_hindsight(task: Stock, log: FlexibleLog, first: int, end: int, state: State) -> None:
    state[GOAL] = NOTHING
    for row in range(first, end):
        for value in log.values[log.starts[row] : log.starts[row + 1] if log.action[row] == NOTHING else 0]:
            slot = task.slot_of[value]
            if state[STANDING] & bit(slot):
                state[layout.FLEXIBLE] |= 0 if value == state[at(task, WISHES, slot)] else bit(slot)
            elif is_wish(task, value):
                state[at(task, WISHES, slot)] = value
                state[STANDING] |= bit(slot)


@kernel
def _follow(task: Stock, log: FlexibleLog, first: int, end: int, states: States, room: Room) -> None:
    place = 0
    for dialogue in range(first, end):
        state = states[place]
        tracker.begin(task, state)
        if log.goal[dialogue] == NOTHING:
            _take_hindsight(task, log, log.firsts[dialogue], log.firsts[dialogue + 1], state)
        else:
            user.take_goal(task, state, log.goal[dialogue])
        for row in range(log.firsts[dialogue], log.firsts[dialogue + 1]):
            if log.action[row] == NOTHING:
                _hear(task, log, row, state, room)
                continue
            place += 1
            state = states[place]
            carry_on(states[place - 1], state)
            if log.unnamed[row]:
                log.action[row] = _way_out(task, log, row, log.firsts[dialogue + 1], state)
            if log.action[row] != UNMAPPED:
                tracker.speak(task, state, log.action[row], room)
        place += 1


@kernel
def _take_estimated_turns(task: Stock, states: States, rows: Int64s, actions: Int64s, room: Room) -> None:
    for position in range(len(rows)):
        state = states[rows[position]]
        tracker.speak(task, state, actions[position], room)
        user.reply(task, state, room)
        state[OUTCOME] = ONGOING
        tracker.hear(task, state, room)


class FlexibleFollower(FlexibleSimulator, Follower):
    farewell = "give_up"

    def estimates_replies(self, states: States) -> Flags:
        return np.asarray(states[:, GOAL] == NOTHING)

    def _follow(self, log: FlexibleLog, first: int, end: int, states: States) -> None:
        _follow(self.task.arrays, log, first, end, states, self._room)

    def _take_estimated_turns(self, states: States, rows: Int64s, actions: Int64s) -> None:
        _take_estimated_turns(self.task.arrays, states, rows, actions, self._room)
