"""Going on from a logged state with an action that the log did not take.

No user is simulated. The reply to such an action is estimated: the logged one, with answers to any questions taken
from the user's last word on each slot.
"""

from auditor.core.kernels import Int64s, inner, kernel
from auditor.simulation.multi_domain import system, tracker
from auditor.simulation.multi_domain.layout import (
    ACTIVE,
    ASSUMED,
    NOTHING,
    PENDING,
    SLOTS,
    TOLD,
    TRACKED,
    USER_INFORMS,
    USER_SAID,
    Buffers,
    Task,
    at,
    dont_care,
    move_of,
)
from auditor.simulation.state import TURN, UTTERANCES, State, States, bits_of


@inner
def _remember(task: Task, state: State, slots: int, source: State, block: int) -> None:
    for slot in bits_of(slots):
        state[at(task, TOLD, slot)] = source[at(task, block, slot)]


@inner
def note_hindsight(task: Task, states: States, first: int, last: int) -> None:
    """In the user's fields of each state: the slots of the logged reply, and a value for every slot that has one."""
    for place in range(first, last):
        _remember(task, states[place], tracker.given(states[last]) & ~states[last, ASSUMED], states[last], TRACKED)
        states[place, PENDING] = states[place + 1, USER_INFORMS] & tracker.given(states[place + 1])
        _remember(task, states[place], states[place, PENDING], states[place + 1], TRACKED)


@kernel
def take_estimated_turns(task: Task, states: States, rows: Int64s, actions: Int64s, buffers: Buffers) -> None:
    for position in range(len(rows)):
        state, move = states[rows[position]], move_of(task, actions[position])
        domain = state[ACTIVE]
        system.speak(task, state, move, False, buffers)
        informs = (state[PENDING] | move.requests) & task.domains[domain, SLOTS]
        for slot in bits_of(informs):
            value = state[at(task, TOLD, slot)]
            state[at(task, USER_SAID, slot)] = dont_care(slot) if value == NOTHING else value
        if informs:
            tracker.hear(task, state, domain, informs, 0, False, buffers)
        state[UTTERANCES] = 2 * state[TURN] + 1
        tracker.end_exchange(task, state, domain, buffers)
