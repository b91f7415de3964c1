"""Values that the table lacks. Only the words around them can show that they are values, and of which column."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from auditor.logs.text import english, stance
from auditor.logs.text.lexicon import TableWords
from auditor.logs.text.phrases import Message, Phrase

Span = tuple[int, int]
"""A first word, and the one after the last."""
_MOST_WORDS = 3
_LINKS = english.stemmed("is of be should :")
_PLACING = english.stemmed("in near at")


class Guesser:
    def __init__(self, lexicon: TableWords, familiar: frozenset[str]) -> None:
        self._lexicon, self._things = lexicon, familiar | lexicon.nouns
        self._plain = familiar | english.COMMON | english.NUMBERS.keys() | english.ROLES.keys()
        sizes = {name: len(own.values) for name, slot in lexicon.slots.items() if (own := slot.column)}
        self._open = [name for name in lexicon.of_kind("text") if name not in lexicon.labels]
        self._places = [name for name in self._open if lexicon.synonyms[name] is english.PLACE]
        kinds = [name for name in self._open if name not in self._places and name not in lexicon.roles]
        # The more values a column has, the likelier it is that there are others still.
        self._kinds = sorted(kinds, key=lambda name: (not lexicon.slots[name].askable, -sizes[name]))
        rivals = [sizes[name] for name in self._kinds[1:2] if lexicon.slots[name].askable]
        self._likeliest = [name for name in self._kinds[:1] if sizes[name] >= 2 * max(rivals, default=0)]
        self._colours = [name for name in self._kinds if lexicon.synonyms[name] is english.COLOUR]
        self._proper = [name for name in self._open if (own := lexicon.slots[name].column) and own.values[0].istitle()]
        self._has_towns = any(name in self._places or name in lexicon.roles for name in self._proper)

    def _is_strange(self, message: Message, place: int) -> bool:
        word = message.at(place)
        if not word.isalpha() or word in self._plain:
            return False
        return not any(phrase.first <= place < phrase.end for phrase in message.phrases)

    def _run(self, message: Message, place: int, step: int) -> Span | None:
        """The strange words from `place` on, forwards or backwards."""
        length = 0
        while self._is_strange(message, place + step * length):
            length += 1
        if not 0 < length <= _MOST_WORDS:
            return None
        first = place if step > 0 else place - length + 1
        return (first, first + length) if stance.towards(message, first) == stance.Stance.WANTS else None

    def _is_countable(self, message: Message, span: Span, slot: str) -> bool:
        term = self._lexicon.slots[slot].read(message.quote(*span)).term
        return term is not None and not term.uncountable

    def beside_column(self, message: Message, column: Phrase, slot: str) -> Span | None:
        """As in "a mauve colour" and "the brand should be Acme"."""
        if slot not in self._open or slot in self._places:
            return None
        after = column.end
        while message.at(after) in _LINKS:
            after += 1
        span = self._run(message, column.first - 1 - (message.at(column.first - 1) in english.KIND), -1)
        if not span and (after > column.end or column.key not in english.COMMON) and message.at(after - 1) != "of":
            span = self._run(message, after, 1)
        return span if span and self._is_countable(message, span, slot) else None

    def compound(self, message: Message, before: Phrase, value: Phrase, slot: str) -> str | None:
        """Beside "North Face", "north ridge" is another brand, and not the brand Ridge in the north."""
        is_prefix = message.at(before.first) in self._lexicon.openings[slot]
        is_derived = message.at(before.first).endswith("ern")
        return message.quote(before.first, value.end) if slot in self._kinds and (is_prefix or is_derived) else None

    def as_answer(self, message: Message, slot: str) -> Span | None:
        """The one strange thing in a short reply to a question about `slot`."""
        spans = list(self.strange(message)) if slot in self._open else []
        return spans[0] if len(spans) == 1 and self._is_countable(message, spans[0], slot) else None

    def strange(self, message: Message, read: Iterable[Span] = ()) -> Iterator[Span]:
        """Runs of words that nothing explains, outside those that are `read`."""
        for place, word in enumerate(message.stems):
            if word not in self._plain and not self._is_strange(message, place - 1):
                span = self._run(message, place, 1)
                if span and not any(first <= place < end for first, end in read):
                    yield span

    def _place_slots(self, message: Message, first: int) -> list[str]:
        before = message.at(first - 1 - (message.at(first - 1) == "the"))
        with_role = [name for name in self._open if self._lexicon.roles.get(name, "") == english.ROLES.get(before)]
        return with_role or (self._places if before in _PLACING else [])

    def unprompted(self, message: Message, said: Collection[str]) -> Iterator[tuple[str, Span]]:
        """Those that need no column's name: "to Leipzig" where places are proper names, and a colour."""
        for span in self.strange(message) if self._has_towns or self._colours else ():
            slots = self._colours if message.at(span[0]) in english.COLOURS else []
            if message.text[message.span(*span)[0]].isupper() and message.at(span[0]) not in english.MONTHS:
                slots = slots or [name for name in self._place_slots(message, span[0]) if name in self._proper]
            span = (span[0], span[0] + 1) if slots is self._colours else span
            if len(slots) == 1 and slots[0] not in said and self._is_countable(message, span, slots[0]):
                yield slots[0], span

    def behind_denial(
        self, message: Message, denial: Message, said: Mapping[str, Span], asked: Sequence[str]
    ) -> Iterator[tuple[str, Span]]:
        """What else `message` may have wished for, the likeliest first, given the reply that denies it."""
        spans, repeated = list(self.strange(message, said.values())), set(denial.stems)
        echoed = [span for span in spans if not repeated.isdisjoint(message.stems[span[0] : span[1]])]
        named = [name for name in self._lexicon.columns_in(denial) if name in self._kinds and name not in said]
        kinds = [name for name in asked if name in self._kinds] or self._likeliest or named
        kinds = kinds or [name for name in self._kinds if name not in said and name not in self._colours]
        for first, end in [*echoed, *(span for span in spans if span not in echoed)]:
            before = message.at(first - 1 - (message.at(first - 1) in ("a", "an", "some")))
            describes = message.at(end) in self._things or message.at(end) in ("one", "instead", "place")
            slots = [] if describes else self._place_slots(message, first)
            if slots:
                slots = slots if (first, end) in echoed else []
            elif describes or (first, end) in echoed or before in english.INTRODUCING:
                slots = kinds
            if len(slots) == 1 and slots[0] not in said and self._is_countable(message, (first, end), slots[0]):
                yield slots[0], (first, end)
