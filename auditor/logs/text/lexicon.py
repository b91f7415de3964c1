"""The words that one table gives meaning to: its values, its columns' names, and what its rows are called."""

import re
from collections import defaultdict
from collections.abc import Iterator

from auditor.core.kernels import Int32s
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.matcher import SearchSlot, SearchTable
from auditor.logs.text import english
from auditor.logs.text.phrases import Message, PhraseFinder, stems_of
from auditor.logs.tools import names

_MOST_VALUES, _MOST_WORDS, _FEW_VALUES, _FEW_ROWS = 200_000, 8, 200, 20
_ENDINGS = ("ly", "est", "er", "ern")
_NOT_NOUNS = english.stemmed("db data table csv export")


class TableWords:
    """Each mapping is by a phrase's key."""

    def __init__(self, domain: Domain, table: SearchTable, finder: PhraseFinder) -> None:
        self.table, self._finder, config = table, finder, domain.config.tables[table.name]
        self.values: dict[str, dict[str, str]] = defaultdict(dict)
        """The slots that have the value, and how each spells it."""
        self.loose: set[str] = set()
        """Values that are said in another word than the table's."""
        self.openings: dict[str, set[str]] = defaultdict(set)
        """By slot, the first words of its values that have several."""
        self.columns: dict[str, list[str]] = defaultdict(list)
        self.nouns = {finder.add([word]) for word in _name_stems(table.name) if word not in _NOT_NOUNS}
        self.compares = {slot: rules.compare for slot, rules in config.slots.items()}
        self.labels = {slot.name for slot in table.questions if names.is_label(slot.name) and _names_rows(slot)}
        """Slots whose value picks a row."""
        constant = [slot for slot in table.questions if table.rows > _FEW_ROWS and len(_values(slot)) == 1]
        # What every row is, is what they are called.
        self.nouns.update(finder.add(stems_of(_values(slot)[0])) for slot in constant if _is_text(slot))
        asked = (
            slot
            for slot in table.questions
            if (slot.askable or (config.questions is None and (table.rows <= _FEW_ROWS or not _is_text(slot))))
            and not (_is_text(slot) and (slot in constant or table.rows == 1))
        )
        self.slots = {slot.name: slot for slot in (*asked, *map(table.slot, sorted(self.labels))) if slot}
        self.kinds = {name: slot.column.kind for name, slot in self.slots.items() if slot.column}
        self.roles = {name: role for name in self.slots if (role := _role(name))}
        self.synonyms = {name: _synonyms(name) for name in self.slots}
        for name, slot in self.slots.items():
            if self.kinds[name].endswith("text"):
                aliases = domain.config.matching.aliases | (config.slots[name].aliases if name in config.slots else {})
                self._add_values(slot, aliases)
        self._add_columns(domain.config.matching.aliases)
        self.values, self.columns = dict(self.values), dict(self.columns)
        filled = {name: self.filled(name) for name in self.slots}
        self.scattered = {
            key: max(map(filled.__getitem__, slots))
            for key, slots in self.values.items()
            if len(slots) > 1 and sum(filled[name] > table.rows / 2 for name in slots) <= 1
            if len(key) > 2 and key.isalpha() and key not in english.COMMON and key not in self.nouns
        }
        """Values that mostly empty columns share, as in a catalogue of many things, with the fullest one's rows."""

    def filled(self, slot: str, rows: Int32s | slice = slice(None)) -> int:
        column = self.slots[slot].column
        return int((column.codes[rows] >= 0).sum()) if column else 0

    def _add_values(self, slot: SearchSlot, aliases: dict[str, str]) -> None:
        values = list(dict.fromkeys(_items(slot)))
        are_few = len(values) <= _FEW_VALUES and slot.name not in self.labels
        for value in values:
            stems = stems_of(value)
            stems = stems[1:] if len(stems) > 1 and stems[0] == "the" else stems
            if not 0 < len(stems) <= _MOST_WORDS:
                continue
            key = self._finder.add(stems)
            self.values[key][slot.name] = value
            self.loose.discard(key)
            self.openings[slot.name].update(stems[:-1][:1] if are_few else ())
            if are_few and len(key) > 3 and key not in english.COMMON:
                for ending in _ENDINGS:
                    self.values[self._finder.add([key + ending])].setdefault(slot.name, value)
                for word in (word for grade in english.GRADES if key in grade for word in grade):
                    self._add_loosely([word], slot.name, value)
        for said, meant in aliases.items():
            if known := self.values.get("".join(stems_of(meant)), {}).get(slot.name):
                self._add_loosely(stems_of(said), slot.name, known)

    def _add_loosely(self, stems: list[str], slot: str, value: str) -> None:
        if slot not in self.values[key := self._finder.add(stems)]:
            self.values[key][slot] = value
            self.loose.add(key)

    def _add_columns(self, aliases: dict[str, str]) -> None:
        """A column's whole name beats a word of another's, and that beats a synonym or an alias."""
        named = [name for name in self.slots if name not in self.labels]
        wholes = [(_name_stems(name), name) for name in named]
        words = [([word], name) for stems, name in wholes for word in stems if word not in english.COMMON]
        synonyms = [([word], name) for name in named for word in sorted(self.synonyms[name])]
        synonyms += [(stems_of(said), name) for said, meant in aliases.items() for name in named if meant == name]
        for spellings in (wholes, [pair for pair in words if pair[0][0] not in self.nouns], synonyms):
            taken = set(self.columns)
            for stems, name in spellings:
                if (key := self._finder.add(stems)) not in taken and name not in self.columns[key]:
                    self.columns[key].append(name)

    def columns_in(self, message: Message) -> list[str]:
        return list(dict.fromkeys(slot for phrase in message.phrases for slot in self.columns.get(phrase.key, ())))

    def spellings(self, slot: str) -> list[str]:
        return _values(self.slots[slot])

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, own in self.kinds.items() if own.endswith(kind)]


def _name_stems(name: str) -> list[str]:
    return [english.stem(word) for word in names.words(name)]


def _names_rows(slot: SearchSlot) -> bool:
    return slot.column is not None and slot.column.names_rows


def _values(slot: SearchSlot) -> list[str]:
    return slot.column.values if slot.column else []


def _is_text(slot: SearchSlot) -> bool:
    return slot.column is not None and slot.column.kind == "text"


def _role(name: str) -> str | None:
    return next(filter(None, map(english.ROLES.get, _name_stems(name))), None)


def _synonyms(name: str) -> frozenset[str]:
    stems, key = _name_stems(name), text.key(name)
    for group in english.SYNONYMS:
        if not group.isdisjoint(stems) or any(len(word) > 4 and key.startswith(word) for word in group):
            return group
    return frozenset()


def _items(slot: SearchSlot) -> Iterator[str]:
    assert slot.column
    separators = r"""[|,;\[\]"]|(?<!\w)'|'(?!\w)""" if slot.column.kind.startswith("list") else r"\|"
    for cell in _values(slot)[:_MOST_VALUES]:
        yield from filter(None, map(str.strip, re.split(separators, cell)))
