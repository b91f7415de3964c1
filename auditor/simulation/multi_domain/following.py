"""Following logged dialogues with the tracker, and going on from a logged state with an action that it did not take.

No user is simulated. The reply to such an action is estimated: the logged one, with answers to any questions taken
from the user's last word on each slot.
"""

from typing import NamedTuple

from auditor.core.kernels import Flags, Int32s, Int64s, bit, inner, kernel
from auditor.simulation.following import UNMAPPED, Follower, carry_on
from auditor.simulation.multi_domain import system, tracker
from auditor.simulation.multi_domain.layout import (
    ACTIVE,
    ACTS,
    ASSUMED,
    BOOK,
    BOOKED,
    CONSTRAINTS,
    COUNT,
    ENTRY,
    FELL,
    NO_BOOK,
    NOTHING,
    OFFERED,
    OPEN,
    OPENED,
    PENDING,
    SLOTS,
    SYSTEM_ASSUMES,
    SYSTEM_DOMAIN,
    TOLD,
    TRACKED,
    USER_BOOKS,
    USER_INFORMS,
    USER_REQUESTS,
    USER_SAID,
    WANTS_BOOKING,
    Buffers,
    Move,
    Task,
    at,
    dont_care,
    move_of,
    of,
)
from auditor.simulation.multi_domain.policies import NONE_BANNED, nearest_action
from auditor.simulation.multi_domain.simulator import MultiDomainSimulator
from auditor.simulation.state import MATCHES, TURN, UTTERANCES, State, States, bits_of

CONFIRMS = 1 << len(ACTS)
"""Among a logged turn's acts: its booking went through, whatever details the log's user acts have missed."""


class LogArrays(NamedTuple):
    """Logged dialogues as numbers. Dialogue d has the utterances from `firsts[d]` to `firsts[d + 1]`.

    A user opens each. Utterance u is made of the rows from `parts[u]` to `parts[u + 1]`.
    """

    firsts: Int64s
    action: Int32s
    """By utterance; NOTHING on the user's. `follow` fills in the others."""
    exact: Flags
    """By utterance. `follow` clears it where the system did more than its action."""
    parts: Int64s
    domain: Int32s
    """By row; NOTHING if it names none, and so concerns the active one."""
    shape: Int32s
    meanings: Int64s
    """[shape, domain]: the acts, informs and requests of a row of that shape."""
    whole: Flags
    """The row gives its domain's whole state, rather than informs."""
    starts: Int64s
    slots: Int32s
    values: Int32s
    named: Int32s
    """By row: the name that the system gave an entry, or NOTHING."""
    bearer_starts: Int64s
    bearers: Int32s
    """The entries of name n are those from `bearer_starts[n]` to `bearer_starts[n + 1]`."""


@inner
def _hear(task: Task, script: LogArrays, row: int, state: State, buffers: Buffers) -> None:
    domain = state[ACTIVE] if script.domain[row] == NOTHING else script.domain[row]
    if domain == NOTHING:
        return
    meaning, said = script.meanings[script.shape[row], domain], 0
    for entry in range(script.starts[row], script.starts[row + 1]):
        said |= bit(script.slots[entry])
        state[at(task, USER_SAID, script.slots[entry])] = script.values[entry]
    if script.whole[row]:
        _take_state(task, state, domain, said, buffers)
        said = 0
    if not script.whole[row] or meaning[0] or meaning[2]:
        tracker.hear(task, state, domain, said, meaning[2], meaning[0] & BOOK != 0, buffers)


@inner
def _take_state(task: Task, state: State, domain: int, given: int, buffers: Buffers) -> None:
    """A logged state overrules the tracker's. The system's own values stay beside it, unless they empty the search."""
    constraints, offered, booked = task.domains[domain, CONSTRAINTS], state[OFFERED], state[BOOKED]
    state[ASSUMED] &= ~given
    for attempt in range(2):
        if attempt and state[of(task, COUNT, domain)] == 0 and state[ASSUMED] & constraints:
            state[ASSUMED] &= ~constraints
            state[FELL] |= state[SYSTEM_DOMAIN] == domain
        slots = given | constraints & ~state[ASSUMED]
        for slot in bits_of(slots & ~given):
            state[at(task, USER_SAID, slot)] = NOTHING
        news = tracker.track(task, state, domain, slots, USER_SAID, buffers) & given
        # A change shows what the user spoke of, unless their acts have.
        if news and (domain == state[ACTIVE] or not state[USER_INFORMS] | state[USER_REQUESTS] | state[USER_BOOKS]):
            state[USER_INFORMS] |= news
            tracker.turn_to(state, domain)
    state[OPENED] |= bit(domain) if given else 0
    # The state takes in the name that was really offered, which is no reason for the offer to lapse.
    state[OFFERED], state[BOOKED] = offered, booked


@inner
def _move(script: LogArrays, utterance: int, state: State) -> Move:
    """A turn's acts in one domain: the active one, unless it speaks only of others."""
    active, rows = int(state[ACTIVE]), range(script.parts[utterance], script.parts[utterance + 1])
    domain = NOTHING
    for row in rows:
        meaning = script.meanings[script.shape[row], script.domain[row]]
        speaks = script.domain[row] != NOTHING and meaning[0] | meaning[1] | meaning[2] != 0
        if speaks and (domain == NOTHING or script.domain[row] == active):
            domain = script.domain[row]
    domain = active if domain == NOTHING else domain
    acts = informs = requests = 0
    for row in rows:
        if script.domain[row] == NOTHING or script.domain[row] == domain:
            meaning = script.meanings[script.shape[row], domain]
            acts, informs, requests = acts | meaning[0], informs | meaning[1], requests | meaning[2]
    return Move(domain, acts, informs, requests)


@inner
def _turn_to_named(task: Task, script: LogArrays, utterance: int, domain: int, state: State, buffers: Buffers) -> bool:
    """The entry under discussion becomes the one that the system really named, if that one matches."""
    for row in range(script.parts[utterance], script.parts[utterance + 1]):
        if script.named[row] != NOTHING and script.domain[row] == domain:
            entries = script.bearers[
                script.bearer_starts[script.named[row]] : script.bearer_starts[script.named[row] + 1]
            ]
            found = NOTHING
            for entry in buffers.search.rows[: tracker.list_matching_rows(task, state, domain, buffers)]:
                for bearer in entries:
                    if bearer == entry and (found == NOTHING or entry == state[of(task, ENTRY, domain)]):
                        found = entry
            if found != NOTHING:
                state[of(task, ENTRY, domain)] = found
                return True
    return False


@inner
def _act(task: Task, script: LogArrays, utterance: int, state: State, none: Flags, buffers: Buffers) -> bool:
    """The tracker takes in all that the system did in the domain, and the action is the nearest to that.

    Returns whether it narrowed the search by naming an entry.
    """
    said, named = _move(script, utterance, state), False
    move = Move(said.domain, said.acts & ~(NO_BOOK | CONFIRMS), said.informs, said.requests)
    action = nearest_action(task, move, state[OPEN], none)
    own = move_of(task, action)
    is_part = own.acts & ~move.acts | own.informs & ~move.informs | own.requests & ~move.requests == 0
    script.action[utterance] = action if is_part else UNMAPPED
    script.exact[utterance] &= own.acts == move.acts and own.informs == move.informs and own.requests == move.requests
    if is_part:
        named = _turn_to_named(task, script, utterance, move.domain, state, buffers)
        system.speak(task, state, move, said.acts & NO_BOOK != 0, buffers)
        state[UTTERANCES] = 2 * state[TURN] + 1
    if said.acts & CONFIRMS:
        state[BOOKED] |= bit(said.domain)
        state[WANTS_BOOKING] &= ~bit(said.domain)
    return named and state[SYSTEM_ASSUMES] != 0


@inner
def _end_exchange(task: Task, before: State, state: State, committed: bool, buffers: Buffers) -> None:
    """A logged state hides a fall that the system's own values made, so `_take_state` has noted it.

    It is the system's if it had just `committed` to an entry, and the user only added to their wishes.
    """
    domain, clashed = before[ACTIVE], committed and state[FELL] != 0
    for slot in bits_of(tracker.given(before) & ~before[ASSUMED] if clashed else 0):
        clashed &= state[at(task, TRACKED, slot)] == before[at(task, TRACKED, slot)]
    tracker.end_exchange(task, state, domain, buffers)
    state[FELL] |= clashed and state[ACTIVE] == domain and state[MATCHES] > 0


@inner
def _remember(task: Task, state: State, slots: int, source: State, block: int) -> None:
    for slot in bits_of(slots):
        state[at(task, TOLD, slot)] = source[at(task, block, slot)]


@inner
def _note_hindsight(task: Task, states: States, first: int, last: int) -> None:
    """In the user's fields of each state: the slots of the logged reply, and a value for every slot that has one."""
    for place in range(first, last):
        _remember(task, states[place], tracker.given(states[last]) & ~states[last, ASSUMED], states[last], TRACKED)
        states[place, PENDING] = states[place + 1, USER_INFORMS] & tracker.given(states[place + 1])
        _remember(task, states[place], states[place, PENDING], states[place + 1], TRACKED)


@kernel
def follow(task: Task, script: LogArrays, first: int, end: int, states: States, none: Flags, buffers: Buffers) -> None:
    """Fill blank `states`, for each of the dialogues `first` to `end`: one before each turn, and one at its end."""
    place = 0
    for dialogue in range(first, end):
        opening, state, committed = place, states[place], False
        tracker.begin(task, state)
        for utterance in range(script.firsts[dialogue], script.firsts[dialogue + 1]):
            if script.action[utterance] == NOTHING:
                for row in range(script.parts[utterance], script.parts[utterance + 1]):
                    _hear(task, script, row, state, buffers)
                continue
            _end_exchange(task, states[max(place - 1, opening)], state, committed, buffers)
            place += 1
            state = states[place]
            carry_on(states[place - 1], state)
            state[FELL] = False
            committed = _act(task, script, utterance, state, none, buffers)
        _end_exchange(task, states[max(place - 1, opening)], state, committed, buffers)
        _note_hindsight(task, states, opening, place)
        place += 1


@kernel
def _take_estimated_turns(task: Task, states: States, rows: Int64s, actions: Int64s, buffers: Buffers) -> None:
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


class MultiDomainFollower(MultiDomainSimulator, Follower):
    farewell = "bye"

    def _follow(self, log: LogArrays, first: int, end: int, states: States) -> None:
        follow(self.task.arrays, log, first, end, states, NONE_BANNED, self._buffers)

    def _take_estimated_turns(self, states: States, rows: Int64s, actions: Int64s) -> None:
        _take_estimated_turns(self.task.arrays, states, rows, actions, self._buffers)
