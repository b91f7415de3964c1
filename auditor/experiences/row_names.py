"""The columns that name a table's rows, and the rows that a name or a sentence speaks of."""

import numpy as np
import polars as pl

from auditor.core.kernels import Int32s
from auditor.domain.matcher import SearchSlot, SearchTable
from auditor.logs.text import english
from auditor.logs.tools import names

_SHORTEST_NAME = 3


def _distinct(slot: SearchSlot) -> int:
    return len(slot.column.values) if slot.column else 0


def name_slot(table: SearchTable) -> SearchSlot:
    """The column of text that is called a name, if it tells rows apart; else the one that tells most apart."""
    columns = [(slot, slot.column) for slot in table.slots.values() if slot.column]
    most = max(_distinct(slot) for slot, _ in columns)

    def rank(slot: SearchSlot, kind: str) -> tuple[bool, bool, int]:
        is_called = not {"name", "title"}.isdisjoint(names.words(slot.name)) and 2 * _distinct(slot) >= most
        return is_called, kind == "text", _distinct(slot)

    return max(columns, key=lambda own: rank(own[0], own[1].kind))[0]


def label_slots(table: SearchTable) -> list[SearchSlot]:
    """The name first; then ids, addresses and the like."""
    others = (slot for slot in table.slots.values() if slot.column and slot.column.kind == "text")
    return list(dict.fromkeys([name_slot(table), *(slot for slot in others if slot.column and slot.column.names_rows)]))


def rows_named(slot: SearchSlot | None, name: str) -> Int32s:
    term = slot.read(name).term if slot else None
    if not (slot and slot.column and term and term.spans):
        return np.zeros(0, np.int32)
    return np.flatnonzero(np.searchsorted(np.ravel(term.spans), slot.column.codes, "right") % 2).astype(np.int32)


def spaced(texts: pl.Series) -> pl.Series:
    """In lower case, with one space around each word, so that a search in them finds only whole words."""
    return (" " + texts.fill_null("") + " ").str.to_lowercase().str.replace_all(r"[\W_]+", " ")


def first_named(slot: SearchSlot, texts: pl.Series) -> pl.Series:
    """For each of the `spaced` texts, a value of the slot that it has, or null."""
    values = pl.Series(slot.column.values if slot.column else [], dtype=pl.String)
    known = pl.DataFrame({"value": values, "words": spaced(values)}).unique("words", keep="first")
    bare = pl.col("words").str.strip_chars()
    known = known.filter(bare.str.len_chars() >= _SHORTEST_NAME, ~bare.is_in(list(english.COMMON)))
    found = texts.str.extract_many(known["words"].implode(), overlapping=True).list.first()
    return found.replace_strict(known["words"], known["value"], default=None, return_dtype=pl.String)
