"""A shard as integer arrays. Text is read once per distinct (domain, slot, value), which is called a *mention*."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.core.errors import require
from auditor.core.frames import flattened, numbered, offsets, reading_parquet
from auditor.core.kernels import Int32s, Int64s
from auditor.domain import text
from auditor.domain.column import spelling_key
from auditor.domain.config import Matching
from auditor.domain.index import UNKNOWN, Index, Term, build_index
from auditor.domain.matcher import Matcher, Meaning, Reading, SearchSlot, SearchTable, special_values
from auditor.logs.store import Shard
from auditor.logs.tables import EFFECTS, SPEAKERS

USER, SYSTEM, TOOL = range(len(SPEAKERS))
NO_EFFECT, UPDATE, REPLACE, SEARCH = range(len(EFFECTS))
NOTHING = -1
NO_TABLE = -1


class Rows(NamedTuple):
    """The turns table. `dialogue` counts from the shard's first."""

    dialogue: Int32s
    turn: Int32s
    speaker: Int32s
    domain: Int32s
    effect: Int32s
    logged: Int32s
    """The log's own count, or UNKNOWN."""
    starts: Int64s
    """Row r says `said[starts[r] : starts[r + 1]]`: its informs or its state, as `effect` has it."""
    said: Int32s


class Mentions(NamedTuple):
    slot: Int32s
    meaning: Int32s
    value: Int32s
    """Equal for two spellings of one value of one slot."""
    term: Int32s
    """In the shard's index; NOTHING if the mention does not narrow the search."""
    slot_domain: Int32s
    slot_searched: Int32s
    table_rows: Int32s
    """For each domain; NO_TABLE where only the log can give a count."""


@dataclass(frozen=True)
class LogSlot:
    domain: int
    name: str
    searches: SearchSlot | None
    left_out: bool
    """There is a table, and it doesn't know this slot."""


@dataclass
class Vocabulary:
    """Numbers a shard's slots, values and terms as they come up."""

    matcher: Matcher | None
    domains: list[str | None]
    tables: list[SearchTable | None]
    slots: list[LogSlot] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    mentions: list[tuple[int, str | None, Reading]] = field(default_factory=list)

    def __post_init__(self) -> None:
        matching = self.matcher.matching if self.matcher else Matching()
        self._special, self._key = special_values(matching), spelling_key(matching)
        self._slot_numbers: dict[tuple[int, str], int] = {}
        self._value_numbers: dict[tuple[int, object], int] = {}
        self._term_of_value: dict[int, int] = {}
        self._fields: list[tuple[int, int, int, int]] = []

    def slot_number(self, domain: int, name: str) -> int:
        if (domain, name) not in self._slot_numbers:
            number = self._slot_numbers.setdefault((domain, f"\0{text.key(name)}"), len(self.slots))
            if number == len(self.slots):
                table = self.tables[domain]
                known = table.slot(name) if table else None
                self.slots.append(LogSlot(domain, known.name if known else name, known, bool(table and not known)))
            self._slot_numbers[domain, name] = number
        return self._slot_numbers[domain, name]

    def encode(self, domains: Int32s, said: pl.Series) -> Int32s:
        """The mention of each {slot, value} struct in `said`."""
        slot_codes, slots = numbered(said.struct.field("slot"))
        value_codes, values = numbered(said.struct.field("value"))
        keys = (domains.astype(np.int64) * len(slots) + slot_codes) * len(values) + value_codes
        codes, distinct = numbered(pl.Series(keys))
        first, slot_names, value_texts = len(self.mentions), slots.to_list(), values.to_list()
        for key in distinct:
            rest, value = divmod(key, len(values))
            domain, slot = divmod(rest, len(slots))
            self._add(self.slot_number(domain, slot_names[slot] or ""), value_texts[value])
        return codes + np.int32(first)

    def _add(self, number: int, value: str | None) -> None:
        slot = self.slots[number]
        if value is None:
            reading = Reading(Meaning.UNSET)
        elif slot.searches:
            reading = slot.searches.read(value)
        else:
            reading = Reading(self._special.get(self._key(value), Meaning.CONSTRAINT))
        same_as: object = reading.meaning
        if reading.meaning == Meaning.CONSTRAINT:
            same_as = reading.term if reading.term and reading.term.spans else self._key(value or "")
        value_number = self._value_numbers.setdefault((number, same_as), len(self._value_numbers))
        if reading.meaning == Meaning.CONSTRAINT and _is_searched(slot) and value_number not in self._term_of_value:
            self._term_of_value[value_number] = len(self.terms)
            self.terms.append(reading.term or Term(column=0))
        self.mentions.append((number, value, reading))
        self._fields.append((number, reading.meaning, value_number, self._term_of_value.get(value_number, NOTHING)))

    def arrays(self) -> tuple[Mentions, Index]:
        slot, meaning, value, term = np.array(self._fields, np.int32).reshape(-1, 4).T.copy()
        mentions = Mentions(
            slot,
            meaning,
            value,
            term,
            slot_domain=np.array([known.domain for known in self.slots], np.int32),
            slot_searched=np.array([_is_searched(known) for known in self.slots], np.int32),
            table_rows=np.array([table.rows if table else NO_TABLE for table in self.tables], np.int32),
        )
        return mentions, build_index(self.matcher.postings if self.matcher else None, self.terms)


def _is_searched(slot: LogSlot) -> bool:
    return slot.searches.searched if slot.searches else not slot.left_out


def read_rows(shard: Shard, dialogues: pl.DataFrame) -> pl.DataFrame:
    """The turns table without its text, checked so that kernels can trust it."""
    path = shard.path("turns")
    with reading_parquet(path):
        turns = (
            pl.scan_parquet(path, glob=False)
            .drop("text", "reward")
            .with_columns(
                (pl.col("dialogue") - (dialogues["dialogue"].first() or 0)).cast(pl.Int32),
                pl.col("speaker").cast(pl.Enum(SPEAKERS)).to_physical().cast(pl.Int32),
                pl.col("effect").cast(pl.Enum(EFFECTS)).to_physical().cast(pl.Int32),
            )
            .collect()
        )
    owner, turn = turns["dialogue"], turns["turn"]
    require(
        not any(turns[name].has_nulls() for name in ("dialogue", "turn", "part", "speaker", "effect"))
        and owner.is_sorted()
        and owner.is_between(0, dialogues.height - 1).all()
        and ((turn >= 0) & ((turn.diff() >= 0) | (owner.diff() > 0))).all()
        and (turns["matches"] >= 0).all()
        and not dialogues["dialogue"].has_nulls()
        and (dialogues["dialogue"].diff() == 1).all(),
        f"{path}: its rows are not in order, or not those of {shard.path('dialogues')}",
    )
    return turns


def encode_rows(
    turns: pl.DataFrame, matcher: Matcher | None, tables: Mapping[str | None, SearchTable | None]
) -> tuple[Rows, Vocabulary]:
    """`tables` gives the table, if any, for each domain that the log names."""
    domain, names = numbered(turns["domain"])
    vocabulary = Vocabulary(matcher, names.to_list(), [tables[name] for name in names])
    effect = turns["effect"].to_numpy(writable=True)
    said = turns["inform"]
    if (effect != UPDATE).any():
        choice = pl.when(pl.col("effect") == UPDATE).then("inform").when(pl.col("effect") != NO_EFFECT).then("state")
        said = turns.select(choice).to_series()
    items, lengths = flattened(said)
    rows = Rows(
        dialogue=turns["dialogue"].to_numpy(writable=True),
        turn=turns["turn"].to_numpy(writable=True),
        speaker=turns["speaker"].to_numpy(writable=True),
        domain=domain,
        effect=effect,
        logged=turns["matches"].fill_null(UNKNOWN).to_numpy(writable=True),
        starts=offsets(lengths),
        said=vocabulary.encode(np.repeat(domain, lengths), items),
    )
    return rows, vocabulary
