"""The rule policy and the information-gain rescue. They see the tracker and the tables, never the goal."""

from auditor.core.kernels import Flags, Int64s, bit, bit_count, inner, kernel, lowest_bit
from auditor.domain.index import information_gain
from auditor.simulation.multi_domain import tracker
from auditor.simulation.multi_domain.layout import (
    ACTIVE,
    ASSUMED,
    BOOK,
    BYE,
    COLUMN,
    CONSTRAINTS,
    DETAILS,
    FILLED,
    NAME,
    NO_OFFER,
    NOTHING,
    OFFER,
    OFFERED,
    OPEN,
    QUESTIONS,
    REQMORE,
    WANTS_BOOKING,
    Buffers,
    Move,
    Task,
    move_of,
)
from auditor.simulation.state import MATCHES, State, States


@inner
def _weight(move: Move, asked: int) -> int:
    """A no-offer or booking weighs most; then answers, an offer, questions, other informs, and pleasantries."""
    weight = bit_count(move.acts & (NO_OFFER | BOOK)) << 40 | bit_count(move.informs & asked) << 32
    weight |= bit_count(move.acts & OFFER) << 24 | bit_count(move.requests) << 16 | bit_count(move.informs) << 8
    return weight | bit_count(move.acts & BYE) << 1 | bit_count(move.acts & REQMORE)


@inner
def nearest_action(task: Task, move: Move, asked: int, banned: Flags) -> int:
    """The action that does the weightiest part of `move` and nothing else; failing that, the first one allowed.

    `asked` holds the user's open requests. `banned` can be empty.
    """
    best, most = NOTHING, -1
    for action in range(len(task.actions)):
        own = move_of(task, action)
        beyond = own.acts & ~move.acts | own.informs & ~move.informs | own.requests & ~move.requests
        weight = _weight(own, asked) if beyond == 0 and own.domain in (move.domain, NOTHING) else 0
        if weight > most and not (len(banned) and banned[action]):
            best, most = action, weight
    return best


@inner
def _by_rule(task: Task, state: State) -> Move:
    domain = state[ACTIVE]
    if domain == NOTHING:
        return Move(domain, REQMORE, 0, 0)
    if state[MATCHES] == 0:
        # Before saying that there is nothing, ask about the values that the user never wished for.
        assumed = state[ASSUMED] & task.domains[domain, CONSTRAINTS]
        return Move(domain, 0 if assumed else NO_OFFER, 0, assumed)
    waiting = state[OPEN] != 0 or state[WANTS_BOOKING] & bit(domain) != 0
    if state[OPEN] & task.domains[domain, NAME] or (waiting and not state[OFFERED] & bit(domain)):
        return Move(domain, OFFER, 0, 0)
    if state[OPEN] or not waiting:
        return Move(domain, REQMORE, state[OPEN], 0)
    missing = task.domains[domain, DETAILS] & ~tracker.given(state)
    return Move(domain, 0 if missing else BOOK, 0, missing)


@inner
def _best_question(task: Task, state: State, banned: Flags, buffers: Buffers) -> int:
    domain, best, most = state[ACTIVE], NOTHING, 0.0
    matches = tracker.list_matching_rows(task, state, domain, buffers)
    slots = task.domains[domain, QUESTIONS] & ~state[FILLED]
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        action = nearest_action(task, Move(domain, 0, 0, bit(slot)), 0, banned)
        if move_of(task, action).requests == bit(slot):
            gain = information_gain(task.table, task.slots[slot, COLUMN], matches, buffers.search)
            if gain > most:
                best, most = action, gain
    return best


@kernel
def choose(
    task: Task, states: States, rows: Int64s, by_gain: bool, banned: Flags, buffers: Buffers, actions: Int64s
) -> None:
    """By rule. With `by_gain`, the most telling question comes first while several rows match (DDR, section 3.2.1)."""
    for position in range(len(rows)):
        state, action = states[rows[position]], NOTHING
        if by_gain and state[MATCHES] > 1:
            action = _best_question(task, state, banned[position], buffers)
        if action == NOTHING:
            action = nearest_action(task, _by_rule(task, state), state[OPEN], banned[position])
        actions[position] = action
