"""Following logged dialogues: the tracker's state before each system action, and the user's where the goal is known."""

from typing import NamedTuple

from auditor.core.kernels import Flags, Int32s, Int64s, bit, inner, kernel, lowest_bit
from auditor.simulation.slot_filling import memory, system, user
from auditor.simulation.slot_filling.layout import (
    ACTION,
    BLOCKS_START,
    DONT_CARE,
    FEATURE_MATCHES,
    FILLED,
    GOAL,
    INFORM,
    NOTHING,
    OPEN,
    PENDING,
    REMEMBERED,
    TRACKED,
    USER_ACT,
    USER_INFORMS,
    USER_SAID,
    Buffers,
    Task,
    at,
    word,
)
from auditor.simulation.state import MATCHES, TURN, UTTERANCES, State, States


class Script(NamedTuple):
    """Logged dialogues as numbers. Dialogue d has the rows from `firsts[d]` to `firsts[d + 1]`; a user opens each."""

    firsts: Int64s
    goal: Int32s
    """By dialogue; NOTHING if unknown."""
    action: Int32s
    """By row; NOTHING on the user's."""
    act: Int32s
    requests: Int64s
    whole: Flags
    """The row gives the whole state, rather than informs."""
    starts: Int64s
    slots: Int32s
    values: Int32s


@inner
def _hear(task: Task, script: Script, row: int, state: State, buffers: Buffers) -> None:
    """Add a logged utterance to the user's reply."""
    said = given = 0
    for entry in range(script.starts[row], script.starts[row + 1]):
        slot, value = script.slots[entry], script.values[entry]
        given |= bit(slot)
        if not script.whole[row] or value != state[at(task, TRACKED, slot)]:
            state[at(task, USER_SAID, slot)] = value
            said |= bit(slot)
    dropped = state[FILLED] & ~given if script.whole[row] else 0
    while dropped:
        slot = lowest_bit(dropped)
        dropped &= dropped - 1
        if state[at(task, TRACKED, slot)] != word(slot, DONT_CARE):
            state[at(task, USER_SAID, slot)] = word(slot, DONT_CARE)
            said |= bit(slot)
    state[USER_ACT] = script.act[row]
    state[USER_INFORMS] |= said
    state[OPEN] |= script.requests[row]
    memory.hear(task, state, said, buffers)
    while said and state[GOAL] != NOTHING:
        slot = lowest_bit(said)
        said &= said - 1
        wanted = task.goals[state[GOAL], slot]
        if task.noise_corrupts_memory or wanted != NOTHING:
            state[at(task, REMEMBERED, slot)] = (
                state[at(task, USER_SAID, slot)] if task.noise_corrupts_memory else wanted
            )
        if wanted != NOTHING:
            state[PENDING] &= ~bit(slot)


@inner
def _act(task: Task, script: Script, row: int, state: State, buffers: Buffers) -> None:
    action, told = script.action[row], NOTHING
    for entry in range(script.starts[row], script.starts[row + 1]):
        if task.actions[action, 0] == INFORM and script.slots[entry] == task.actions[action, 1]:
            told = script.values[entry]
    system.speak(task, state, action, told, buffers)
    state[TURN] += 1
    if state[GOAL] != NOTHING:
        # The simulated user takes the action in. What they chose to say back is undone: the log has that.
        pending = state[PENDING]
        user.reply(task, state)
        state[PENDING] |= state[USER_INFORMS] & pending
    state[USER_INFORMS] = state[OPEN] = 0


@inner
def _note_hindsight(task: Task, script: Script, first: int, end: int, state: State) -> None:
    """Without a goal, the user's fields hold all that they ever ask for, and their last word on each slot."""
    for row in range(first, end):
        if script.action[row] == NOTHING:
            state[PENDING] |= script.requests[row]
            for entry in range(script.starts[row], script.starts[row + 1]):
                state[at(task, REMEMBERED, script.slots[entry])] = script.values[entry]


@kernel
def follow(task: Task, script: Script, first: int, end: int, states: States, buffers: Buffers) -> None:
    """Fill blank `states`, for each of the dialogues `first` to `end`: one before each action, and one at its end."""
    place = 0
    for dialogue in range(first, end):
        state, goal = states[place], script.goal[dialogue]
        for field in range(BLOCKS_START, len(state)):
            state[field] = NOTHING
        state[ACTION], state[GOAL], state[UTTERANCES] = NOTHING, goal, 1
        state[MATCHES] = state[FEATURE_MATCHES] = task.table_rows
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
            # Field 0 is the random stream, and each state keeps its own.
            for field in range(1, len(state)):
                state[field] = states[place - 1, field]
            _act(task, script, row, state, buffers)
            # The features have no room for turns past the limit.
            state[UTTERANCES] = min(2 * state[TURN], task.max_turns + 2) + 1
        place += 1
