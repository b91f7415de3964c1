"""The detailed view: what the assistant remembers of each slot, and what the table says of it."""

from auditor.core.kernels import Floats, Int64s, bit, flag_bits, inner, kernel
from auditor.simulation.slot_filling import layout, system
from auditor.simulation.slot_filling.layout import COLUMN, FILLED, NOTHING, Buffers, Task
from auditor.simulation.state import MATCHES, TURN, State, States, bits_of

_OF_SLOTS = (
    *("filled", "unknown", "theirs", "wished", "dont_care", "user_informs", "unconfirmed", "unchecked", "assumed"),
    *("user_requests", "requested", "answered", "owed", "asked", "asked_back"),
    *("searched", "has_value", "no_match", "blocking", "booking", "completion"),
)
_OF_THE_DIALOGUE = ("wants_booking", "booking_accepted", "booking_denied", "no_matches", "idle_turns", "turn")
_LONG_IDLE = 3
_ROWS_LOOKED_AT = 5000
"""So that a turn takes no longer with a larger table."""


def detail_names(slots: list[str]) -> list[str]:
    return [*(f"{group}:{slot}" for group in _OF_SLOTS for slot in slots), *_OF_THE_DIALOGUE]


@inner
def _blocking(task: Task, state: State, buffers: Buffers) -> int:
    """With no matches, the slots without any one of which there would be some."""
    blocking = 0
    for slot in bits_of(state[FILLED] if state[MATCHES] == 0 else 0):
        blocking |= bit(slot) if system.count_matches(task, state, state[FILLED] ^ bit(slot), buffers) else 0
    return blocking


@inner
def _in_the_table(task: Task, state: State, buffers: Buffers) -> tuple[int, int]:
    """The slots that are searched, and those for which some matching row has a value to tell."""
    searched = valued = 0
    rows = buffers.search.rows[: system.list_first_rows(task, state, _ROWS_LOOKED_AT, buffers)]
    for slot in range(len(task.slots)):
        searched |= bit(slot) if task.slots[slot, COLUMN] != NOTHING else 0
        for row in rows if searched & bit(slot) else rows[:1]:
            if task.cells[slot, row] != NOTHING:
                valued |= bit(slot)
                break
    return searched, valued


@inner
def _detail(task: Task, state: State, buffers: Buffers, features: Floats) -> None:
    filled, theirs, requested = state[FILLED], state[layout.THEIRS], state[layout.REQUESTED]
    dont_care, unconfirmed = system.holding(task, state, layout.DONT_CARE), theirs & ~state[layout.CONFIRMED]
    searched, valued = _in_the_table(task, state, buffers)
    booking, start = bit(task.booking_slot), 0
    for members in (
        filled,
        ~(-1 << len(task.slots) | filled | requested),
        theirs,
        theirs & ~(dont_care | requested),
        dont_care,
        state[layout.USER_INFORMS],
        unconfirmed,
        unconfirmed & ~searched,
        filled & searched & ~(theirs | requested),
        state[layout.OPEN],
        requested,
        state[layout.ANSWERED],
        requested & ~(state[layout.ANSWERED] | booking),
        state[layout.ASKED],
        state[layout.ASKED_BACK],
        searched,
        valued,
        system.holding(task, state, layout.NO_MATCH),
        _blocking(task, state, buffers),
        booking,
        bit(task.completion_slot),
    ):
        flag_bits(features, start, members)
        start += len(task.slots)
    features[start] = requested & booking != 0
    features[start + 1] = state[layout.BOOKING_REPLY] == bit(layout.THANKS)
    features[start + 2] = state[layout.BOOKING_REPLY] == bit(layout.DENY)
    features[start + 3] = state[MATCHES] == 0
    features[start + 4] = min(state[layout.IDLE_TURNS] / _LONG_IDLE, 1)
    features[start + 5] = min(2 * state[TURN] / task.max_turns, 1)


@kernel
def detail(task: Task, states: States, rows: Int64s, buffers: Buffers, features: Floats) -> None:
    """`features` starts as zeros."""
    for position in range(len(rows)):
        _detail(task, states[rows[position]], buffers, features[position])
