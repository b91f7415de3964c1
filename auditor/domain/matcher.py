"""The one matcher: what a slot's value means for a table. Each distinct value is read once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.errors import require
from auditor.core.kernels import Int32s
from auditor.domain import text
from auditor.domain.amounts import has_decimal_commas
from auditor.domain.column import Column, Found, singly, spelling_key, split_alternatives
from auditor.domain.domain_config import ColumnRules, Matching, Slot, TableConfig
from auditor.domain.index import (
    NO_COLUMN,
    UNKNOWN,
    Index,
    Term,
    Workspace,
    build_index,
    build_postings,
    information_gains,
    list_matches,
    workspace,
)
from auditor.domain.list_column import ListColumn, column_of

_OPERATORS = {"at_least": ">=", "at_most": "<=", "equal": "="}
_NO_VALUE_KEYS = frozenset(map(text.key, text.NO_VALUE))
_ROWS_WORTH_REPORTING = 10_000
_MOST_READINGS = 1 << 18


class Meaning(IntEnum):
    IGNORED = 0
    UNSET = 1
    DONT_CARE = 2
    CONSTRAINT = 3


class Reading(NamedTuple):
    """How one value of one slot was understood."""

    meaning: Meaning
    term: Term | None = None
    rewritten: str | None = None
    """Why the value was not taken as written: alias, near miss, partial name, no value or unreadable."""


def special_values(matching: Matching) -> dict[str, Meaning]:
    """By `spelling_key`, the values that name no row."""
    unset = matching.unset if matching.plain else [*matching.unset, *text.NO_VALUE]
    lists = {Meaning.UNSET: unset, Meaning.DONT_CARE: matching.dont_care, Meaning.IGNORED: matching.ignored}
    return {spelling_key(matching)(value): meaning for meaning, values in lists.items() for value in values}


class SearchSlot:
    """A slot of one table."""

    def __init__(
        self,
        name: str,
        rules: Slot,
        matching: Matching,
        column: Column | None,
        column_number: int,
        searched: bool,
        askable: bool,
    ) -> None:
        self.name, self.column, self.column_number, self.searched = name, column, column_number, searched
        self.askable = askable
        """Whether it makes sense to ask a user for it."""
        self._rules, self._matching = rules, matching
        self._special = special_values(matching)
        aliases = {} if matching.exact else matching.aliases | rules.aliases
        self._aliases = {" ".join(text.words(said)): meant for said, meant in aliases.items()}
        phrases = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        self._alias_pattern = re.compile(rf"(?<!\S)(?:{phrases})(?!\S)")
        self._readings: dict[str, Reading] = {}
        self._nearest: dict[str, list[str]] = {}

    def read(self, value: str) -> Reading:
        if (reading := self._readings.get(value)) is None:
            # A live guard meets new values for as long as it runs.
            if len(self._readings) >= _MOST_READINGS:
                self._readings.clear()
            reading = self._readings[value] = self._read(value)
        return reading

    def spellings(self, term: Term, limit: int = 5) -> list[str]:
        """The first few of the table's values that meet `term`."""
        values = self.column.values if self.column else []
        return [value for first, end in term.spans[:limit] for value in values[first : min(end, first + limit)]][:limit]

    def nearest(self, value: str) -> list[str]:
        """The table's values that look most like one that it lacks."""
        if value not in self._nearest:
            self._nearest[value] = self.column.nearest(value) if self.column else []
        return self._nearest[value]

    def _read(self, value: str) -> Reading:
        parts = split_alternatives(value, self._matching)
        # The table's own values come first, but among lists, wifi|pool asks for either.
        if len(parts) > 1 and self.column and self.column.equal_to(value):
            parts = parts if isinstance(self.column, ListColumn) and not self.column.names_rows else [value]
        sure: list[range] = []
        doubtful: list[range] = []
        rewritten = None
        for part in parts:
            meaning, found, how = self._read_part(part)
            if meaning == Meaning.DONT_CARE or (meaning != Meaning.CONSTRAINT and len(parts) == 1):
                return Reading(meaning, rewritten=how)
            sure += found.sure
            doubtful += found.doubtful
            rewritten = how if how == "unreadable" and not self._matching.is_plain else rewritten or how
        spans, widest = _merged(sure), _merged(sure + doubtful) if doubtful else ()
        may_be_stray = self._rules.unresolved == "unknown" and self._rules.compare == "equal"
        if rewritten == "unreadable" or (not spans and (may_be_stray or widest)):
            unknown = Term(self.column_number, overrides=self._rules.overrides, uncountable=True)
            return Reading(Meaning.CONSTRAINT, unknown, "unreadable")
        term = Term(self.column_number, spans, overrides=self._rules.overrides and bool(spans), widest=widest)
        return Reading(Meaning.CONSTRAINT, term, rewritten if spans else None)

    def _read_part(self, value: str) -> tuple[Meaning, Found, str | None]:
        if value in text.NO_VALUE and self.column and not self._matching.is_plain and self.column.equal_to(value):
            return self._read_marker(value, self.column)
        # An alias of the whole value always applies; one of some of its words, only if the table lacks the value.
        spellings = [(value, None), (self._aliased(value), "alias")]
        column, nothing = self.column, Found([], [])
        for spelling, how in spellings[bool(self._aliases) and " ".join(text.words(value)) in self._aliases :]:
            found = column.find(spelling, _OPERATORS[self._rules.compare]) if column else None
            # The table's own values come first: "none" may be a kind of parking.
            if found and (found.sure or (column and column.is_ordered)):
                return Meaning.CONSTRAINT, found, how
            if (meaning := self._special.get(spelling_key(self._matching)(spelling))) is not None:
                return meaning, nothing, "no value" if text.key(spelling) in _NO_VALUE_KEYS else None
        if column is None or self._matching.exact:
            return Meaning.CONSTRAINT, nothing, None
        if self._rules.compare != "equal" or column.is_foreign(value):
            return Meaning.CONSTRAINT, nothing, "unreadable"
        typos = self._matching.typos if self._rules.typos is None else self._rules.typos
        codes, how = column.near_miss(spelling, typos), "near miss"
        if not codes and self._rules.partial:
            codes, how = column.partly_named(spelling, typos), "partial name"
        return Meaning.CONSTRAINT, Found(singly(codes), (found or nothing).doubtful), how

    def _read_marker(self, value: str, column: Column) -> tuple[Meaning, Found, str | None]:
        """The table has NA too. Beside EU it is a region, and beside numbers no value; elsewhere it could be either."""
        if column.is_ordered:
            return Meaning.UNSET, Found([], []), "no value"
        if value == "NA" and 2 * sum(map(str.isupper, column.values)) > len(column.values) + 1:
            return Meaning.CONSTRAINT, Found(singly(column.equal_to(value)), []), None
        return Meaning.CONSTRAINT, Found([], []), "unreadable"

    def _aliased(self, value: str) -> str:
        if not self._aliases:
            return value
        phrase = " ".join(text.words(value))
        aliased = self._alias_pattern.sub(lambda said: self._aliases[said[0]], phrase)
        return value if aliased == phrase else aliased


def _merged(ranges: Iterable[range]) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    for first, end in sorted((codes.start, codes.stop) for codes in ranges if codes):
        if spans and first <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((first, end))
    return tuple(spans)


@dataclass(frozen=True)
class SearchTable:
    name: str
    rows: int
    slots: dict[str, SearchSlot]
    """By the key of the slot's name."""
    short_names: dict[str, str] = field(default_factory=dict)
    """Other keys that find a slot, and its own."""

    def slot(self, name: str) -> SearchSlot | None:
        key = text.key(name)
        return self.slots.get(key) or self.slots.get(self.short_names.get(key, key))

    def terms(self, constraints: Mapping[str, str]) -> list[Term]:
        """Slots that it doesn't search are left out."""
        slots = ((self.slot(name), value) for name, value in constraints.items())
        return [term for slot, value in slots if slot and slot.searched and (term := slot.read(value).term)]

    @property
    def questions(self) -> list[SearchSlot]:
        """The slots whose answer can narrow the search."""
        return [slot for slot in self.slots.values() if slot.searched and slot.column]


def short_names(columns: Iterable[str]) -> dict[str, str]:
    """By key: `city` for `address.city` and `price` for `Price (EUR)`, unless it could stand for another column too."""
    meant = defaultdict(set)
    for column in columns:
        path = re.split(r"(?<=\w)\.(?=[^\W\d])", re.sub(r"\s*[(\[].*[)\]]$", "", column))
        for start in range(len(path)):
            meant[text.key(" ".join(path[start:]))].add(text.key(column))
    return {short: keys.pop() for short, keys in meant.items() if len(keys) == 1}


class Matcher:
    """The tables of a domain, ready to search."""

    def __init__(self, tables: Mapping[str, pl.DataFrame], configs: Mapping[str, TableConfig], matching: Matching):
        self.matching = matching
        self._columns: list[Column] = []
        self.tables = {name: self._add_table(name, cells, configs[name]) for name, cells in tables.items()}
        self.postings = build_postings([column.codes for column in self._columns])

    def _add_table(self, name: str, cells: pl.DataFrame, config: TableConfig) -> SearchTable:
        for _, alike in groupby(sorted(cells.columns, key=text.key), key=text.key):
            names = list(alike)
            require(len(names) == 1, f"{config.file}: the columns {' and '.join(names)} name the same slot; rename one")
        numbers = {text.key(column): len(self._columns) + offset for offset, column in enumerate(cells.columns)}
        short = {} if self.matching.plain else short_names(cells.columns)
        numbers = {key: numbers[own] for key, own in short.items()} | numbers
        given = {numbers.get(text.key(column)): own for column, own in config.columns.items()}
        for named in config.columns:
            require(text.key(named) in numbers, f"domain.toml: columns names {named}, which {config.file} lacks")
        decimal_commas = cache(partial(has_decimal_commas, cells))
        for done, own in enumerate(cells):
            if cells.height >= _ROWS_WORTH_REPORTING:
                progress.report(f"Indexing the columns of {name}", done, cells.width)
            of_column = given.get(len(self._columns), ColumnRules())
            self._columns.append(column_of(own, self.matching, of_column, decimal_commas))
        not_searched = {text.key(slot) for slot in config.not_searched}
        # What is not searched takes its fields with it, by any of their names.
        not_searched |= {text.key(name) for name in cells.columns if text.key(name.split(".")[0]) in not_searched}
        not_searched |= {short[key] for key in not_searched if key in short}
        slots = {}
        for slot in [*config.not_searched, *cells.columns, *config.slots]:
            rules = config.slots.get(slot, Slot())
            number = numbers.get(text.key(rules.column or slot))
            require(
                number is not None or rules.column is None,
                f"domain.toml: slot {slot} searches the column {rules.column}, which {config.file} lacks",
            )
            column = None if number is None else self._columns[number]
            searched = text.key(slot) not in not_searched
            if config.questions is None:
                askable = column is not None and not column.names_rows
            else:
                askable = text.key(slot) in map(text.key, config.questions)
            slots[text.key(slot)] = SearchSlot(
                slot, rules, self.matching, column, NO_COLUMN if number is None else number, searched, askable
            )
        return SearchTable(name, cells.height, slots, short)

    def _search(self, table: SearchTable, constraints: Mapping[str, str]) -> tuple[int, Index, Workspace]:
        terms = table.terms(constraints)
        index = build_index(self.postings, terms, with_twins=True, with_bitsets=False)
        work = workspace(index)
        matches = list_matches(index, np.arange(len(terms), dtype=np.int32), table.rows, work)
        work.rows[: max(matches, 0)].sort()
        return matches, index, work

    def matching_rows(self, table: SearchTable, constraints: Mapping[str, str]) -> Int32s | None:
        """Row numbers in order, or None if their number is unknown. Slots that the table doesn't know are left out."""
        matches, _, work = self._search(table, constraints)
        return None if matches == UNKNOWN else work.rows[:matches].copy()

    def gains(self, table: SearchTable, constraints: Mapping[str, str]) -> dict[str, float]:
        """Each question's information gain, in bits, over the rows that meet `constraints`."""
        matches, index, work = self._search(table, constraints)
        columns = np.array([slot.column_number for slot in table.questions], np.int32)
        gains = np.zeros(len(columns))
        information_gains(index, columns, max(matches, 0), work, gains)
        return {slot.name: float(gain) for slot, gain in zip(table.questions, gains, strict=True)}
