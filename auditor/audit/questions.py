"""Information gain at each turn: the rescue in place of a fatal act, and questions that gained far too little."""

from typing import NamedTuple

import numpy as np

from auditor.audit.encoding import SYSTEM, USER
from auditor.audit.fold import Counted, Tracker, begin_row, fold_row, gather_terms, memo_keys, memo_place, tracker
from auditor.audit.vocabulary import NOTHING, Vocabulary
from auditor.core.frames import offsets
from auditor.core.kernels import Flags, Float64s, Int32s, Int64s, inner, kernel
from auditor.domain.index import Workspace, find_matches, information_gain, workspace

WEAK_SHARE, WORTHWHILE_BITS = 0.25, 1.0
"""A question is weak if the best one would have gained at least a bit, and it gained under a quarter of that."""
MOST_ROWS_TO_JUDGE = 10_000
"""Weighing every question of a log against more rows would take longer than the rest of its audit."""


class Questions(NamedTuple):
    """Domain d has the searched columns from `starts[d]` to `starts[d + 1]`."""

    starts: Int64s
    slot: Int32s
    column: Int32s
    askable: Int32s


def list_questions(vocabulary: Vocabulary) -> Questions:
    listed = [table.questions if table else [] for table in vocabulary.tables]
    fields = [
        (vocabulary.slot_number(domain, slot.name), slot.column_number, slot.askable)
        for domain, slots in enumerate(listed)
        for slot in slots
    ]
    return Questions(
        offsets(np.array(list(map(len, listed)), np.int64)), *np.array(fields, np.int32).reshape(-1, 3).T.copy()
    )


class Advice(NamedTuple):
    """By row."""

    weak: Flags
    best: Int32s
    """At a fatal row, the slot that was best to ask for instead, or NOTHING."""
    gain: Float64s
    answer: Int32s
    """At a fatal row, a slot that the user was waiting for and some matching row has, or NOTHING."""


class _Memo(NamedTuple):
    keys: Int64s
    place: Int32s
    """By key, the state's row of `gains`. The final element counts them."""
    gains: Float64s
    """[state, question]; -1 where no matching row has a value."""
    requested_in: Int32s
    """By slot, the last dialogue whose user asked for it."""
    last_needed: Int32s
    """By dialogue, the row after which it need not be read."""


@kernel
def _gains_at(log: Counted, questions: Questions, state: Tracker, domain: int, memo: _Memo, work: Workspace) -> int:
    count, digest, _ = gather_terms(state, log.mentions, domain)
    key, new = memo_place(memo.keys, digest)
    if new:
        memo.place[key] = memo.place[-1]
        memo.place[-1] += 1
        matches = max(find_matches(log.table, state.terms[:count], log.mentions.table_rows[domain], work, True), 0)
        for number, column in enumerate(questions.column[questions.starts[domain] : questions.starts[domain + 1]]):
            gain = information_gain(log.table, column, matches, work)
            empty = gain == 0 and (matches == 0 or log.table.cells[column, work.rows[0]] < 0)
            memo.gains[memo.place[key], number] = -1 if empty else gain
    return int(memo.place[key])


@inner
def _best_and_answer(
    questions: Questions, state: Tracker, first: int, gains: Float64s, memo: _Memo, dialogue: int
) -> tuple[int, float, int]:
    """Never a question that was answered, one that the user asked themselves, or one that gains nothing."""
    best, most, answer = NOTHING, 0.0, NOTHING
    for number in range(len(gains)):
        slot = questions.slot[first + number]
        if state.mention[slot] != NOTHING:
            continue
        if memo.requested_in[slot] == dialogue:
            answer = slot if answer == NOTHING and gains[number] >= 0 else answer
        elif questions.askable[first + number] and gains[number] > most:
            best, most = slot, gains[number]
    return best, most, answer


@kernel
def _advise(
    log: Counted,
    questions: Questions,
    fatal: Flags,
    judged: Flags,
    state: Tracker,
    memo: _Memo,
    work: Workspace,
    advice: Advice,
) -> None:
    rows = log.rows
    for row in range(len(rows.turn)):
        domain, dialogue = rows.domain[row], rows.dialogue[row]
        if row > memo.last_needed[dialogue]:
            continue
        first, end = questions.starts[domain], questions.starts[domain + 1]
        requests = rows.requests[rows.request_starts[row] : rows.request_starts[row + 1]]
        begin_row(state, rows, row)
        if fatal[row]:
            gains = memo.gains[_gains_at(log, questions, state, domain, memo, work), : end - first]
            best, most, answer = _best_and_answer(questions, state, first, gains, memo, dialogue)
            advice.best[row], advice.gain[row], advice.answer[row] = best, most, answer
        fold_row(state, rows, log.mentions, row)
        if rows.speaker[row] == USER:
            for slot in requests:
                memo.requested_in[slot] = dialogue
        if judged[row]:
            gains = memo.gains[_gains_at(log, questions, state, domain, memo, work), : end - first]
            most = _best_and_answer(questions, state, first, gains, memo, dialogue)[1]
            # Asking for what no column holds, such as the party size, may be needed whatever it gains.
            weak = 0
            for slot in requests:
                for number in range(len(gains)):
                    if questions.slot[first + number] == slot:
                        weak += state.mention[slot] != NOTHING or gains[number] < WEAK_SHARE * most
            advice.weak[row] = most >= WORTHWHILE_BITS and weak == len(requests)


def advise(log: Counted, questions: Questions, fatal_rows: Int32s) -> Advice:
    """`fatal_rows` must be in domains that have a table."""
    size = len(log.matches)
    fatal = np.zeros(size, np.bool_)
    fatal[fatal_rows] = True
    judged = (log.rows.speaker == SYSTEM) & (np.diff(log.rows.request_starts) > 0)
    judged &= (log.computed > 1) & (log.computed <= MOST_ROWS_TO_JUDGE)
    needed = np.flatnonzero(fatal | judged)
    last_needed = np.full(log.rows.dialogue.max(initial=0) + 1, NOTHING, np.int32)
    np.maximum.at(last_needed, log.rows.dialogue[needed], needed.astype(np.int32))
    states = len(fatal_rows) + len(needed)
    keys, gains = memo_keys(states), np.empty((states, np.diff(questions.starts).max(initial=0)))
    requested_in = np.full(len(log.mentions.slot_domain), NOTHING, np.int32)
    memo = _Memo(keys, np.zeros(len(keys) + 1, np.int32), gains, requested_in, last_needed)
    advice = Advice(np.zeros(size, np.bool_), np.empty(size, np.int32), np.empty(size), np.empty(size, np.int32))
    _advise(log, questions, fatal, judged, tracker(log.mentions), memo, workspace(log.table), advice)
    return advice
