"""From a summary action to what the system says."""

from auditor.core.kernels import bit, inner, kernel
from auditor.domain.index import meets
from auditor.simulation.belief import layout
from auditor.simulation.belief.layout import (
    LAST_OFFER,
    NOTHING,
    OFFERS,
    SLOT_ACTIONS,
    SYSTEM_ACT,
    SYSTEM_ROW,
    SYSTEM_SLOTS,
    Buffers,
    Task,
    dont_care,
    general_action,
)
from auditor.simulation.belief.lookup import accepted_slots, find_rows
from auditor.simulation.belief.tracker import belief, belief_in_none, likely_value, open_requests
from auditor.simulation.state import State, below


@inner
def row_meets(task: Task, value: int, row: int) -> bool:
    return bool(task.meanings[value] == NOTHING or meets(task.table, task.meanings[value], row))


@inner
def named_value(task: Task, state: State) -> int:
    """The name that the user seems to have given, or NOTHING."""
    name = task.constraints
    given = belief(task, state, name, 0) > belief_in_none(task, state, name)
    value = likely_value(task, state, name, 0)
    return value if given and value != dont_care(task, name) else NOTHING


@inner
def _ask(task: Task, state: State, slot: int, act: int) -> None:
    """Where belief gives no value to confirm or choose from, the slot's first ones stand in."""
    state[SYSTEM_ACT], state[SYSTEM_SLOTS] = act, bit(slot)
    if act != layout.ASK:
        default = dont_care(task, slot) + 1
        first = likely_value(task, state, slot, 0) if belief(task, state, slot, 0) else default
        state[task.at.system_values + slot] = first
        if act == layout.CHOICE:
            other = default if first != default else dont_care(task, slot)
            state[layout.SECOND_CHOICE] = likely_value(task, state, slot, 1) if belief(task, state, slot, 1) else other


@inner
def _was_offered(task: Task, state: State, row: int) -> bool:
    times = 0
    for field in range(task.at.offers, task.at.offers + state[OFFERS]):
        times += state[field] == row
    return times > 0


@inner
def _offer(task: Task, state: State, row: int, slots: int) -> None:
    state[SYSTEM_ACT], state[SYSTEM_SLOTS] = layout.OFFER, slots | bit(task.constraints)
    state[SYSTEM_ROW] = state[LAST_OFFER] = row
    if not _was_offered(task, state, row):
        state[task.at.offers + state[OFFERS]] = row
        state[OFFERS] += 1


@inner
def _report_none(task: Task, state: State, act: int, slots: int) -> None:
    state[SYSTEM_ACT] = act
    for slot in range(task.constraints):
        if slots & bit(slot) and state[task.at.accepted + slot] != dont_care(task, slot):
            state[SYSTEM_SLOTS] |= bit(slot)
            state[task.at.system_values + slot] = state[task.at.accepted + slot]


@inner
def _search(task: Task, state: State, wants_another: bool, buffers: Buffers) -> None:
    """Offer the last entry if it still matches, else the first; or, for an alternative, the first not yet offered."""
    slots = accepted_slots(task, state)
    found = find_rows(task, state, slots, buffers, True, state[OFFERS] + 1)
    row = NOTHING if wants_another else state[LAST_OFFER]
    for slot in range(task.constraints):
        if row != NOTHING and slots & bit(slot) and not row_meets(task, state[task.at.accepted + slot], row):
            row = NOTHING
    for match in buffers.search.rows[:found]:
        if row != NOTHING:
            break
        if not (wants_another and _was_offered(task, state, match)):
            row = match
    if row != NOTHING:
        _offer(task, state, row, slots)
        return
    _report_none(task, state, layout.NO_MORE if found else layout.NO_MATCH, slots)


@inner
def _answer(task: Task, state: State) -> None:
    """Tell what was asked about the entry named or last offered. With no such entry or question, any will do."""
    name, row = named_value(task, state), state[LAST_OFFER]
    if name != NOTHING and (row == NOTHING or task.cells[task.constraints, row] != name):
        row = task.meanings[name]
        if row == NOTHING:
            _report_none(task, state, layout.NO_MATCH, 0)
            state[SYSTEM_SLOTS], state[task.at.system_values + task.constraints] = bit(task.constraints), name
            return
    slots = open_requests(task, state)
    if not slots:
        other = below(state, task.slot_count - 1)
        slots = bit(other + (other >= task.constraints))
    _offer(task, state, below(state, task.table_rows) if row == NOTHING else row, slots)


@kernel
def speak(task: Task, state: State, action: int, buffers: Buffers) -> None:
    state[layout.ACTION] = action
    general = action - general_action(task, 0)
    if general != layout.DO_REPEAT:
        if state[SYSTEM_ACT] in (layout.NO_MATCH, layout.NO_MORE):
            state[OFFERS] = 0
        state[SYSTEM_SLOTS], state[SYSTEM_ROW], state[layout.SECOND_CHOICE] = 0, NOTHING, NOTHING
        for slot in range(task.constraints + 1):
            state[task.at.system_values + slot] = NOTHING
    if general < 0:
        _ask(task, state, action // len(SLOT_ACTIONS), action % len(SLOT_ACTIONS))
    elif general == layout.DO_BY_NAME:
        _answer(task, state)
    elif general <= layout.DO_ALTERNATIVES:
        _search(task, state, general == layout.DO_ALTERNATIVES, buffers)
    elif general == layout.DO_BYE:
        state[SYSTEM_ACT] = layout.GOODBYE
    elif general == layout.DO_REQMORE:
        state[SYSTEM_ACT] = layout.ANYTHING_ELSE
    elif general == layout.DO_RESTART:
        state[SYSTEM_ACT] = layout.SILENCE
    for slot in range(task.slot_count):
        if state[SYSTEM_ACT] == layout.OFFER and state[SYSTEM_SLOTS] & bit(slot):
            state[task.at.requested + slot] = 0
