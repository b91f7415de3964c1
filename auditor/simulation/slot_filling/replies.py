"""A user's replies in general terms, so that they can be counted in some dialogues and drawn in others.

A *situation* is what the system just did, and how that stands to the user's goal. A *reply* is a set of flags that name
no slot. Nothing here says which reply a situation gets, and nothing reads what only the simulated user knows.
"""

from auditor.core.kernels import bit, bit_count, callee, inner
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.layout import (
    ACTION,
    ANSWERED,
    CASELESS,
    GOAL,
    INFORM,
    NOTHING,
    OPEN,
    REQUEST,
    THANKS,
    TRACKED,
    USER_ACT,
    USER_INFORMS,
    USER_SAID,
    Task,
    at,
    word,
)
from auditor.simulation.state import MATCHES, State, bits_of, random_member

BOOKING, _SILENCE = len(layout.ACTS), len(layout.ACTS) + 1
"""Kinds of system turn besides the acts."""
_STANDINGS = 16
VARIANTS = 18
"""Situations that differ only in how much is still unsaid have consecutive numbers."""
SITUATIONS = (_SILENCE + 1) * _STANDINGS * 2 * VARIANTS

ANSWERS, ASKS_BACK, ADDS_A_WISH, ADDS_ALL_WISHES, ADDS_A_REQUEST, ASKS_TO_BOOK, DROPS_REQUESTS, IS_PLEASED, REFUSES = (
    1 << flag for flag in range(9)
)
REPLIES = 2 * REFUSES


@inner
def kind_of_turn(task: Task, state: State) -> int:
    act, slot = task.actions[state[ACTION], 0], task.actions[state[ACTION], 1]
    if act == INFORM and slot == task.completion_slot:
        return BOOKING
    return _SILENCE if act == INFORM and not state[layout.SYSTEM_INFORMS] else int(act)


@callee
def _subject(task: Task, state: State) -> int:
    """The slot that the system asked for or told, as a mask."""
    kind = kind_of_turn(task, state)
    return bit(task.actions[state[ACTION], 1]) if kind in (REQUEST, INFORM) else 0


@callee
def unmet_wishes(task: Task, state: State) -> int:
    """Those for which the tracker holds another value, or none."""
    unmet = 0
    for slot in bits_of(task.goal_masks[state[GOAL], 0]):
        held, wish = state[at(task, TRACKED, slot)], task.goals[state[GOAL], slot]
        unmet |= bit(slot) if held == NOTHING or task.values[held, CASELESS] != task.values[wish, CASELESS] else 0
    return unmet


@callee
def _unsaid(task: Task, state: State) -> tuple[int, int]:
    """The wishes and the requests that the user could bring up, besides the subject."""
    others = ~_subject(task, state)
    wishes = unmet_wishes(task, state) & ~state[layout.THEIRS]
    return wishes & others, task.goal_masks[state[GOAL], 1] & ~(state[ANSWERED] | state[OPEN]) & others


@callee
def shortcomings(task: Task, state: State) -> int:
    """As flags: a wish is unmet, no booking was accepted, a request is unanswered, an answer was that there is none."""
    owed = task.goal_masks[state[GOAL], 1] & ~(state[ANSWERED] | bit(task.booking_slot))
    unbooked, told_none = state[layout.BOOKING_REPLY] != bit(THANKS), False
    for slot in bits_of(state[ANSWERED] & ~state[layout.THEIRS]):
        told_none |= state[at(task, layout.SYSTEM_SAID, slot)] == word(slot, layout.NO_MATCH)
    return int((unmet_wishes(task, state) != 0) + 2 * unbooked + 4 * (owed != 0) + 8 * told_none)


@inner
def _standing(task: Task, state: State) -> int:
    """How the system's turn stands to the goal."""
    kind, subject = kind_of_turn(task, state), _subject(task, state)
    if kind == THANKS:
        return shortcomings(task, state)
    if kind == BOOKING:
        return int((unmet_wishes(task, state) != 0) + 2 * (state[MATCHES] == 0))
    if subject & task.goal_masks[state[GOAL], 0]:
        return 1 + (kind == INFORM and subject & unmet_wishes(task, state) != 0)
    return 3 + (subject & state[ANSWERED] != 0) if subject & task.goal_masks[state[GOAL], 1] else 0


@callee
def situation(task: Task, state: State) -> int:
    """After the system has spoken."""
    kind, booking = kind_of_turn(task, state), bit(task.booking_slot)
    is_waiting = kind != THANKS and state[OPEN] & ~_subject(task, state) != 0
    wishes, requests = _unsaid(task, state)
    variant = 6 * min(bit_count(wishes), 2) + 2 * min(bit_count(requests & ~booking), 2) + (requests & booking != 0)
    general = (kind * _STANDINGS + _standing(task, state)) * 2 + is_waiting
    return general * VARIANTS + (0 if kind in (THANKS, BOOKING) else variant)


@inner
def reply_between(task: Task, spoken: State, after: State) -> int:
    """What the user did, from the states before and after their utterance."""
    subject, booking = _subject(task, spoken), bit(task.booking_slot)
    wishes, requests = _unsaid(task, spoken)
    added, asked = after[USER_INFORMS] & wishes, after[OPEN] & requests
    reply = ANSWERS if after[USER_INFORMS] & subject else 0
    reply |= ASKS_BACK if after[OPEN] & subject and (kind_of_turn(task, spoken) == REQUEST or spoken[OPEN]) else 0
    reply |= 0 if not added else ADDS_A_WISH if bit_count(added) == 1 else ADDS_ALL_WISHES
    reply |= ADDS_A_REQUEST if asked & ~booking else 0
    reply |= ASKS_TO_BOOK if asked & booking else 0
    reply |= DROPS_REQUESTS if spoken[OPEN] & ~(after[OPEN] | subject) else 0
    return reply | (IS_PLEASED if after[USER_ACT] == THANKS else REFUSES if after[USER_ACT] == layout.DENY else 0)


@inner
def _answer(task: Task, state: State, slot: int) -> int:
    if task.goals[state[GOAL], slot] != NOTHING:
        return int(task.goals[state[GOAL], slot])
    is_told = task.goal_masks[state[GOAL], 1] & state[layout.FILLED] & bit(slot)
    return int(state[at(task, TRACKED, slot)]) if is_told else word(slot, layout.DONT_CARE)


@inner
def utter(task: Task, state: State, reply: int) -> None:
    """Make the user's utterance of `reply`, leaving out what their goal has nothing for."""
    subject, booking = _subject(task, state), bit(task.booking_slot)
    wishes, requests = _unsaid(task, state)
    informs = (subject if reply & ANSWERS else 0) | (wishes if reply & ADDS_ALL_WISHES else 0)
    informs |= bit(random_member(state, wishes)) if reply & ADDS_A_WISH and wishes else 0
    asks = (subject if reply & ASKS_BACK else 0) | (requests & booking if reply & ASKS_TO_BOOK else 0)
    asks |= bit(random_member(state, requests & ~booking)) if reply & ADDS_A_REQUEST and requests & ~booking else 0
    for slot in bits_of(informs):
        state[at(task, USER_SAID, slot)] = _answer(task, state, slot)
    state[USER_INFORMS], state[OPEN] = informs, asks | (0 if reply & DROPS_REQUESTS else state[OPEN] & ~subject)
    act = REQUEST if state[OPEN] else INFORM
    state[USER_ACT] = THANKS if reply & IS_PLEASED else layout.DENY if reply & REFUSES else act
