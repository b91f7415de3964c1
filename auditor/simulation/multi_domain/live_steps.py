"""The tracker's steps in a live dialogue, one turn at a time."""

from auditor.core.kernels import bit, inner, kernel
from auditor.domain.index import find_matches
from auditor.simulation.multi_domain import system, tracker
from auditor.simulation.multi_domain.layout import (
    ASSUMED,
    BOOKED,
    CONSTRAINTS,
    ENTRY,
    NAME,
    NOTHING,
    OFFERED,
    OPEN,
    REQUESTED,
    ROWS,
    SLOTS,
    SYSTEM_SAID,
    WANTS_BOOKING,
    Buffers,
    Move,
    Task,
    at,
    of,
)
from auditor.simulation.state import TURN, UTTERANCES, State, bits_of


@inner
def _take_back_own_values(task: Task, state: State, domain: int, buffers: Buffers) -> None:
    """They described an entry that is no longer on offer, and are nobody's wishes."""
    assumed = state[ASSUMED] & task.domains[domain, CONSTRAINTS]
    for slot in bits_of(assumed):
        state[at(task, SYSTEM_SAID, slot)] = NOTHING
    tracker.track(task, state, domain, assumed, SYSTEM_SAID, buffers)
    state[ASSUMED] &= ~assumed


@kernel
def open_dialogue(task: Task, state: State) -> None:
    tracker.begin(task, state)


@kernel
def hear_user(
    task: Task, state: State, domain: int, informs: int, requests: int, books: bool, buffers: Buffers
) -> None:
    """The values are in USER_SAID. If they rule out the entry on offer, what was asked about it is open again."""
    offered = state[OFFERED]
    tracker.hear(task, state, domain, informs, requests, books, buffers)
    if state[of(task, ENTRY, domain)] == NOTHING:
        _take_back_own_values(task, state, domain, buffers)
    if offered != state[OFFERED]:
        state[OPEN] |= task.domains[domain, NAME] | state[REQUESTED] & task.domains[domain, SLOTS]
    # Simulated users ask for an offer first. Others just ask about one, or for its booking, and mean the same.
    if (state[OPEN] or state[WANTS_BOOKING] & bit(domain)) and not state[OFFERED] & bit(domain):
        state[OPEN] |= task.domains[domain, NAME]
    tracker.end_exchange(task, state, NOTHING, buffers)


@kernel
def list_wished_rows(task: Task, state: State, domain: int, buffers: Buffers) -> int:
    """Leave the rows that meet the user's own wishes in `buffers.search.rows`."""
    count = tracker.gather_terms(task, state, task.domains[domain, CONSTRAINTS] & ~state[ASSUMED], buffers)
    return find_matches(task.table, buffers.terms[:count], task.domains[domain, ROWS], buffers.search, True)


@kernel
def change_entry(task: Task, state: State, domain: int, row: int, buffers: Buffers) -> None:
    _take_back_own_values(task, state, domain, buffers)
    state[of(task, ENTRY, domain)] = row
    state[OFFERED] &= ~bit(domain)
    state[BOOKED] &= ~bit(domain)


@kernel
def take_system_turn(task: Task, state: State, move: Move, refused: bool, buffers: Buffers) -> None:
    system.speak(task, state, move, refused, buffers)
    state[UTTERANCES] = 2 * state[TURN] + 1
    tracker.end_exchange(task, state, NOTHING, buffers)
