"""The flat spelling of the plain format: CSV or Parquet, with a row for each turn and a column for each slot."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import polars as pl

from auditor.core.errors import require
from auditor.core.frames import grouped
from auditor.core.sheets import OVERFLOW, Sheet
from auditor.domain import text
from auditor.domain.tables import as_text
from auditor.logs.builder import MOST_MATCHES, SPEAKER_NAMES, TRUTHS, with_parts
from auditor.logs.tables import SHARD_ROWS, Batch

_NEEDED = ("dialogue_id", "speaker")
_OWN = (*_NEEDED, "turn", "domain", "text", "act", "matches", "reward", "success")
_USUAL_NAMES = {
    "dialogue_id": ("dialog_id", "conversation_id", "session_id"),
    "turn": ("turn_id", "turn_index", "turn_idx", "turn_number"),
    "speaker": ("role",),
    "text": ("utterance", "message"),
}
_NO_VALUE = ("NA", "N/A", "#N/A", "NULL", "null", "NaN", "nan", "\\N")
_ROW, _OVERFLOWS = "\0row", "\0overflows"


def own_columns(names: list[str], rename: Mapping[str, str]) -> dict[str, str]:
    """For each of the format's own columns that the file has, its name there."""
    renamed = {text.key(old): text.key(new) for old, new in rename.items()}
    by_key = {text.key(name): name for name in names if text.key(name) not in renamed}
    by_key |= {renamed[text.key(name)]: name for name in names if text.key(name) in renamed}
    found: dict[str, str] = {}
    for own in _OWN:
        for spelling in (own, *_USUAL_NAMES.get(own, ())):
            if text.key(spelling) in by_key:
                found.setdefault(own, by_key[text.key(spelling)])
    return found


def resembles_log(own: Mapping[str, str]) -> bool:
    return len({"dialogue_id", "turn", "speaker"} & set(own)) >= 2


def batches(sheet: Sheet, own: Mapping[str, str], source: str, skip: Callable[[str], None]) -> Iterator[Batch]:
    """A bad row takes its dialogue with it, since the rest would tell a different story."""
    for name in _NEEDED:
        require(name in own, f"{source}: no column is called {name}; say which it is with --rename COLUMN={name}")
    slots = [name for name in sheet.cells.columns if name not in own.values()]
    cells = sheet.cells.select(
        *slots, *(pl.col(theirs).alias(f"\0{name}") for name, theirs in own.items())
    ).with_columns(sheet.rows.alias(_ROW), sheet.overflows.alias(_OVERFLOWS))
    cells = cells.with_columns(pl.lit(None, pl.String).alias(f"\0{name}") for name in _OWN if name not in own)
    cells = cells.with_columns(pl.col(_ROW).min().over("\0dialogue_id").alias("\0position"))
    if not cells["\0position"].is_sorted():
        cells = cells.sort("\0position", maintain_order=True)
    start, positions = 0, cells["\0position"].to_numpy()
    while start < cells.height:
        end = int(np.searchsorted(positions, positions[min(start + SHARD_ROWS, cells.height) - 1], "right"))
        part = cells[start:end]
        part = part.with_columns(as_text(part.drop(_ROW, _OVERFLOWS, "\0position")))
        yield _batch(_checked(part, "turn" in own, source, skip), slots, source)
        start = end


def _cell(name: str) -> pl.Expr:
    return pl.col(f"\0{name}")


def _given(cell: pl.Expr) -> pl.Expr:
    return pl.when(~cell.is_in(["", *_NO_VALUE])).then(cell)


def _checked(cells: pl.DataFrame, has_turns: bool, source: str, skip: Callable[[str], None]) -> pl.DataFrame:
    """The rows of good dialogues in order, with the format's own columns in their types."""

    def number(name: str) -> pl.Expr:
        return _cell(name).cast(pl.Float64, strict=False)

    def word(name: str, meanings: Mapping[str, object]) -> pl.Expr:
        spellings = cells[f"\0{name}"].unique().drop_nulls()
        return _cell(name).replace_strict({it: meanings.get(it.strip().lower()) for it in spellings}, default=None)

    cells = cells.with_columns(_given(_cell(name)) for name in ("matches", "reward", "success", "domain"))
    whole = number("matches").is_between(0, MOST_MATCHES) & (number("matches") % 1 == 0)
    typed = {
        "turn": (pl.when(number("turn").is_finite()).then(number("turn")) if has_turns else pl.col(_ROW), "a number"),
        "speaker": (word("speaker", SPEAKER_NAMES).cast(pl.String), "user or system"),
        "matches": (pl.when(whole).then(number("matches")), "a whole number from 0"),
        "reward": (pl.when(number("reward").is_finite()).then(number("reward")), "a number"),
        "success": (word("success", TRUTHS).cast(pl.Boolean), "true, false or empty"),
    }
    cells = cells.with_columns(value.alias(f"\0{name} typed") for name, (value, _) in typed.items())
    cells = cells.sort("\0position", "\0turn typed", maintain_order=True)
    needed = (*_NEEDED, "turn") if has_turns else _NEEDED
    problems = [(pl.col(_OVERFLOWS), pl.lit(OVERFLOW))]
    problems += [(_cell(name).is_null(), pl.lit(f"it has no `{name}`")) for name in needed]
    problems += [
        (_cell(name).is_not_null() & _cell(f"{name} typed").is_null(), f"`{name}` must be {rule}, not " + _cell(name))
        for name, (_, rule) in typed.items()
    ]
    repeats = ~pl.struct("\0position", "\0turn typed", "\0speaker typed", "\0domain").is_first_distinct()
    problems.append((repeats, pl.format("dialogue {} has turn {} twice", _cell("dialogue_id"), _cell("turn"))))
    bad = cells.with_columns(pl.any_horizontal(test for test, _ in problems).alias("\0bad"))
    if bad["\0bad"].any():
        bad = bad.with_columns(pl.coalesce(pl.when(test).then(why) for test, why in problems).alias("\0why"))
        bad = (
            bad.filter("\0bad")
            .sort(_ROW)
            .filter(_cell("position").is_first_distinct() | _cell("dialogue_id").is_null())
        )
        for row, why in bad.select(_ROW, "\0why").iter_rows():
            skip(f"{source}: row {row}: {why[:120]}")
        cells = cells.filter(~_cell("position").is_in(bad["\0position"].implode()))
    return cells.with_columns(_cell(f"{name} typed").alias(f"\0{name}") for name in typed)


def _batch(cells: pl.DataFrame, slots: list[str], source: str) -> Batch:
    cells = cells.with_columns(
        *(_given(pl.nth(cells.get_column_index(slot))) for slot in slots),
        _cell("position").rle_id().alias("\0dialogue"),
    )
    # Some logs number exchanges, so that a question and its answer share a number.
    step = pl.struct("\0dialogue", "\0turn", "\0speaker").rle_id()
    starts = _cell("dialogue").diff().ne_missing(0)
    columns = [pl.nth(cells.get_column_index(slot)) for slot in slots]
    filled = pl.any_horizontal(*(column.is_not_null() for column in columns), False)
    # A speaker whose rows are all blank is not clearing the state; it is logged only for the other.
    speaks = filled.any().over("\0speaker")
    domain = _cell("domain")
    if cells["\0domain"].null_count() not in (0, cells.height):
        domain = pl.coalesce(domain.forward_fill(), domain.backward_fill()).over("\0dialogue")
    turns = cells.select(
        *(_cell(name).alias(name) for name in ("dialogue", "speaker", "text", "act", "matches", "reward")),
        turn=step - pl.when(starts).then(step).forward_fill(),
        domain=domain,
        effect=pl.when(speaks).then(pl.lit("replace")).otherwise(pl.lit("update")),
    )
    dialogues = cells.group_by(dialogue=_cell("dialogue"), maintain_order=True).agg(
        dialogue_id=_cell("dialogue_id").first(),
        position=_cell("position").first(),
        success=_cell("success").drop_nulls().last(),
    )
    if slots:
        turns = turns.with_columns(state=_states(cells.select(columns)))
        # A column such as `policy` describes the dialogue; it is kept to group by as well.
        steady = [
            column
            for column in columns
            if cells.select((starts | (column == column.shift())).fill_null(False).all()).item()
        ]
        if steady:
            dialogues = dialogues.with_columns(
                cells.filter(starts).select(attributes=pl.struct(steady).struct.json_encode())
            )
    return Batch(dialogues.with_columns(source=pl.lit(source)), with_parts(turns))


def _states(slots: pl.DataFrame) -> pl.Series:
    filled = slots.select(pl.all().is_not_null()).to_numpy(order="c")
    rows, columns = np.nonzero(filled)
    values = pl.concat([column.alias("value") for column in slots], rechunk=True).gather(columns * slots.height + rows)
    pairs = pl.DataFrame([pl.Series("slot", slots.columns).gather(columns), values]).to_struct()
    return grouped(pairs, filled.sum(axis=1))


def contents(batch: Batch) -> list[bytes]:
    """Each dialogue, spelled out."""
    rows = batch.turns.select("dialogue", row=pl.struct(pl.exclude("dialogue")).struct.json_encode())
    turns = rows.group_by("dialogue", maintain_order=True).agg(pl.col("row").str.join())["row"]
    return (batch.dialogues["dialogue_id"] + turns).cast(pl.Binary).to_list()
