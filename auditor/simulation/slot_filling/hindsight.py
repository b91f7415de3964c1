"""What past dialogues show of their users, seen from the assistant's side: each one's goal, and each reply."""

from typing import NamedTuple

from auditor.core.kernels import Flags, Int64s, bit, callee, inner, kernel
from auditor.domain.index import find_matches
from auditor.simulation.slot_filling import layout, replies, system
from auditor.simulation.slot_filling.layout import (
    ACTION,
    FILLED,
    GOAL,
    NOTHING,
    THANKS,
    USER_INFORMS,
    USER_SAID,
    Buffers,
    Task,
    at,
    word,
)
from auditor.simulation.state import (
    ONGOING,
    OUTCOME,
    SUCCESS,
    TURN,
    State,
    States,
    below,
    bits_of,
    copy_fields,
    random_member,
)

_WISHES, _REQUESTS = range(2)
"""The fields of `Task.goal_masks`."""
_TRIES = 10
SAID, MISHEARD, REPEATED, CHANGED = COUNTS = range(4)
"""Wishes said after the opening, and those that differ from the goal; values said again, and those that differed."""


class Past(NamedTuple):
    """Dialogue d has the `states` from `firsts[d]` to `firsts[d + 1]`: one before each turn, and one at its end.

    The last has its outcome, which is ONGOING if unknown.
    """

    states: States
    firsts: Int64s

    @property
    def ends(self) -> States:
        return self.states[self.firsts[1:] - 1]


class Lessons(NamedTuple):
    is_possible: Flags
    """By dialogue: whether a row meets its wishes."""
    values: Int64s
    """[dialogue, count]"""
    situations: Int64s
    replies: Int64s
    """These two are by state, and NOTHING where no reply led to it."""


@inner
def _note_goal(task: Task, states: States, goal: int) -> None:
    """All that the user asked for, and their last word on each other slot."""
    requests, wishes = states[-1, layout.REQUESTED] | bit(task.booking_slot), 0
    for state in states:
        for slot in bits_of(state[USER_INFORMS] & ~requests):
            value = state[at(task, USER_SAID, slot)]
            is_wish = value != word(slot, layout.DONT_CARE)
            task.goals[goal, slot] = value if is_wish else NOTHING
            wishes = wishes | bit(slot) if is_wish else wishes & ~bit(slot)
    task.goal_masks[goal, _WISHES], task.goal_masks[goal, _REQUESTS] = wishes, requests


@inner
def _note_values(task: Task, spoken: State, after: State, values: Int64s) -> None:
    for slot in bits_of(after[USER_INFORMS]):
        heard = after[at(task, USER_SAID, slot)]
        # Other mistakes often do no harm, and so never come to light.
        if task.goals[spoken[GOAL], slot] != NOTHING and task.slots[slot, layout.COLUMN] != NOTHING:
            values[SAID] += 1
            values[MISHEARD] += heard != task.goals[spoken[GOAL], slot]
        if spoken[layout.THEIRS] & bit(slot):
            values[REPEATED] += 1
            values[CHANGED] += heard != spoken[at(task, layout.TRACKED, slot)]


@callee
def _note_replies(task: Task, past: Past, goal: int, spoken: State, buffers: Buffers, lessons: Lessons) -> int:
    """Returns the part of the goal that must have more to it, since a refusal came with all of it met; else NOTHING."""
    lacking = NOTHING
    for count in range(lessons.values.shape[1]):
        lessons.values[goal, count] = 0
    for place in range(past.firsts[goal] + 1, past.firsts[goal + 1]):
        after = past.states[place]
        # A logged turn that is no action leaves the count as it was.
        if after[TURN] == past.states[place - 1, TURN] or 2 * after[TURN] > task.max_turns:
            continue
        copy_fields(past.states[place - 1], spoken)
        spoken[GOAL], slot = goal, task.actions[after[ACTION], 1]
        told = NOTHING if slot == NOTHING else after[at(task, layout.SYSTEM_SAID, slot)]
        system.speak(task, spoken, after[ACTION], told, buffers)
        kind = replies.kind_of_turn(task, spoken)
        if kind == THANKS and after[OUTCOME] == ONGOING:
            continue
        if kind == THANKS:
            reply = replies.IS_PLEASED if after[OUTCOME] == SUCCESS else replies.REFUSES
            if reply == replies.REFUSES and lacking == NOTHING and not replies.shortcomings(task, spoken):
                lacking = _REQUESTS
        else:
            reply = replies.reply_between(task, spoken, after)
            _note_values(task, spoken, after, lessons.values[goal])
            if kind == replies.BOOKING and reply & replies.REFUSES and not replies.unmet_wishes(task, spoken):
                lacking = _WISHES
        lessons.situations[place], lessons.replies[place] = replies.situation(task, spoken), reply
    return lacking


@callee
def _fitting_row(task: Task, state: State, goal: int, slots: int, buffers: Buffers) -> int:
    """A random one of the rows that meet the goal's wishes for `slots`, or NOTHING."""
    count = 0
    for slot in bits_of(slots):
        buffers.terms[count] = task.values[task.goals[goal, slot], layout.SEARCH_TERM]
        count += buffers.terms[count] != NOTHING
    rows = find_matches(task.table, buffers.terms[:count], task.table_rows, buffers.search, True)
    return int(buffers.search.rows[below(state, rows)]) if rows else NOTHING


@inner
def _correct(task: Task, last: State, goal: int, buffers: Buffers) -> int:
    """Where no row meets the wishes, take those heard only once for misheard, and a row's values for the right ones.

    Returns a row that meets the goal, or NOTHING.
    """
    kept = wishes = task.goal_masks[goal, _WISHES]
    doubtful = 0 if last[layout.BOOKING_REPLY] == bit(THANKS) else wishes & ~last[layout.CONFIRMED]
    row = _fitting_row(task, last, goal, kept, buffers)
    while row == NOTHING and kept & doubtful:
        culprit = random_member(last, kept & doubtful)
        for slot in bits_of(kept & doubtful):
            if row == NOTHING:
                row = _fitting_row(task, last, goal, kept & ~bit(slot), buffers)
                culprit = culprit if row == NOTHING else slot
        kept &= ~bit(culprit)
    for slot in bits_of(0 if row == NOTHING else wishes & ~kept):
        if task.values[task.goals[goal, slot], layout.SEARCH_TERM] != NOTHING:
            task.goals[goal, slot] = task.cells[slot, row]
            task.goal_masks[goal, _WISHES] &= ~bit(slot) if task.cells[slot, row] == NOTHING else -1
    return row


@inner
def _borrow(task: Task, last: State, goal: int, part: int, row: int) -> bool:
    """Add to that part of the goal a slot that never came up, if one of a few other users has it there."""
    for _ in range(_TRIES):
        donor = below(last, len(task.goals))
        slots = task.goal_masks[donor, part] & ~(last[FILLED] | task.goal_masks[goal, _REQUESTS])
        slot = random_member(last, slots) if slots else NOTHING
        if slot == NOTHING:
            continue
        is_searched = task.slots[slot, layout.COLUMN] != NOTHING
        if not is_searched or task.cells[slot, row] != NOTHING:
            task.goal_masks[goal, part] |= bit(slot)
            if part == _WISHES:
                task.goals[goal, slot] = task.cells[slot, row] if is_searched else task.goals[donor, slot]
            return True
    return False


@inner
def _doubt(task: Task, last: State, goal: int, buffers: Buffers) -> None:
    """Take a wish that was heard only once for misheard, and give it another value."""
    wishes = task.goal_masks[goal, _WISHES]
    for _ in range(_TRIES if wishes & ~last[layout.CONFIRMED] else 0):
        slot = random_member(last, wishes & ~last[layout.CONFIRMED])
        value = task.goals[below(last, len(task.goals)), slot]
        if task.slots[slot, layout.COLUMN] != NOTHING:
            value = task.cells[slot, _fitting_row(task, last, goal, wishes & ~bit(slot), buffers)]
        if value != NOTHING and value != task.goals[goal, slot]:
            task.goals[goal, slot] = value
            return


@kernel
def study(task: Task, past: Past, scratch: States, buffers: Buffers, lessons: Lessons) -> None:
    """Fill `lessons`, and the goals of `task`, which has a blank one for each dialogue.

    A user who refused with all their known goal met wanted more, or was misheard. Leaving them out would teach the
    agent that neither happens, and so never to listen for it. So their goal is completed by a guess.
    """
    for goal in range(len(task.goals)):
        _note_goal(task, past.states[past.firsts[goal] : past.firsts[goal + 1]], goal)
    for goal in range(len(task.goals)):
        copy_fields(past.states[past.firsts[goal + 1] - 1], scratch[0])
        row = _correct(task, scratch[0], goal, buffers)
        lacking = _note_replies(task, past, goal, scratch[1], buffers, lessons)
        if lacking != NOTHING and row != NOTHING:
            if not _borrow(task, scratch[0], goal, lacking, row) and lacking == _WISHES:
                _doubt(task, scratch[0], goal, buffers)
            _note_replies(task, past, goal, scratch[1], buffers, lessons)
        lessons.is_possible[goal] = row != NOTHING
