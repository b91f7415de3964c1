"""The assistant's side: its tracker, its searches, and the values that its informs carry."""

from auditor.core.kernels import bit, inner
from auditor.domain.index import deciding_terms, find_matches, search
from auditor.simulation.slot_filling.layout import (
    ACTION,
    ANSWERED,
    ASKED,
    AVAILABLE,
    BLOCKS_START,
    DONT_CARE,
    FEATURE_MATCHES,
    FEATURE_TERM,
    FILLED,
    IDLE_TURNS,
    IGNORED,
    INFORM,
    NO_MATCH,
    NOTHING,
    PLACEHOLDER,
    REQUEST,
    SEARCH_TERM,
    SEARCHING,
    SYSTEM_INFORMS,
    SYSTEM_MATCHES,
    SYSTEM_SAID,
    THEIRS,
    TRACKED,
    Buffers,
    Task,
    at,
    word,
)
from auditor.simulation.state import MATCHES, UTTERANCES, State, bits_of


@inner
def begin(task: Task, state: State) -> None:
    """Prepare a blank state for the user's opening."""
    for field in range(BLOCKS_START, len(state)):
        state[field] = NOTHING
    state[ACTION], state[UTTERANCES] = NOTHING, 1
    state[MATCHES] = state[FEATURE_MATCHES] = task.table_rows


@inner
def holding(task: Task, state: State, which: int) -> int:
    """The slots whose value is that word."""
    slots = 0
    for slot in range(len(task.slots)):
        slots |= bit(slot) if state[at(task, TRACKED, slot)] == word(slot, which) else 0
    return slots


@inner
def gather_terms(task: Task, state: State, slots: int, which_term: int, buffers: Buffers) -> int:
    count = 0
    for slot in bits_of(slots):
        term = task.values[state[at(task, TRACKED, slot)], which_term]
        if term != NOTHING:
            buffers.terms[count] = term
            count += 1
    return count


@inner
def list_matching_rows(task: Task, state: State, buffers: Buffers) -> int:
    """Leave them in `buffers.search.rows`."""
    terms = buffers.terms[: gather_terms(task, state, state[FILLED], SEARCH_TERM, buffers)]
    return find_matches(task.table, terms, task.table_rows, buffers.search, True)


@inner
def list_first_rows(task: Task, state: State, most: int, buffers: Buffers) -> int:
    """As `list_matching_rows`, but stopping at `most`."""
    terms = buffers.terms[: gather_terms(task, state, state[FILLED], SEARCH_TERM, buffers)]
    deciding = terms[: deciding_terms(task.table, terms)[0]]
    return min(search(task.table, deciding, task.table_rows, buffers.search, True, most), most)


@inner
def count_matches(task: Task, state: State, slots: int, buffers: Buffers) -> int:
    """Of the values of `slots` alone, which must be filled."""
    terms = buffers.terms[: gather_terms(task, state, slots, SEARCH_TERM, buffers)]
    return find_matches(task.table, terms, task.table_rows, buffers.search, False)


@inner
def recount(task: Task, state: State, which_term: int, buffers: Buffers) -> None:
    terms = buffers.terms[: gather_terms(task, state, state[FILLED], which_term, buffers)]
    matches = find_matches(task.table, terms, task.table_rows, buffers.search, False)
    if which_term == FEATURE_TERM:
        state[FEATURE_MATCHES] = matches
    else:
        state[MATCHES], state[SEARCHING] = matches, len(terms) > 0


@inner
def track(task: Task, state: State, slots: int, said: int, buffers: Buffers) -> None:
    """The latest value of either speaker wins. `said` is the block that holds the values of `slots`."""
    changed = 0
    for slot in bits_of(slots):
        before, value = state[at(task, TRACKED, slot)], state[at(task, said, slot)]
        if value == before or task.values[value, IGNORED]:
            continue
        state[at(task, TRACKED, slot)] = value
        state[FILLED] |= bit(slot)
        for which_term in (SEARCH_TERM, FEATURE_TERM):
            if task.values[value, which_term] != (NOTHING if before == NOTHING else task.values[before, which_term]):
                changed |= bit(which_term)
    for which_term in bits_of(changed):
        recount(task, state, which_term, buffers)


@inner
def _commonest_value(task: Task, state: State, slot: int, buffers: Buffers) -> int:
    """Among the matching rows; on a tie, the one that comes first in the table."""
    best, most = word(slot, NO_MATCH), 0
    if state[MATCHES] == 0:
        return best
    rows = buffers.search.rows[: list_matching_rows(task, state, buffers)]
    for row in rows:
        value = task.cells[slot, row]
        if value != NOTHING:
            buffers.tally[value] += 1
            if buffers.tally[value] > most or (buffers.tally[value] == most and value < best):
                best, most = value, buffers.tally[value]
    for row in rows:
        buffers.tally[task.cells[slot, row]] = 0
    return best


@inner
def value_to_tell(task: Task, state: State, slot: int, buffers: Buffers) -> int:
    if task.echoed & bit(slot):
        return int(state[at(task, TRACKED, slot)]) if state[FILLED] & bit(slot) else word(slot, PLACEHOLDER)
    if slot == task.booking_slot or slot == task.completion_slot:
        return word(slot, AVAILABLE if state[MATCHES] > 0 else NO_MATCH)
    return _commonest_value(task, state, slot, buffers)


@inner
def speak(task: Task, state: State, action: int, told: int, buffers: Buffers) -> None:
    """Take `action`. An inform gives the value `told` or, if that is NOTHING, the table's."""
    act, slot = task.actions[action, 0], task.actions[action, 1]
    informs = 0
    state[IDLE_TURNS] += 1
    state[ASKED] |= bit(slot) if act == REQUEST else 0
    if act == INFORM and not task.silent & bit(slot):
        # A booking repeats what it books.
        repeated = state[FILLED] if slot == task.completion_slot else 0
        for other in bits_of(repeated):
            value = state[at(task, SYSTEM_SAID, other)] = state[at(task, TRACKED, other)]
            if state[MATCHES] == 0 or value != word(other, DONT_CARE):
                informs |= bit(other)
        informs |= bit(slot)
        state[at(task, SYSTEM_SAID, slot)] = value_to_tell(task, state, slot, buffers) if told == NOTHING else told
        if state[at(task, SYSTEM_SAID, slot)] != state[at(task, TRACKED, slot)]:
            state[THEIRS] &= ~bit(slot)
            state[IDLE_TURNS] = 0
        state[ANSWERED] |= bit(slot)
        track(task, state, bit(slot), SYSTEM_SAID, buffers)
    state[ACTION], state[SYSTEM_INFORMS], state[SYSTEM_MATCHES] = action, informs, state[MATCHES]
