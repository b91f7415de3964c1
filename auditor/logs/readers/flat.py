"""The flat spelling of the plain format: CSV or Parquet, with a row for each turn and a column for each slot."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from auditor.core.errors import InputError, require
from auditor.core.files import Source
from auditor.core.frames import grouped, numbered, read_parquet, reading_parquet
from auditor.core.sheets import OVERFLOW, SAMPLE_ROWS, Sheet, layout_of, read_sheet
from auditor.domain import text
from auditor.domain.tables import as_text
from auditor.logs.builder import MOST_MATCHES, OUTCOMES, SPEAKER_NAMES, with_parts
from auditor.logs.digests import MARKS, MarkedBatch, digest_of, is_time, time_mark
from auditor.logs.notes import Intake
from auditor.logs.reader_interface import NotALog, Reader
from auditor.logs.stored_tables import SHARD_ROWS, SPEAKERS, Batch
from auditor.logs.text.columns import exchange_columns, guess_columns
from auditor.logs.text.speakers import PROMPT, role_of
from auditor.logs.usage import moment

_NEEDED = ("dialogue_id", "speaker")
_OWN = (*_NEEDED, "turn", "domain", "text", "act", "matches", "reward", "success", "timestamp")
_USUAL_NAMES = {
    "dialogue_id": ("dialog_id", "conversation_id", "session_id"),
    "turn": ("turn_id", "turn_index", "turn_idx", "turn_number"),
    "speaker": ("role",),
    "text": ("utterance", "message"),
    "timestamp": ("created_at",),
}
_NOT_SLOTS = frozenset(map(text.key, ["created_at", "column 1", "Unnamed: 0", "index"]))
_LONGEST_LONE_DIALOGUE, _FILE = 200, "name of the file"
_NO_COLUMNS = (
    "not a log: it lacks the columns dialogue_id, turn and speaker; "
    "say which they are with --rename COLUMN=NAME, or describe its layout with --map FILE.toml"
)
_STARTS_DIALOGUE = pl.col("position").diff().ne_missing(0)


def batches(source: Source, intake: Intake) -> Iterator[MarkedBatch]:
    if source.kind() == "parquet":
        with source.on_disk() as path, reading_parquet(path):
            _require_log(pl.scan_parquet(path, glob=False).head(SAMPLE_ROWS).collect(), source, intake)
            cells = read_parquet(path)
        rows = pl.int_range(1, cells.height + 1, dtype=pl.UInt32, eager=True)
        sheet = Sheet(cells, rows, rows == 0)
    elif source.named_kind or intake.options.format == "flat" or source.suffix == ".txt":
        sheet = _sheet(source, intake)
    else:
        raise NotALog(source)
    exchange = _exchange(sheet.cells, intake)
    sheet = _as_two_rows(sheet, exchange, intake) if exchange else sheet
    own = named = _own_columns(sheet.cells.columns, intake.options.rename)
    speakers: Mapping[str, str] = {}
    if guess := guess_columns(sheet.cells, named):
        own, speakers = guess
    guessed = [f"{name} as the {side}" for name, side in zip(exchange or (), SPEAKERS, strict=False)]
    guessed += [f"{theirs} as {name}" for name, theirs in own.items() if name not in named]
    guessed += [f"{name} as the {role}" for name, role in sorted(speakers.items()) if not role_of(name)][:3]
    if speakers and "dialogue_id" not in own and sheet.cells.height <= _LONGEST_LONE_DIALOGUE:
        sheet = sheet._replace(cells=sheet.cells.with_columns(pl.lit(source.member or source.path.name).alias(_FILE)))
        own, guessed = {**own, "dialogue_id": _FILE}, [*guessed, "each file as one dialogue"]
    if guessed:
        intake.remark(f"Took {', '.join(guessed)}.")
    intake.columns.update(own.values())
    intake.notes.left_out += [f"{source}: {row}" for row in sheet.left_out]
    return _shards(sheet, own, speakers, str(source), intake)


def _sheet(source: Source, intake: Intake) -> Sheet:
    """Spreadsheets save tab-separated text as .txt, and so are licences. Only a log's faults are errors."""
    may_be_anything = not (source.named_kind or intake.options.format == "flat")
    try:
        layout = layout_of(source)
        may_be_anything = not _resembles_log(_own_columns(layout.names, intake.options.rename))
        sheet = read_sheet(source, layout)
    except InputError as error:
        if may_be_anything:
            raise _no_log(source, intake) if source.named_kind else NotALog(source) from error
        raise
    _require_log(sheet.cells, source, intake)
    return sheet


def _require_log(cells: pl.DataFrame, source: Source, intake: Intake) -> None:
    own = _own_columns(cells.columns, intake.options.rename)
    if not (_resembles_log(own) or guess_columns(cells, own) or _exchange(cells, intake)):
        raise _no_log(source, intake) if source.kind() or intake.options.format else NotALog(source)


def _no_log(source: Source, intake: Intake) -> NotALog:
    return NotALog(source, "the map finds no turns in its first row" if intake.options.map else _NO_COLUMNS)


def _exchange(cells: pl.DataFrame, intake: Intake) -> tuple[str, str] | None:
    own = _own_columns(cells.columns, intake.options.rename)
    columns = None if own.keys() & {"speaker", "text"} else exchange_columns(cells)
    return columns if columns and not guess_columns(cells, own) else None


def _as_two_rows(sheet: Sheet, exchange: tuple[str, str], intake: Intake) -> Sheet:
    """A row's count and reward are the reply's."""
    own = _own_columns(sheet.cells.columns, intake.options.rename)
    said = pl.concat([column.alias("text") for column in as_text(sheet.cells[list(exchange)])])
    rows, sides = np.divmod(np.arange(said.len()), 2)
    cells = sheet.cells.drop(exchange)[rows].with_columns(
        said[rows + sides * sheet.cells.height], speaker=pl.Series(SPEAKERS)[sides]
    )
    of_replies = [own[name] for name in ("matches", "reward") if name in own]
    cells = cells.with_columns(pl.when(pl.col("speaker") == "system").then(name).alias(name) for name in of_replies)
    kept = cells["text"].fill_null("") != ""
    kept |= sheet.overflows[rows]
    return sheet._replace(
        cells=cells.filter(kept), rows=sheet.rows[rows].filter(kept), overflows=sheet.overflows[rows].filter(kept)
    )


def _own_columns(names: list[str], rename: Mapping[str, str]) -> dict[str, str]:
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


def _resembles_log(own: Mapping[str, str]) -> bool:
    return len({"dialogue_id", "turn", "speaker"} & set(own)) >= 2


def _shards(
    sheet: Sheet, own: Mapping[str, str], speakers: Mapping[str, str], source: str, intake: Intake
) -> Iterator[MarkedBatch]:
    """`speakers` are the roles of the names in a table of messages."""
    for name in _NEEDED:
        require(name in own, f"{source}: no column is called {name}; say which it is with --rename COLUMN={name}")
    marks = _marks(sheet, own) if intake.with_digests else None
    others = [name for name in sheet.cells.columns if name not in own.values() and text.key(name) not in _NOT_SLOTS]
    # Slots go by number, so that none can be mistaken for a column made here.
    slots = {f"slot {number}": name for number, name in enumerate(others)}
    given = pl.DataFrame([sheet.cells[theirs].alias(name) for name, theirs in {**own, **slots}.items()])
    places = given.select("dialogue_id", row=sheet.rows, overflows=sheet.overflows).with_row_index("index")
    places = places.with_columns(position=pl.col("row").min().over("dialogue_id")).drop("dialogue_id")
    places = places.sort("position", maintain_order=True)
    start, positions = 0, places["position"].to_numpy()
    while start < places.height:
        end = int(np.searchsorted(positions, positions[min(start + SHARD_ROWS, places.height) - 1], "right"))
        cells = as_text(given[places["index"][start:end]]).hstack(places[start:end])
        cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in _OWN if name not in own)
        # A slot keeps its NA, since only the table can tell whether that is a region or no value.
        blanks = {("", *text.NO_VALUE): ["matches", "reward", "success", "domain"], ("",): list(slots)}
        cells = cells.with_columns(pl.when(~pl.col(at).is_in(none)).then(pl.col(at)) for none, at in blanks.items())
        cells = _typed(_as_messages(cells, speakers, own) if speakers else cells, "turn" in own)
        batch = _batch(_without_bad_dialogues(cells, source, intake), slots, source)
        ids = batch.dialogues.select("dialogue_id")
        marked = MARKS.to_frame() if marks is None else ids.join(marks, "dialogue_id", "left", maintain_order="left")
        yield MarkedBatch(batch, marked.select(MARKS.names()))
        start = end


def _as_messages(cells: pl.DataFrame, speakers: Mapping[str, str], own: Mapping[str, str]) -> pl.DataFrame:
    """With roles for names. Exports often list the newest first, so without turns the times give the order."""
    role = pl.col("speaker").replace(speakers)
    cells = cells.with_columns(
        speaker=role.replace(PROMPT, "system"), act=pl.when(role == PROMPT).then(pl.lit(PROMPT)).otherwise("act")
    )
    if "turn" in own or (times := _times(cells["timestamp"])).has_nulls():
        return cells
    is_reversed = (pl.first("time") > pl.last("time")).over("position")
    ties = pl.when(is_reversed).then(-pl.col("row").cast(pl.Int64)).otherwise("row")
    return cells.with_columns(time=times).sort("position", "time", ties, maintain_order=True).drop("time")


def _typed(cells: pl.DataFrame, has_turns: bool) -> pl.DataFrame:
    """In order, with the format's own columns in their types, and each bad row's `problem`."""

    def number(name: str) -> pl.Expr:
        value = pl.col(name).cast(pl.Float64, strict=False)
        return pl.when(value.is_finite()).then(value)

    def word(name: str, meanings: Mapping[str, object], kind: type[pl.DataType]) -> pl.Expr:
        spellings = {spelling: meanings.get(text.key(spelling)) for spelling in cells[name].unique().drop_nulls()}
        return pl.col(name).replace_strict(spellings, default=None, return_dtype=kind)

    count = number("matches")
    typed = {
        "turn": (number("turn") if has_turns else pl.int_range(pl.len()), "a number"),
        "speaker": (word("speaker", SPEAKER_NAMES, pl.String), "user or system"),
        "matches": (pl.when(count.is_between(0, MOST_MATCHES), count % 1 == 0).then(count), "a whole number from 0"),
        "reward": (number("reward"), "a number"),
        "success": (word("success", OUTCOMES, pl.Boolean), "true, false or empty"),
    }
    cells = cells.with_columns(
        *(value.alias(name) for name, (value, _) in typed.items()), pl.col(*typed).name.prefix("written ")
    )
    cells = cells.sort("position", "turn", maintain_order=True)
    missing = {"dialogue_id": "dialogue_id", "speaker": "written speaker"}
    missing |= {"turn": "written turn"} if has_turns else {}
    problems = [(pl.col("overflows"), pl.lit(OVERFLOW))]
    problems += [(pl.col(column).is_null(), pl.lit(f"it has no `{name}`")) for name, column in missing.items()]
    for name, (_, rule) in typed.items():
        written = pl.col(f"written {name}")
        problems.append((written.is_not_null() & pl.col(name).is_null(), f"`{name}` must be {rule}, not " + written))
    if cells.select((~_STARTS_DIALOGUE & (pl.col("turn").diff() == 0)).any()).item():
        repeats = ~pl.struct("position", "turn", "speaker", "domain").is_first_distinct()
        problems.append((repeats, pl.format("dialogue {} has turn {} twice", "dialogue_id", "written turn")))
    if not cells.select(pl.any_horizontal(test for test, _ in problems).any()).item():
        return cells.with_columns(problem=pl.lit(None, pl.String))
    return cells.with_columns(problem=pl.coalesce(pl.when(test).then(why) for test, why in problems))


def _without_bad_dialogues(cells: pl.DataFrame, source: str, intake: Intake) -> pl.DataFrame:
    """A bad row takes its dialogue with it, since the rest would tell a different story."""
    bad = cells.drop_nulls("problem").sort("row")
    for row, problem in bad["row", "problem"].iter_rows():
        intake.skip(f"{source}: row {row}: {problem[:120]}")
    return cells.filter(~pl.col("position").is_in(bad["position"].implode())) if bad.height else cells


def _batch(cells: pl.DataFrame, slots: Mapping[str, str], source: str) -> Batch:
    cells = cells.with_columns(dialogue=pl.col("position").rle_id())
    # Some logs number exchanges, so that a question and its answer share a number.
    moves_on = _STARTS_DIALOGUE | (pl.col("turn").diff() != 0) | (pl.col("speaker") != pl.col("speaker").shift())
    step = moves_on.cum_sum()
    # A speaker whose rows are all blank is not clearing the state; it is logged only for the other.
    filled = pl.any_horizontal(False, *(~pl.col(slot).is_in(text.NO_VALUE) for slot in slots))
    speakers = list(cells.select(pl.col("speaker").filter(filled).unique()).to_series()) or ["user"] * bool(slots)
    has_state = pl.col("speaker").is_in(speakers)
    cells = cells.with_columns(pl.when(has_state).then(slot).alias(slot) for slot in slots)
    domain = pl.col("domain")
    if cells["domain"].null_count() not in (0, cells.height):
        domain = domain.forward_fill().backward_fill().over("dialogue")
    turns = cells.select(
        *("dialogue", "speaker", "text", "act", "matches", "reward", domain),
        turn=step - pl.when(_STARTS_DIALOGUE).then(step).forward_fill(),
        effect=pl.when(has_state).then(pl.lit("replace")).otherwise(pl.lit("update")),
        time=_times(cells["timestamp"]),
    )
    dialogues = cells.group_by("dialogue", maintain_order=True).agg(
        pl.col("dialogue_id", "position").first(), pl.col("success").last(ignore_nulls=True)
    )
    if slots:
        turns = turns.with_columns(state=_states(cells.select(*slots), list(slots.values())))
        # A column that never changes within a dialogue, such as `policy`, is kept to group by as well.
        stays = cells.select(
            (_STARTS_DIALOGUE | pl.col(slot).eq_missing(pl.col(slot).shift())).all().alias(slot) for slot in slots
        )
        if steady := [pl.col(slot).alias(name) for slot, name in slots.items() if stays[slot].item()]:
            attributes = cells.filter(_STARTS_DIALOGUE).select(attributes=pl.struct(steady).struct.json_encode())
            dialogues = dialogues.hstack(attributes)
    return Batch(dialogues.with_columns(source=pl.lit(source)), with_parts(turns)).dated()


def _times(cells: pl.Series) -> pl.Series:
    codes, distinct = numbered(cells)
    return pl.Series(list(map(moment, distinct)), dtype=pl.Int64).cast(pl.Datetime("us")).gather(codes)


def _states(cells: pl.DataFrame, names: list[str]) -> pl.Series:
    filled = cells.select(pl.all().is_not_null()).to_numpy(order="c")
    rows, columns = np.nonzero(filled)
    values = pl.concat([column.alias("value") for column in cells], rechunk=True).gather(columns * cells.height + rows)
    return grouped(pl.DataFrame([pl.Series("slot", names).gather(columns), values]).to_struct(), filled.sum(axis=1))


def _marks(sheet: Sheet, own: Mapping[str, str]) -> pl.DataFrame:
    """By `dialogue_id`, from the cells as they stand, whatever each column is taken for."""
    cells = as_text(sheet.cells)
    time = next(filter(is_time, sorted(cells.columns, key=lambda name: name.lower() in ("time", "date"))), None)
    rows = cells.select(
        dialogue_id=own["dialogue_id"], row=pl.struct(pl.all()).struct.json_encode(), time=time or pl.lit(None)
    )
    whole = rows.group_by("dialogue_id").agg(pl.col("row").str.join().cast(pl.Binary), pl.col("time").first())
    marks = [(digest_of(content), time_mark(began)) for content, began in whole.select("row", "time").iter_rows()]
    return pl.DataFrame(marks, MARKS, orient="row").with_columns(whole["dialogue_id"])


READER = Reader("flat", vagueness=1, kinds=["csv", "parquet", None], batches=batches)
