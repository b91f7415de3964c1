"""Following logged dialogues, and going on from a logged state with an action that it did not take.

Where the goal is known, the simulated user replies. Where it is not, the reply is estimated from what the real one said
elsewhere in the dialogue.
"""

from typing import NamedTuple

import numpy as np

from auditor.core.kernels import Flags, Int32s, Int64s, bit, inner, kernel
from auditor.simulation.following import UNMAPPED, Follower, carry_on
from auditor.simulation.slot_filling import memory, system, user
from auditor.simulation.slot_filling.layout import (
    ACTION,
    ANSWERED,
    ASKED,
    DONT_CARE,
    FILLED,
    GOAL,
    INFORM,
    NOTHING,
    OPEN,
    PENDING,
    REMEMBERED,
    REQUEST,
    SYSTEM_INFORMS,
    SYSTEM_SAID,
    THANKS,
    THEIRS,
    TRACKED,
    USER_ACT,
    USER_INFORMS,
    USER_SAID,
    Buffers,
    Task,
    at,
    word,
)
from auditor.simulation.slot_filling.simulator import SlotFillingSimulator
from auditor.simulation.state import TURN, UTTERANCES, State, States, bits_of


class LogArrays(NamedTuple):
    """Logged dialogues as numbers. Dialogue d has the rows from `firsts[d]` to `firsts[d + 1]`; a user opens each."""

    firsts: Int64s
    goal: Int32s
    """By dialogue; NOTHING if unknown."""
    action: Int32s
    """By row; NOTHING on the user's."""
    beyond: Flags
    """A system turn says more than its action."""
    act: Int32s
    requests: Int64s
    whole: Flags
    """The row gives the whole state, rather than informs."""
    starts: Int64s
    slots: Int32s
    values: Int32s


@inner
def _hear(task: Task, script: LogArrays, row: int, state: State, buffers: Buffers) -> None:
    """Add a logged utterance to the user's reply."""
    said = given = 0
    for entry in range(script.starts[row], script.starts[row + 1]):
        slot, value = script.slots[entry], script.values[entry]
        given |= bit(slot)
        if not script.whole[row] or value != state[at(task, TRACKED, slot)]:
            state[at(task, USER_SAID, slot)] = value
            said |= bit(slot)
    for slot in bits_of(state[FILLED] & ~given if script.whole[row] else 0):
        if state[at(task, TRACKED, slot)] != word(slot, DONT_CARE):
            state[at(task, USER_SAID, slot)] = word(slot, DONT_CARE)
            said |= bit(slot)
    state[USER_ACT] = script.act[row]
    state[USER_INFORMS] |= said
    state[OPEN] |= script.requests[row]
    memory.hear(task, state, said, buffers)
    for slot in bits_of(said if state[GOAL] != NOTHING else 0):
        wanted = task.goals[state[GOAL], slot]
        if task.noise_corrupts_memory or wanted != NOTHING:
            state[at(task, REMEMBERED, slot)] = (
                state[at(task, USER_SAID, slot)] if task.noise_corrupts_memory else wanted
            )
        if wanted != NOTHING:
            state[PENDING] &= ~bit(slot)


@inner
def _speak(task: Task, state: State, action: int, told: int, buffers: Buffers) -> None:
    system.speak(task, state, action, told, buffers)
    state[TURN] += 1
    # The features have no room for turns past the limit.
    state[UTTERANCES] = min(2 * state[TURN], task.max_turns + 2) + 1


@inner
def _take_in(task: Task, script: LogArrays, row: int, state: State, buffers: Buffers) -> None:
    """What a system turn says beyond its action. It is held to those values too."""
    told = 0
    for entry in range(script.starts[row], script.starts[row + 1]):
        slot = script.slots[entry]
        state[at(task, SYSTEM_SAID, slot)] = script.values[entry]
        state[THEIRS] &= -1 if script.values[entry] == state[at(task, TRACKED, slot)] else ~bit(slot)
        told |= bit(slot)
    system.track(task, state, told, SYSTEM_SAID, buffers)
    state[ANSWERED] |= told
    state[OPEN] &= ~told
    state[ASKED] |= script.requests[row]


@inner
def _act(task: Task, script: LogArrays, row: int, state: State, buffers: Buffers) -> None:
    action, told = script.action[row], NOTHING
    for entry in range(script.starts[row], script.starts[row + 1]):
        if task.actions[action, 0] == INFORM and script.slots[entry] == task.actions[action, 1]:
            told = script.values[entry]
    _speak(task, state, action, told, buffers)
    # A booking only repeats what it books.
    if script.beyond[row] and task.actions[action, 1] != task.completion_slot:
        _take_in(task, script, row, state, buffers)
    if state[GOAL] != NOTHING:
        # The simulated user takes the action in. What they chose to say back is undone: the log has that.
        pending = state[PENDING]
        user.reply(task, state)
        state[PENDING] |= state[USER_INFORMS] & pending
    state[USER_INFORMS] = state[OPEN] = 0


@inner
def _note_hindsight(task: Task, script: LogArrays, first: int, end: int, state: State) -> None:
    """Without a goal, the user's fields hold all that they ever ask for, and their last word on each slot."""
    for row in range(first, end):
        if script.action[row] == NOTHING:
            state[PENDING] |= script.requests[row]
            for entry in range(script.starts[row], script.starts[row + 1]):
                state[at(task, REMEMBERED, script.slots[entry])] = script.values[entry]


@kernel
def follow(task: Task, script: LogArrays, first: int, end: int, states: States, buffers: Buffers) -> None:
    """Fill blank `states`, for each of the dialogues `first` to `end`: one before each turn, and one at its end."""
    place = 0
    for dialogue in range(first, end):
        state, goal = states[place], script.goal[dialogue]
        system.begin(task, state)
        state[GOAL] = goal
        if goal == NOTHING:
            _note_hindsight(task, script, script.firsts[dialogue], script.firsts[dialogue + 1], state)
        else:
            state[PENDING] = task.goal_masks[goal, 0] | task.goal_masks[goal, 1]
        for row in range(script.firsts[dialogue], script.firsts[dialogue + 1]):
            if script.action[row] == NOTHING:
                _hear(task, script, row, state, buffers)
                continue
            place += 1
            state = states[place]
            carry_on(states[place - 1], state)
            if script.action[row] == UNMAPPED:
                _take_in(task, script, row, state, buffers)
            else:
                _act(task, script, row, state, buffers)
        place += 1


@inner
def _estimate_reply(task: Task, state: State) -> None:
    act, slot = task.actions[state[ACTION], 0], task.actions[state[ACTION], 1]
    state[USER_INFORMS] = 0
    if slot == NOTHING or (act == INFORM and not state[SYSTEM_INFORMS]):
        return
    their_word, they_ask = state[at(task, REMEMBERED, slot)], state[PENDING] & bit(slot)
    has_a_wish = their_word != NOTHING and their_word != word(slot, DONT_CARE) and not they_ask
    if act == REQUEST and they_ask and not state[FILLED] & bit(slot):
        state[OPEN] |= bit(slot)
        state[USER_ACT] = REQUEST
    elif act == REQUEST or (has_a_wish and their_word != state[at(task, TRACKED, slot)]):
        answer = state[at(task, TRACKED, slot)] if they_ask else their_word if has_a_wish else word(slot, DONT_CARE)
        state[at(task, USER_SAID, slot)], state[USER_INFORMS], state[USER_ACT] = answer, bit(slot), INFORM
    else:
        state[OPEN] &= ~bit(slot)
        state[USER_ACT] = REQUEST if state[OPEN] else THANKS


@kernel
def _take_estimated_turns(task: Task, states: States, rows: Int64s, actions: Int64s, buffers: Buffers) -> None:
    for position in range(len(rows)):
        state = states[rows[position]]
        _speak(task, state, actions[position], NOTHING, buffers)
        _estimate_reply(task, state)
        memory.hear(task, state, state[USER_INFORMS], buffers)


class SlotFillingFollower(SlotFillingSimulator, Follower):
    farewell = "thanks"

    def estimates_replies(self, states: States) -> Flags:
        return np.asarray(states[:, GOAL] == NOTHING)

    def _follow(self, log: LogArrays, first: int, end: int, states: States) -> None:
        follow(self.task.arrays, log, first, end, states, self.buffers)

    def _take_estimated_turns(self, states: States, rows: Int64s, actions: Int64s) -> None:
        _take_estimated_turns(self.task.arrays, states, rows, actions, self.buffers)
