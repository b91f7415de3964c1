"""The information-gain rescue (DDR, section 3.2.1). It sees the tracker and the table, never the goal."""

from auditor.core.kernels import Flags, Int64s, bit, inner, kernel
from auditor.domain.index import information_gain
from auditor.simulation.slot_filling import system
from auditor.simulation.slot_filling.layout import (
    COLUMN,
    CONFIRM_ANSWER,
    FILLED,
    INFORM_ACTION,
    NOTHING,
    OPEN,
    REQUEST_ACTION,
    THANKS,
    USER_ACT,
    Buffers,
    Task,
)
from auditor.simulation.state import MATCHES, State, States


@inner
def _best_question(task: Task, state: State, banned: Flags, buffers: Buffers) -> int:
    best, most = NOTHING, 0.0
    matches = system.list_matching_rows(task, state, buffers) if state[MATCHES] > 1 else 0
    for slot in range(len(task.slots)):
        action, column = task.slots[slot, REQUEST_ACTION], task.slots[slot, COLUMN]
        if action == NOTHING or column == NOTHING or banned[action] or state[FILLED] & bit(slot):
            continue
        gain = information_gain(task.table, column, matches, buffers.search)
        if gain > most:
            best, most = action, gain
    return best


@inner
def _choose(task: Task, state: State, banned: Flags, buffers: Buffers) -> int:
    """The paper answers or books only at one match. Rows that no question tells apart are treated as one."""
    question = _best_question(task, state, banned, buffers)
    if question != NOTHING:
        return question
    for slot in range(len(task.slots)):
        answer = task.slots[slot, INFORM_ACTION]
        if state[OPEN] & bit(slot) and slot != task.booking_slot and answer != NOTHING and not banned[answer]:
            return int(answer)
    booking = task.slots[task.completion_slot, INFORM_ACTION]
    if state[OPEN] & bit(task.booking_slot) and not banned[booking]:
        return int(booking)
    # The paper's "common" reply: part when the user does, and otherwise invite them to go on.
    parting = state[USER_ACT] == THANKS and state[FILLED] & bit(task.completion_slot)
    chosen = NOTHING
    for action in range(len(task.actions)):
        if not banned[action] and (
            chosen == NOTHING or task.actions[action, 0] == (THANKS if parting else CONFIRM_ANSWER)
        ):
            chosen = action
    return chosen


@kernel
def choose_by_gain(task: Task, states: States, rows: Int64s, banned: Flags, buffers: Buffers, actions: Int64s) -> None:
    for position in range(len(rows)):
        actions[position] = _choose(task, states[rows[position]], banned[position], buffers)
