"""Collects the dialogues of a reader that walks nested records in Python."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from auditor.core.frames import grouped
from auditor.logs.tables import SCHEMAS, Batch

SlotValues = Sequence[tuple[str, str | None]]


class GoalItem(NamedTuple):
    domain: str | None
    kind: str
    slot: str
    value: str | None = None


class Row(NamedTuple):
    """A row of the turns table; schemas/logs.toml explains the fields."""

    turn: int
    speaker: str
    effect: str = "none"
    domain: str | None = None
    act: str | None = None
    text: str | None = None
    inform: SlotValues = ()
    request: Sequence[str] = ()
    state: SlotValues = ()
    matches: int | None = None
    error: bool | None = None
    reward: float | None = None


class Dialogue(NamedTuple):
    dialogue_id: str | None
    position: int
    rows: Sequence[Row]
    """In order of their turn, and at least one for each turn."""
    success: bool | None = None
    goal: Sequence[GoalItem] | None = None
    attributes: Mapping[str, object] | None = None


def batch_of(dialogues: Sequence[Dialogue], source: str) -> Batch:
    heads = _frame("dialogues", Dialogue._fields, [_head(dialogue) for dialogue in dialogues])
    has_goal = pl.Series([dialogue.goal is not None for dialogue in dialogues], dtype=pl.Boolean)
    heads = heads.with_row_index("dialogue").with_columns(source=pl.lit(source), goal=pl.when(has_goal).then("goal"))
    owners = np.repeat(np.arange(len(dialogues)), [len(dialogue.rows) for dialogue in dialogues])
    turns = _frame("turns", Row._fields, [row for dialogue in dialogues for row in dialogue.rows])
    turns = turns.with_columns(dialogue=pl.Series(owners))
    return Batch(heads, turns.with_columns(part=pl.int_range(pl.len()).over("dialogue", "turn")))


def _head(dialogue: Dialogue) -> tuple[Any, ...]:
    attributes = json.dumps(dialogue.attributes, ensure_ascii=False) if dialogue.attributes else None
    return (*dialogue[:4], dialogue.goal or (), attributes)


def _frame(table: str, fields: Iterable[str], records: Sequence[tuple[Any, ...]]) -> pl.DataFrame:
    schema = SCHEMAS[table]
    return pl.DataFrame(
        [
            _column(name, [record[at] for record in records], schema[name])
            for at, name in enumerate(fields)
            if name in schema
        ]
    )


def _column(name: str, values: list[Any], kind: Any) -> pl.Series:
    """Polars builds nested values from Python slowly, so lists and structs are built flat."""
    if isinstance(kind, pl.List):
        items = _column(name, [item for value in values for item in value], kind.inner)
        return grouped(items, np.fromiter(map(len, values), np.int64, len(values)))
    if isinstance(kind, pl.Struct):
        fields = [
            _column(field.name, [value[at] for value in values], field.dtype) for at, field in enumerate(kind.fields)
        ]
        return pl.DataFrame(fields).to_struct(name)
    return pl.Series(name, values, kind)
