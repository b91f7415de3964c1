"""The one matcher: what a slot's value means for a table. Each distinct value is read once."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.errors import require
from auditor.core.kernels import Int32s
from auditor.domain import text
from auditor.domain.column import Column, spelling_key, split_alternatives
from auditor.domain.config import Matching, Slot, TableConfig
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

_BOUND = re.compile(r"\s*([<>]=?)\s*(.+)")
_OPERATORS = {"at_least": ">=", "at_most": "<=", "equal": "="}
_ROWS_WORTH_REPORTING = 10_000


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
    """Why the value was not taken as written: alias, near miss, partial name or unreadable."""


def special_values(matching: Matching) -> dict[str, Meaning]:
    """By `spelling_key`, the values that name no row."""
    lists = {Meaning.UNSET: matching.unset, Meaning.DONT_CARE: matching.dont_care, Meaning.IGNORED: matching.ignored}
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
        if value not in self._readings:
            self._readings[value] = self._read(value)
        return self._readings[value]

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
        # The table's own values come first: "none" may be a kind of parking.
        in_table = self.column is not None and bool(self.column.equal_to(value))
        parts = [value] if in_table else split_alternatives(value, self._matching)
        ranges: list[range] = []
        rewritten = None
        for part in parts:
            meaning, found, how = self._read_part(part)
            if meaning == Meaning.DONT_CARE or (meaning != Meaning.CONSTRAINT and len(parts) == 1):
                return Reading(meaning)
            ranges += found
            rewritten = rewritten or how
        spans = _merged(ranges)
        doubtful = self._rules.unresolved == "unknown" and self._rules.compare == "equal"
        if rewritten == "unreadable" or (not spans and doubtful):
            unknown = Term(self.column_number, overrides=self._rules.overrides, uncountable=True)
            return Reading(Meaning.CONSTRAINT, unknown, "unreadable")
        term = Term(self.column_number, spans, overrides=self._rules.overrides and bool(spans))
        return Reading(Meaning.CONSTRAINT, term, rewritten if spans else None)

    def _read_part(self, value: str) -> tuple[Meaning, list[range], str | None]:
        # An alias of the whole value always applies; one of some of its words, only if the table lacks the value.
        spellings = [(value, None), (self._aliased(value), "alias")]
        for spelling, how in spellings[bool(self._aliases) and " ".join(text.words(value)) in self._aliases :]:
            if (found := self._as_written(spelling)) is not None:
                return Meaning.CONSTRAINT, found, how
            if (meaning := self._special.get(spelling_key(self._matching)(spelling))) is not None:
                return meaning, [], None
        if self.column is None or self._matching.exact:
            return Meaning.CONSTRAINT, [], None
        if self._rules.compare != "equal":
            return Meaning.CONSTRAINT, [], "unreadable"
        codes, how = self.column.near_miss(spelling, self._rules.typos), "near miss"
        if not codes and self._rules.partial:
            codes, how = self.column.partly_named(spelling, self._rules.typos), "partial name"
        return Meaning.CONSTRAINT, [range(code, code + 1) for code in codes], how

    def _as_written(self, value: str) -> list[range] | None:
        """The codes that the value names or bounds; None if it does neither."""
        if self.column is None:
            return None
        operator = _OPERATORS[self._rules.compare]
        if operator == "=" and (codes := self.column.equal_to(value)):
            return [range(code, code + 1) for code in codes]
        if not self._matching.exact and (explicit := _BOUND.fullmatch(value)):
            operator, value = explicit[1], explicit[2]
        elif operator == "=" and (
            self._matching.exact or not self.column.holds_times or text.clock_minutes(value) is None
        ):
            # 5:45pm is 17:45, but the zip code 08835 is not 8835.
            return None
        bound = self.column.magnitude(value)
        return None if bound is None else [self.column.bounded_by(operator, bound)]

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

    def slot(self, name: str) -> SearchSlot | None:
        return self.slots.get(text.key(name))

    @property
    def questions(self) -> list[SearchSlot]:
        """The slots whose answer can narrow the search."""
        return [slot for slot in self.slots.values() if slot.searched and slot.column]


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
        for done, own in enumerate(cells):
            if cells.height >= _ROWS_WORTH_REPORTING:
                progress.report(f"Indexing the columns of {name}", done, cells.width)
            self._columns.append(Column(own, self.matching))
        not_searched = {text.key(slot) for slot in config.not_searched}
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
        return SearchTable(name, cells.height, slots)

    def _search(self, table: SearchTable, constraints: Mapping[str, str]) -> tuple[int, Index, Workspace]:
        slots = ((table.slot(name), value) for name, value in constraints.items())
        terms = [term for slot, value in slots if slot and slot.searched and (term := slot.read(value).term)]
        index = build_index(self.postings, terms)
        work = workspace(index)
        return list_matches(index, np.arange(len(terms), dtype=np.int32), table.rows, work), index, work

    def matching_rows(self, table: SearchTable, constraints: Mapping[str, str]) -> Int32s | None:
        """Row numbers in order, or None if a value can't be read. Slots that the table doesn't know are left out."""
        matches, _, work = self._search(table, constraints)
        return None if matches == UNKNOWN else np.sort(work.rows[:matches])

    def gains(self, table: SearchTable, constraints: Mapping[str, str]) -> dict[str, float]:
        """Each question's information gain, in bits, over the rows that meet `constraints`."""
        matches, index, work = self._search(table, constraints)
        columns = np.array([slot.column_number for slot in table.questions], np.int32)
        gains = np.zeros(len(columns))
        information_gains(index, columns, max(matches, 0), work, gains)
        return {slot.name: float(gain) for slot, gain in zip(table.questions, gains, strict=True)}
