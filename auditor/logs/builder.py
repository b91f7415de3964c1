"""What a reader makes of one record, and how many of those become a batch."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import attrgetter, iadd
from typing import Any

import msgspec
import numpy as np
import polars as pl

from auditor.core.documents import BadRecord
from auditor.core.frames import grouped
from auditor.domain import text
from auditor.domain.tables import text_series
from auditor.logs.stored_tables import SCHEMAS, Batch
from auditor.logs.usage import Usage

Values = Mapping[str, Any]
"""By slot. Any JSON value is taken, and stored as text."""

SPEAKER_NAMES = {
    **dict.fromkeys(["user", "usr", "human", "customer", "client", "caller", "visitor"], "user"),
    **dict.fromkeys(["system", "sys", "assistant", "bot", "agent", "ai", "chatbot", "wizard", "model"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
OUTCOMES = {
    **TRUTHS,
    **dict.fromkeys(["success", "successful", "succeeded", "resolved", "solved", "pass", "passed"], True),
    **dict.fromkeys(["failure", "unsuccessful", "failed", "unresolved", "unsolved", "fail"], False),
}
ID_KEYS = tuple(
    f"{thing}{ending}"
    for thing in ("dialogue", "dialog", "conversation", "convo", "conv", "session", "thread", "chat", "ticket")
    for ending in ("_id", "Id", "")
)
"""Where a record may name its dialogue, the surest first."""
MOST_MATCHES = 2**31 - 1


class GoalItem(msgspec.Struct, gc=False):
    domain: str | None
    kind: str
    slot: str
    value: Any = None


class Row(msgspec.Struct, gc=False):
    """A row of the turns table; schemas/logs.toml explains the fields."""

    turn: int
    speaker: str
    effect: str = "none"
    domain: str | None = None
    act: str | None = None
    text: str | None = None
    inform: Values | None = None
    request: Sequence[str] | None = None
    state: Values | None = None
    matches: int | None = None
    error: bool | None = None
    reward: float | None = None
    outline: str | None = None
    """Of a call that is still to be counted; see `tools.calls`. It is not stored."""
    time: int | None = None
    tokens: int | None = None
    cost: float | None = None
    arguments: str | None = None

    def note(self, usage: Usage) -> None:
        self.time, self.tokens, self.cost = usage


class Conversation(msgspec.Struct, gc=False):
    dialogue_id: Any
    rows: Sequence[Row]
    """In order of their turn, and at least one for each turn."""
    success: bool | None = None
    goal: Sequence[GoalItem] | None = None
    attributes: Mapping[str, object] | None = None
    time: int | None = None
    source: str = ""
    position: int = 0
    tools: Sequence[Any] | None = None


def speaker_of(name: object, turn: int, key: str = "speaker") -> str:
    speaker = SPEAKER_NAMES.get(str(name).lower()) or SPEAKER_NAMES.get(text.key(str(name)))
    if speaker is None:
        choices = "user, assistant, system or tool" if key == "role" else "user or system"
        cause = f"it has no `{key}`" if name is None else f"`{key}` must be {choices}, not {str(name)[:60]}"
        raise BadRecord(cause, f"turn {turn}")
    return speaker


def outcome_of(value: object) -> bool | None:
    return OUTCOMES.get(str(value).strip().lower())


def success_of(value: object) -> bool | None:
    """As `outcome_of`, for formats in which the key can mean nothing else."""
    if (outcome := outcome_of(value)) is None and value is not None and str(value).strip():
        raise BadRecord(f"`success` must be true, false or null, not {str(value)[:60]}")
    return outcome


def scalars(record: Values, but: Iterable[str] = ()) -> dict[str, object]:
    """The keys that dialogues could be grouped by."""
    return {key: value for key, value in record.items() if isinstance(value, str | int | float) and key not in but}


def batch_of(dialogues: Sequence[Conversation]) -> Batch:
    sizes = np.fromiter((len(dialogue.rows) for dialogue in dialogues), np.int64, len(dialogues))
    rows = list(chain.from_iterable(dialogue.rows for dialogue in dialogues))
    turns = _frame("turns", Row, rows).with_columns(dialogue=pl.Series(np.repeat(np.arange(len(dialogues)), sizes)))
    if any(outlines := list(map(attrgetter("outline"), rows))):
        turns = turns.with_columns(outline=pl.Series(outlines, dtype=pl.String))
    return Batch(_frame("dialogues", Conversation, dialogues).with_row_index("dialogue"), with_parts(turns)).dated()


def with_parts(turns: pl.DataFrame) -> pl.DataFrame:
    """Number the rows of each turn."""
    row = pl.int_range(pl.len())
    starts_turn = (pl.col("turn").diff().ne_missing(0)) | (pl.col("dialogue").diff().ne_missing(0))
    return turns.with_columns(part=row - pl.when(starts_turn).then(row).forward_fill())


def _frame(table: str, kind: type[msgspec.Struct], records: Sequence[Any]) -> pl.DataFrame:
    fields, schema = kind.__struct_fields__, SCHEMAS[table]
    cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, records), [])
    columns = (
        _column(name, cells[at :: len(fields)], schema[name]) for at, name in enumerate(fields) if name in schema
    )
    return pl.DataFrame(list(columns))


def _column(name: str, values: list[Any], kind: Any) -> pl.Series:
    if values[:1] == [None] and values.count(None) == len(values):
        return pl.Series(name, dtype=kind).extend_constant(None, len(values))
    if name in ("attributes", "tools"):
        values = [msgspec.json.encode(value).decode() if value else None for value in values]
    if kind == pl.String:
        return text_series(name, values)
    if name == "time":
        return pl.Series(name, values, pl.Int64).cast(kind)
    if not isinstance(kind, pl.List):
        return pl.Series(name, values, kind)
    # Polars builds nested values from Python slowly, so lists and structs are built flat.
    lengths = np.array([-1 if value is None else len(value) for value in values], np.int64)
    filled = list(filter(None, values))
    items = list(chain.from_iterable(filled))
    if name == "request":
        flat = text_series(name, items)
    elif name == "goal":
        fields = [text_series(field, map(attrgetter(field), items)) for field in GoalItem.__struct_fields__]
        flat = pl.DataFrame(fields).to_struct(name)
    else:
        said = chain.from_iterable(map(dict.values, filled))
        flat = pl.DataFrame([text_series("slot", items), text_series("value", said)]).to_struct(name)
    lists = grouped(flat, np.maximum(lengths, 0))
    return pl.select(pl.when(pl.Series(lengths >= 0)).then(lists)).to_series().alias(name)
