"""Following one dialogue: which table it is about, what is wanted of it, and how far that reading can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from auditor.logs.text import english, stance
from auditor.logs.text.constraints import Constraint, ConstraintReader, Said, placed
from auditor.logs.text.phrases import Message
from auditor.logs.text.topics import DECISIVE, ENOUGH, Topics

_MOST_REMEMBERED = 20_000


class Understood(NamedTuple):
    table: str | None
    constraints: list[Constraint]
    is_doubtful: bool
    """Some constraint in force may not be one."""
    is_whole: bool
    """No constraint seems to have been missed."""


class WishTracker:
    """Call `user` with each of the user's messages, and `reply` with each reply."""

    def __init__(self, topics: Topics, has_rows: dict[object, bool]) -> None:
        """`has_rows` remembers searches, and can serve many dialogues."""
        self._topics, self._has_rows, self._table = topics, has_rows, topics.only
        self._known: dict[str, dict[str, str]] = defaultdict(dict)
        self._doubted: dict[str, set[str]] = defaultdict(set)
        self._reply, self._denied, self._offered, self._is_whole = "", False, False, True

    def reply(self, text: str, denies: bool, offers: bool) -> None:
        self._reply, self._denied = text, denies
        self._offered |= offers

    def user(self, text: str, answer: str, is_denied: bool) -> Understood:
        """`answer` is the reply that it will get, and `is_denied` whether that says that nothing was found."""
        message = self._topics.finder.scan(text)
        table = self._table = self._topics.only or self._topic(message, answer)
        if table is None:
            self._is_whole &= not message.phrases
            self._reply, self._denied, self._offered = "", False, False
            return Understood(None, [], False, False)
        reader, known, doubted = self._topics.readers[table], self._known[table], self._doubted[table]
        asked = partial(self._asked, reader)
        said, has_stray = reader.understand(message, known, asked)
        if "same" in message.stems:
            said = self._carried_over(message, reader) | said
        if self._denied and not said and message.at(0) in english.ASSENT:
            proposed = reader.understand(self._question(), known, list)[0]
            said = {slot: Said(own.value, 0, 1, False) for slot, own in proposed.items()}
        if self._offered and doubted:
            lacking = [slot for slot in doubted if not _is_in_table(reader, slot, known[slot])]
            said = dict.fromkeys(sorted(lacking), Said(None, 0, 0, False)) | said if lacking else said
        if self._denied or self._offered:
            # After an answer, people drop wishes without saying so.
            doubted.update(known)
        self._is_whole = self._is_whole and not has_stray
        if is_denied:
            self._explain_denial(message, answer, reader, said, asked())
        said = {slot: own for slot, own in said.items() if own.value or slot in known}
        for slot, own in said.items():
            _apply(known, slot, own.value)
            (doubted.discard if own.is_sure or not own.value else doubted.add)(slot)
        self._reply, self._denied, self._offered = "", False, False
        is_clear = self._is_whole and all(own.is_sure for own in said.values())
        return Understood(table, placed(said, message), bool(doubted), is_clear)

    def _topic(self, message: Message, answer: str) -> str | None:
        scores = self._topics.evidence(message)
        if not scores or scores.get(self._table or "") == max(scores.values()):
            return self._table
        best = max(scores, key=scores.__getitem__)
        if scores[best] < DECISIVE:
            # "Something cheap, in red" is about whatever the reply takes it for.
            for table, score in self._topics.evidence(self._topics.finder.scan(answer)).items():
                if table in scores:
                    scores[table] += min(score, DECISIVE)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        rival = self._table or next(iter(ranked[1:]), "")
        lead = scores[ranked[0]] - scores.get(rival, 0)
        return ranked[0] if lead >= (ENOUGH if self._table in scores else ENOUGH / 2) else self._table

    def _question(self) -> Message:
        """The last one of the latest reply."""
        end = self._reply.rfind("?") + 1
        start = max(self._reply.rfind(mark, 0, max(end - 1, 0)) for mark in (". ", "! ", "?", "\n"))
        return self._topics.finder.scan(self._reply[start + 1 : end])

    def _asked(self, reader: ConstraintReader) -> list[str]:
        return reader.lexicon.columns_in(self._question())

    def _carried_over(self, message: Message, reader: ConstraintReader) -> dict[str, Said]:
        """ "In the same colour" takes its value from the search of another table."""
        said = {}
        for first, end, key in message.phrases:
            if "same" in message.stems[max(first - 3, 0) : first]:
                for slot in reader.lexicon.columns.get(key, ()):
                    for table, known in self._known.items():
                        if slot in known and table != self._table:
                            said[slot] = Said(known[slot], first, end, False)
        return said

    def _explain_denial(
        self, message: Message, answer: str, reader: ConstraintReader, said: dict[str, Said], asked: Sequence[str]
    ) -> None:
        """If what was read has rows and the reply says that there are none, something may have been missed."""
        lexicon, denial = reader.lexicon, self._topics.finder.scan(answer)
        state = dict(self._known[lexicon.table.name])
        for slot, own in said.items():
            _apply(state, slot, own.value)
        given = {slot: (own.first, own.end) for slot, own in said.items() if own.value}
        for slot, span in reader.guesser.behind_denial(message, denial, given, asked):
            if self._finds_rows(reader, {name: value for name, value in state.items() if name != slot}):
                said[slot] = Said(message.quote(*span), *span, False)
                return
        if not self._finds_rows(reader, state):
            return
        for slot, own in _implied(message, denial, reader):
            if slot not in given and not self._finds_rows(reader, state | {slot: own.value or ""}):
                said[slot] = own
                return
        self._is_whole &= not any(reader.guesser.strange(message, [(own.first, own.end) for own in said.values()]))

    def _finds_rows(self, reader: ConstraintReader, state: dict[str, str]) -> bool:
        table = reader.lexicon.table
        if (search := (table.name, frozenset(state.items()))) not in self._has_rows:
            if len(self._has_rows) >= _MOST_REMEMBERED:
                self._has_rows.clear()
            rows = self._topics.domain.matcher.matching_rows(table, state)
            self._has_rows[search] = rows is None or len(rows) > 0
        return self._has_rows[search]


def _apply(known: dict[str, str], slot: str, value: str | None) -> None:
    if value:
        known[slot] = value
    else:
        known.pop(slot, None)


def _is_in_table(reader: ConstraintReader, slot: str, value: str) -> bool:
    term = reader.lexicon.slots[slot].read(value).term
    return term is not None and bool(term.spans)


def _implied(message: Message, denial: Message, reader: ConstraintReader) -> list[tuple[str, Said]]:
    """Values that are also what all rows are called, as "car" may be among vans and cars; then those in the denial."""
    lexicon, found = reader.lexicon, []
    for first, end, key in message.phrases:
        if key in lexicon.nouns and stance.towards(message, first) == stance.Stance.WANTS:
            found += [(slot, Said(value, first, end, False)) for slot, value in lexicon.values.get(key, {}).items()]
    for first, _, key in denial.phrases:
        values = lexicon.values.get(key, {})
        if len(values) == 1 and not english.NEGATIONS.isdisjoint(denial.stems[denial.clause(first).start : first]):
            found += [(slot, Said(value, 0, 0, False)) for slot, value in values.items() if key not in english.COMMON]
    return found
