"""Reading the constraints on one table from one message.

`ConstraintReader(domain).read("under 500, and any brand", known={"brand": "Acme"})` gives a `price` of "< 500", and a
`brand` of None.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from auditor.domain.domain import Domain
from auditor.logs.text import english, stance
from auditor.logs.text.guesses import Guesser
from auditor.logs.text.lexicon import TableWords
from auditor.logs.text.phrases import Message, Phrase, PhraseFinder
from auditor.logs.text.quantities import Asked, QuantityReader
from auditor.logs.text.stance import Stance

_MOST_ALTERNATIVES, _SHORT = 60, 6


class Constraint(NamedTuple):
    slot: str
    value: str | None
    """As the matcher takes it: "red", "< 500", "red|blue". None gives the slot up."""
    start: int
    end: int
    """The characters of the message that say so."""
    is_sure: bool


class Said(NamedTuple):
    """As `Constraint`, but in words."""

    value: str | None
    first: int
    end: int
    is_sure: bool


class ConstraintReader:
    """For the named table of `domain`, or its only one. The last two arguments are for `Topics`."""

    def __init__(
        self,
        domain: Domain,
        table: str | None = None,
        finder: PhraseFinder | None = None,
        familiar: frozenset[str] = frozenset(),
    ) -> None:
        self._finder, self._matcher = finder or PhraseFinder(), domain.matcher
        self.lexicon = TableWords(domain, domain.table(table), self._finder)
        self.guesser = Guesser(self.lexicon, familiar)
        self._quantities = QuantityReader(self.lexicon)
        rules = domain.config.tables[self.lexicon.table.name].slots
        self._overriding = {slot for slot, own in rules.items() if own.overrides}
        self._either = "" if domain.config.matching.exact else domain.config.matching.alternatives[:1]

    def read(self, message: str, known: Mapping[str, str], asked: Sequence[str] = ()) -> list[Constraint]:
        """What `message` adds to the `known` values by slot, changes or gives up. `asked` are slots just asked for."""
        scanned = self._finder.scan(message)
        return placed(self.understand(scanned, known, lambda: asked)[0], scanned)

    def understand(self, message: Message, known: Mapping[str, str], asked: Asked) -> tuple[dict[str, Said], bool]:
        """By slot; and whether some quantity fitted no column."""
        lexicon, said, taken, columns, shared = self.lexicon, dict[str, Said](), set[int](), [], []
        for phrase in self._without_compounds(message, said):
            if phrase.key in lexicon.values and (slot := self._slot_of(message, phrase, known, said, asked)):
                taken.update(range(phrase.first, phrase.end))
                self._note_value(message, phrase, slot, known, said)
            elif phrase.key in lexicon.columns:
                columns.append(phrase)
            elif phrase.key in lexicon.scattered:
                shared.append(phrase)
        for phrase in sorted(shared, key=lambda own: -lexicon.scattered[own.key]):
            taken.update(range(phrase.first, phrase.end))
            self._note_by_company(message, phrase, known, said)
        quantities = self._quantities.read(message, taken, asked)
        for first, end, slot, value, is_sure in quantities:
            how = stance.towards(message, first)
            if slot and how == Stance.WAIVES:
                said[slot] = Said(None, first, end, False)
            elif slot and (how == Stance.WANTS or (how == Stance.REFUSES and value[0] in "<>")):
                said[slot] = Said(value, first, end, is_sure)
        for phrase in columns:
            if len(slots := lexicon.columns[phrase.key]) == 1 and slots[0] not in said:
                said.update((slots[0], own) for own in self._about_column(message, phrase, slots[0]))
        if not said and not columns:
            said.update(self._short_answer(message, asked))
        said.update(
            (slot, Said(message.quote(*at), *at, False)) for slot, at in self.guesser.unprompted(message, set(said))
        )
        if said and known and lexicon.labels:
            self._set_aside(known, said)
        return said, any(quantity.slot is None for quantity in quantities)

    def _without_compounds(self, message: Message, said: dict[str, Said]) -> list[Phrase]:
        """The phrases, less pairs that make one value together. Those go into `said`."""
        phrases, values = list(message.phrases), self.lexicon.values
        for before, last in pairwise(message.phrases):
            if before.end == last.first and before.key in values and before in phrases:
                for slot in list(values.get(last.key, ()))[:1]:
                    if value := self.guesser.compound(message, before, last, slot):
                        said[slot] = Said(value, before.first, last.end, False)
                        phrases = [phrase for phrase in phrases if phrase not in (before, last)]
        return phrases

    def _slot_of(
        self, message: Message, phrase: Phrase, known: Mapping[str, str], said: Mapping[str, Said], asked: Asked
    ) -> str | None:
        """Which column a value is meant for, if any."""
        lexicon, (first, end, key) = self.lexicon, phrase
        slots = list(lexicon.values[key])
        is_everyday = key in english.COMMON or (len(key) < 3 and key.isalpha()) or (key.isdigit() and len(key) < 5)
        if len(slots) == 1 and not is_everyday and key not in lexicon.nouns:
            return slots[0]
        beside = [name for place in (first - 1, end) for name in lexicon.columns.get(message.at(place), ())]
        is_answer = len(message.words) - (end - first) <= 2
        if key in lexicon.nouns and message.at(first - 1) not in english.DEFINITE:
            # After a van, "a car" is a change of mind, though all rows are called cars.
            beside += [name for name in slots if name in known]
        if is_everyday or key in lexicon.nouns:
            return next((name for name in slots if name in beside or (is_answer and name in asked())), None)
        before = message.stems[max(message.opening(first), first - 3) : first]
        role = next(filter(None, map(english.ROLES.get, reversed(before))), None)
        role = "end" if role and before[-1] == "for" else role or ("start" if message.at(end) == "to" else None)
        open_slots = [name for name in slots if name not in known and name not in said]
        for fitting in ([name for name in slots if role and lexicon.roles.get(name) == role], beside, asked()):
            if len(left := [name for name in slots if name in fitting]) == 1:
                return left[0]
        plain = [name for name in slots if name not in lexicon.labels]
        is_repeated = any(known.get(name) == lexicon.values[key][name] for name in slots)
        return next((own[0] for own in (plain, open_slots) if len(own) == 1 and not is_repeated), None)

    def _note_by_company(
        self, message: Message, phrase: Phrase, known: Mapping[str, str], said: dict[str, Said]
    ) -> None:
        """Of "colour" and "frame colour", it means the one that the rows in question have filled in."""
        lexicon, values = self.lexicon, self.lexicon.values[phrase.key]
        wishes = {**known, **{slot: own.value for slot, own in said.items()}}
        others = {slot: value for slot, value in wishes.items() if value and slot not in values}
        rows = self._matcher.matching_rows(lexicon.table, others)
        filled = {slot: 0 if rows is None else lexicon.filled(slot, rows) for slot in values}
        having = {slot: self._matcher.matching_rows(lexicon.table, others | {slot: values[slot]}) for slot in values}
        counts = {slot: 0 if own is None else len(own) for slot, own in having.items()}
        slot = max(values, key=lambda own: (counts[own], filled[own], lexicon.filled(own)))
        self._note_value(message, phrase, slot, known, said)
        if slot in said and sorted(filled.values())[-2] > filled[slot] / 2:
            said[slot] = said[slot]._replace(is_sure=False)

    def _note_value(
        self, message: Message, phrase: Phrase, slot: str, known: Mapping[str, str], said: dict[str, Said]
    ) -> None:
        lexicon, (first, end, key) = self.lexicon, phrase
        value, earlier = lexicon.values[key][slot], said.get(slot)
        how = Stance.WANTS if slot in lexicon.labels else stance.towards(message, first)
        if how == Stance.WANTS:
            if lexicon.kinds[slot].startswith("list"):
                held = earlier.value if earlier else None if "instead" in message.stems else known.get(slot)
                value = _listed([*_items(held), value]) or value
            elif earlier and earlier.value and self._either and stance.are_alternatives(message, earlier.end, first):
                value, first = f"{earlier.value}{self._either}{value}", earlier.first
            elif earlier and earlier.value not in (None, value) and not stance.corrects(message, earlier.end, first):
                # One of the two is an aside, and there is no telling which.
                said[slot] = Said(value, first, end, False)
                return
            said[slot] = Said(value, first, end, key not in lexicon.loose and key not in lexicon.nouns)
        elif how != Stance.ASKS and not earlier and value in (items := _items(known.get(slot))) and len(items) > 1:
            said[slot] = Said(_listed([item for item in items if item != value]), first, end, True)
        elif how != Stance.ASKS and not earlier:
            others = self._all_but(slot, value) if how == Stance.REFUSES and known.get(slot, value) == value else None
            if others or known.get(slot) == value:
                said[slot] = Said(others, first, end, True)

    def _all_but(self, slot: str, value: str) -> str | None:
        column = self.lexicon.slots[slot].column
        if column and self._either and column.kind == "text" and len(column.values) <= _MOST_ALTERNATIVES:
            return self._either.join(other for other in column.values if other != value) or None
        return None

    def _about_column(self, message: Message, phrase: Phrase, slot: str) -> Iterator[Said]:
        """What is said by naming a column: "any colour", "with a touchscreen", "a mauve colour"."""
        first, end, _ = phrase
        is_boolean = self.lexicon.kinds[slot] == "boolean"
        if stance.is_indifferent(message, first, is_boolean):
            yield Said(None, first, end, True)
        elif is_boolean:
            if (how := stance.towards(message, first)) != Stance.ASKS:
                yield Said({Stance.WANTS: "yes", Stance.REFUSES: "no"}.get(how), first, end, how != Stance.REFUSES)
        elif guess := self.guesser.beside_column(message, phrase, slot):
            yield Said(message.quote(*guess), *guess, False)

    def _short_answer(self, message: Message, asked: Asked) -> Iterator[tuple[str, Said]]:
        cue = stance.shrug(message)
        slots = asked() if cue or len(message.words) <= _SHORT else ()
        if cue:
            yield from ((slot, Said(None, *cue, len(slots) == 1)) for slot in slots)
        elif len(slots) == 1 and self.lexicon.kinds.get(slots[0]) == "boolean":
            if message.at(0) in english.ASSENT or message.at(0) == "no":
                yield slots[0], Said(None if message.at(0) == "no" else "yes", 0, 1, False)
        elif len(slots) == 1 and (guess := self.guesser.as_answer(message, slots[0])):
            yield slots[0], Said(message.quote(*guess), *guess, False)

    def _set_aside(self, known: Mapping[str, str], said: dict[str, Said]) -> None:
        """To pick a row by name is to give up the search for one, and to search again is to give up that row."""
        labels = self.lexicon.labels
        wanted = {slot in labels: own for slot, own in said.items() if own.value and slot not in self._overriding}
        for is_label, own in wanted.items():
            for slot in known:
                if slot not in said and (slot in labels) != is_label:
                    said[slot] = own._replace(value=None)


def _items(value: str | None) -> list[str]:
    return json.loads(value) if value and value.startswith('["') else [value] if value else []


def _listed(items: list[str]) -> str | None:
    """Of cells that are lists, a list asks for every item."""
    distinct = list(dict.fromkeys(items))
    return json.dumps(distinct, ensure_ascii=False) if len(distinct) > 1 else next(iter(distinct), None)


def placed(said: Mapping[str, Said], message: Message) -> list[Constraint]:
    """In the order of the words."""
    found = [Constraint(slot, own.value, *message.span(own.first, own.end), own.is_sure) for slot, own in said.items()]
    return sorted(found, key=lambda constraint: constraint.start) if len(found) > 1 else found
