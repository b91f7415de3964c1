"""What the view `prospective` adds to the detailed one: what is still unsaid, and what it could cost."""

import math

from auditor.core.kernels import Floats, Int32s, Int64s, bit, bit_count, flag_bits, inner, kernel
from auditor.simulation.slot_filling import layout, system
from auditor.simulation.slot_filling.layout import COLUMN, FILLED, NOTHING, Buffers, Task
from auditor.simulation.state import MATCHES, State, States, bits_of

_OF_SLOTS = ("narrows", "unsaid_wish", "unsaid_clash", "unsaid_request")
_OF_THE_DIALOGUE = ("matches", "one_match", "wishes", "owed_answers", "answers", "user_thanks", "user_said_more")
_ROWS_LOOKED_AT = 100
_LEVELS = 4
"""Shares are rounded up to this many levels, so that similar slots are still a single option."""
_MANY_ROWS, _MANY_SLOTS = 1000, 8


def prospect_names(slots: list[str]) -> list[str]:
    return [*(f"{group}:{slot}" for group in _OF_SLOTS for slot in slots), *_OF_THE_DIALOGUE]


@inner
def _shares(task: Task, slot: int, rows: Int32s, tally: Int32s) -> tuple[float, float]:
    """Of `rows`, those with a value for the slot, and those with the commonest one."""
    valued = most = 0
    for row in rows:
        value = task.cells[slot, row]
        if value != NOTHING:
            tally[value] += 1
            valued, most = valued + 1, max(most, tally[value])
    for row in rows:
        tally[task.cells[slot, row]] = 0
    return valued / len(rows), most / len(rows)


@inner
def _level(share: float) -> float:
    return math.ceil(_LEVELS * share) / _LEVELS


@inner
def _look_ahead(task: Task, state: State, buffers: Buffers, features: Floats) -> None:
    slots, requested = len(task.slots), state[layout.REQUESTED]
    unfilled = ~(-1 << slots | state[FILLED])
    rows = buffers.search.rows[: system.list_first_rows(task, state, _ROWS_LOOKED_AT, buffers)]
    for slot in bits_of(unfilled if len(rows) else 0):
        valued, commonest = 1.0, 1.0
        if task.slots[slot, COLUMN] != NOTHING:
            valued, commonest = _shares(task, slot, rows, buffers.tally)
        features[slot] = _level(1 - commonest) if valued else 0
        if not requested & bit(slot):
            features[slots + slot] = valued > 0
            features[2 * slots + slot] = _level(valued) if commonest < 1 else 0
    flag_bits(features, 3 * slots, unfilled & ~requested)

    start, asked_for = len(_OF_SLOTS) * slots, requested & ~bit(task.booking_slot)
    features[start] = math.log1p(state[MATCHES]) / math.log1p(_MANY_ROWS)
    features[start + 1] = state[MATCHES] == 1
    features[start + 2] = bit_count(state[layout.THEIRS] & ~system.holding(task, state, layout.DONT_CARE)) / _MANY_SLOTS
    features[start + 3] = bit_count(asked_for & ~state[layout.ANSWERED]) / _MANY_SLOTS
    features[start + 4] = bit_count(asked_for & state[layout.ANSWERED]) / _MANY_SLOTS
    features[start + 5] = state[layout.USER_ACT] == layout.THANKS
    features[start + 6] = state[layout.USER_INFORMS] != 0


@kernel
def look_ahead(task: Task, states: States, rows: Int64s, buffers: Buffers, features: Floats, start: int) -> None:
    """Write the features from `start` on, which are zeros."""
    for position in range(len(rows)):
        _look_ahead(task, states[rows[position]], buffers, features[position, start:])
