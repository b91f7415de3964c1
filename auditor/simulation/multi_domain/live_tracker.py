"""One live dialogue, in the state row that the policy was trained on."""

import copy
from typing import Self

import numpy as np

from auditor.core.kernels import Flags
from auditor.domain.matcher import Meaning
from auditor.simulation.multi_domain import layout, live_steps
from auditor.simulation.multi_domain.layout import BOOK, ENTRY, NO_BOOK, NO_OFFER, NOTHING, OFFER, Move, at, of
from auditor.simulation.multi_domain.live_task import LiveTask
from auditor.simulation.multi_domain.task import buffers_for, state_width
from auditor.simulation.state import State


class LiveTracker:
    """Slots and domains are the task's numbers. The values of an offer narrow the search only while it stands."""

    def __init__(self, task: LiveTask) -> None:
        self._task, self._arrays, self._buffers = task, task.arrays, buffers_for(task.arrays)
        self._new_values: list[tuple[int, str]] = []
        self._unread: set[int] = set()
        self.state: State = np.zeros(state_width(task.arrays), np.int64)
        live_steps.open_dialogue(self._arrays, self.state)

    def copy(self) -> Self:
        """To try a turn of the system in."""
        other = copy.copy(self)
        other.state = self.state.copy()
        return other

    def hear(self, domain: int, wishes: dict[int, str | None], requests: int, books: bool, is_whole: bool) -> None:
        """None clears a slot. If the wishes are the user's whole state, so does leaving it out."""
        said = {slot: value for slot, word in wishes.items() if (value := self._number(slot, word)) is not None}
        terms = {slot: term for slot, word in wishes.items() if word and (term := self._task.reading(slot, word))}
        changed = {slot for slot, value in said.items() if value != self.state[at(self._arrays, layout.TRACKED, slot)]}
        self._unread = (self._unread - changed) | {slot for slot in changed & set(terms) if terms[slot].uncountable}
        # Where nothing fits, a user who names an entry has moved on from their earlier wishes.
        moves_on = self.matches(domain) == 0 and any(term.overrides and term.spans for term in terms.values())
        if is_whole or moves_on:
            stated = self._of(domain, layout.CONSTRAINTS) & self.state[layout.FILLED] & ~self.state[layout.ASSUMED]
            dropped = [slot for slot in _slots_in(stated) if slot not in wishes]
            said |= dict.fromkeys(dropped, NOTHING)
            self._unread -= set(dropped)
        if is_whole:
            # A state repeats what was said before, and a repeated booking detail would ask for another booking.
            assumed = _slots_in(self.state[layout.ASSUMED])
            said = {slot: value for slot, value in said.items() if slot in (*changed, *dropped, *assumed)}
        for slot, value in said.items():
            self.state[at(self._arrays, layout.USER_SAID, slot)] = value
        live_steps.hear_user(self._arrays, self.state, domain, _mask(said), requests, books, self._buffers)

    def recall(self, move: Move, told: dict[int, str]) -> None:
        """An earlier turn of the system, maybe not this policy's. It counts only as far as the tables bear it out."""
        domain, acts, informs, requests = move
        still_open = self.state[layout.OPEN] & ~_mask(told)
        if domain != NOTHING and not acts & NO_OFFER:
            name = told.get(self._of(domain, layout.NAME).bit_length() - 1)
            if name is not None and (row := self._row_named(domain, name, told)) != self.entry(domain):
                live_steps.change_entry(self._arrays, self.state, domain, row, self._buffers)
            if self.entry(domain) == NOTHING:
                acts, informs = acts & ~(OFFER | BOOK | NO_BOOK), 0
        self._unread -= set(_slots_in(requests))
        said = Move(domain, acts & ~NO_BOOK | BOOK * bool(acts & NO_BOOK), informs, requests)
        live_steps.take_system_turn(self._arrays, self.state, said, bool(acts & NO_BOOK), self._buffers)
        if not acts & NO_OFFER:
            self.state[layout.OPEN] = still_open

    def say(self, move: Move) -> tuple[Move, dict[int, str]]:
        """Take a turn, and return it with its values. A value is never told without saying whose it is."""
        if move.informs and not move.acts & BOOK and not self.state[layout.OFFERED] >> move.domain & 1:
            move = move._replace(acts=move.acts | OFFER)
        live_steps.take_system_turn(self._arrays, self.state, move, False, self._buffers)
        said = _slots_in(self.state[layout.SYSTEM_VALUES])
        return move, {slot: self.spelling(layout.SYSTEM_SAID, slot) for slot in said}

    def truthful(self) -> Flags:
        """The actions that the tables bear out, about domains that the user has brought up."""
        state, fields = self.state, self._arrays.domains
        domain, acts, informs, _ = self._arrays.actions.T
        first = of(self._arrays, layout.COUNT, 0)
        has_rows = (state[first : first + len(fields)] > 0)[domain]
        is_complete = fields[:, layout.DETAILS] & ~(state[layout.FILLED] & ~state[layout.INDIFFERENT]) == 0
        can_book = is_complete[domain] & _among(state[layout.WANTS_BOOKING] | ~state[layout.BOOKED], domain)
        is_true = np.where(informs | acts & (OFFER | BOOK), has_rows, (acts & NO_OFFER == 0) | ~has_rows)
        is_true &= can_book | (acts & BOOK == 0)
        return np.asarray((domain == NOTHING) | (_among(state[layout.OPENED], domain) & is_true))

    def unread(self) -> int:
        """The active domain's slots whose values can't be read, and have not been asked for again."""
        domain = int(self.state[layout.ACTIVE])
        return 0 if domain == NOTHING else sum(1 << slot for slot in self._unread) & self._of(domain, layout.SLOTS)

    def matches(self, domain: int) -> int:
        return int(self.state[of(self._arrays, layout.COUNT, domain)])

    def entry(self, domain: int) -> int:
        return int(self.state[of(self._arrays, ENTRY, domain)])

    def spelling(self, block: int, slot: int) -> str:
        value, own = int(self.state[at(self._arrays, block, slot)]), self._task.values
        if value == NOTHING:
            return layout.WORDS[layout.NOT_LISTED]
        return own[value][1] if value < len(own) else self._new_values[value - len(own)][1]

    def _of(self, domain: int, field: int) -> int:
        return self._task.fields[domain][field]

    def _number(self, slot: int, word: str | None) -> int | None:
        """None for a word that leaves the slot as it is."""
        meaning = Meaning.UNSET if word is None else self._task.meaning(slot, word)
        if word is None or meaning != Meaning.CONSTRAINT:
            return {Meaning.UNSET: NOTHING, Meaning.DONT_CARE: layout.dont_care(slot)}.get(meaning)
        if (number := self._task.number_of(slot, word)) is not None:
            return number
        if (slot, word) not in self._new_values:
            self._new_values.append((slot, word))
            self._arrays = self._task.arrays_with(self._new_values)
        return len(self._task.values) + self._new_values.index((slot, word))

    def _row_named(self, domain: int, name: str, told: dict[int, str]) -> int:
        """Among the rows that meet the wishes. Where several share the name, the other values decide."""
        named, entry = self._task.rows_named(domain, name), self.entry(domain)
        if named.tolist() == [entry]:
            return entry
        count = live_steps.list_wished_rows(self._arrays, self.state, domain, self._buffers)
        rows = self._buffers.search.rows[:count]
        numbers = {slot: self._task.number_of(slot, word) for slot, word in told.items()}

        def likeness(row: int) -> tuple[int, bool]:
            return sum(self._arrays.cells[slot, row] == number for slot, number in numbers.items()), row == entry

        return int(max(rows[(rows[:, None] == named).any(axis=1)].tolist(), key=likeness, default=NOTHING))


def _mask(slots: dict[int, int] | dict[int, str]) -> int:
    return sum(1 << slot for slot in slots)


def _slots_in(mask: int) -> list[int]:
    mask = int(mask)
    return [slot for slot in range(mask.bit_length()) if mask >> slot & 1]


def _among(domains: int, domain: np.ndarray) -> Flags:
    return np.asarray(domains >> np.maximum(domain, 0) & 1 == 1)
