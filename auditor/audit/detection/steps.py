"""Runs the SQL steps of this folder over one shard, in the order of their numbers. Each says what it reads.

One that says "Only with calls." is skipped where there is no such table. `NUMBER_signal_NAME.sql` selects each
`row` that shows the signal NAME, and to be here is all that a signal needs.
"""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np
import polars as pl
from duckdb import DuckDBPyRelation

from auditor.audit.encoding import SEARCH
from auditor.audit.explanation.relaxations import searches_with_a_way_out
from auditor.audit.fold import Counted
from auditor.audit.spending import WASTED
from auditor.audit.vocabulary import NOTHING
from auditor.core import sql
from auditor.core.kernels import Int32s
from auditor.domain.index import UNKNOWN

STATUSES = ("dead_end", "recovered", "exhausted")
DEAD_END, EXHAUSTED = STATUSES.index("dead_end"), STATUSES.index("exhausted")
_NAMES, _PRICE = pl.List(pl.String), {"tokens": pl.Float64(), "cost": pl.Float64()}
_ERRORS = pl.Schema(
    {"dialogue": pl.Int32(), "tool": pl.String(), "template": pl.String()}
    | {"changed": _NAMES, "is_unaided": pl.Boolean(), **_PRICE}
)
_RETRY = pl.Struct({"tool": pl.String, "dropped": _NAMES, "changed": _NAMES, "found": pl.Boolean, "calls": pl.Int32})
_SWEEP = pl.Struct({"argument": pl.String, "values": pl.Int32, "calls": pl.Int32, **_PRICE})
_TRIES = pl.Schema(
    {"calls_wasted": pl.Int32(), "call_tokens": pl.Float64(), "call_cost": pl.Float64()}
    | {"retries": pl.List(_RETRY), "sweeps": pl.List(_SWEEP)}
)


class ZeroRuns(NamedTuple):
    """By finding, in the order of their first rows."""

    first: Int32s
    explained: Int32s
    """The row whose constraints explain it."""
    safe: Int32s
    """For states, the last row before it with matches; else NOTHING."""
    recovery: Int32s
    """For states, the first row after it with matches; else NOTHING."""
    status: Int32s
    recovery_turn: Int32s
    """Or NOTHING."""
    wasted: Int32s


class Detected(NamedTuple):
    runs: ZeroRuns
    doubts: Int32s
    """The dialogues that may hide a dead-end."""
    signals: dict[str, Int32s]
    """The rows that show each signal of this folder."""
    batch: Int32s
    """By row: for a call, the first row of the calls of its message. Empty if there are no calls."""
    errors: pl.DataFrame
    """A row for each failed call."""
    waste: pl.DataFrame
    """By finding: what it cost, and the searches that were spent on it."""


class SqlFile(NamedTuple):
    number: int
    signal: str
    """Empty for a step that makes tables."""
    text: str

    @property
    def needs(self) -> set[str]:
        return set(re.findall(r"Only with (\w+)\.", self.text))


def read_steps(folder: Traversable) -> list[SqlFile]:
    files = {file.name.removesuffix(".sql"): file for file in folder.iterdir() if file.name.endswith(".sql")}
    return sorted(
        SqlFile(int(name.partition("_")[0]), name.partition("_signal_")[2], file.read_text(encoding="utf-8"))
        for name, file in files.items()
    )


STEPS = read_steps(resources.files(__package__))


def sql_signals() -> list[str]:
    return [step.signal for step in STEPS if step.signal]


def call_signals() -> list[str]:
    return [step.signal for step in STEPS if step.signal and "calls" in step.needs]


@cache
def _database() -> sql.Connection:
    """Shards already have a thread each, and DuckDB's windows stream only on one."""
    database = sql.connect()
    database.execute("SET threads = 1")
    return database


def detect(log: Counted, turns: pl.DataFrame, lengths: Int32s, others: Mapping[str, pl.DataFrame]) -> Detected:
    """`lengths` are the dialogues' turns. `others` has the tables of calls and spending, if the shard has any."""
    rows, has_calls = log.rows, "calls" in others
    matches = np.where(rows.effect == SEARCH, UNKNOWN, log.matches) if has_calls else log.matches
    changed = log.changed & (rows.effect != SEARCH) if has_calls else log.changed
    columns = {"dialogue": rows.dialogue, "turn": rows.turn, "domain": rows.domain, "matches": matches}
    counts = pl.DataFrame({"row": np.arange(len(matches), dtype=np.int32), **columns, "changed": changed})
    uncounted = np.flatnonzero(changed & (matches == UNKNOWN) & (log.constraints > 0))
    tables = {
        "counts": counts,
        "utterances": counts["row", "dialogue", "turn"].hstack(turns["speaker", "act", "text"]),
        "uncounted": counts[uncounted],
        "dialogues": pl.DataFrame({"dialogue": np.arange(len(lengths), dtype=np.int32), "turns": lengths}),
        **others,
    }
    if has_calls:
        tables["ways_out"] = pl.DataFrame({"row": searches_with_a_way_out(log)})
    last_known = len(matches) - 1 - int(np.argmax(matches[::-1] != UNKNOWN)) if len(matches) else 0
    with _database().cursor() as database:
        for name, table in tables.items():
            if any(name in step.text for step in STEPS):
                _add_table(database, name, table)
        database.execute("SET VARIABLE last_known_row = ?", [last_known])
        database.execute("SET VARIABLE has_several_domains = ?", [len(log.mentions.table_rows) > 1])
        signals = dict.fromkeys(sql_signals(), np.zeros(0, np.int32))
        for step in (step for step in STEPS if step.needs <= tables.keys()):
            if step.signal:
                signals[step.signal] = np.unique(_numbers(database.sql(step.text).select("row"))[0])
            else:
                database.execute(step.text)
        return _collected(database, signals, len(matches) if has_calls else 0, "spending" in others)


def _add_table(database: sql.Connection, name: str, table: pl.DataFrame) -> None:
    """DuckDB can't see the size of a frame, and plans joins with a large one badly, so the most joined is copied."""
    sql.register(database, "copied" if name == "constraints" else name, table)
    if name == "constraints":
        database.execute("CREATE TEMP TABLE constraints AS FROM copied")


def _numbers(rows: DuckDBPyRelation) -> list[Int32s]:
    return [np.ma.filled(column, NOTHING).astype(np.int32) for column in rows.fetchnumpy().values()]


def _collected(database: sql.Connection, signals: dict[str, Int32s], rows: int, has_spending: bool) -> Detected:
    status = f"list_position({list(STATUSES)}, status) - 1"
    runs = ZeroRuns(*_numbers(database.sql(f"SELECT * REPLACE ({status} AS status) FROM findings")))
    (doubts,) = _numbers(database.table("doubts"))
    batch, errors, tries = np.zeros(rows, np.int32), _ERRORS.to_frame(), _TRIES.to_frame().clear(len(runs.first))
    if rows:
        calls, batches = _numbers(database.sql("SELECT row, batch FROM batched"))
        batch[calls] = batches
        errors = sql.query(database, "FROM errors LEFT JOIN prices USING (row) ORDER BY row").drop("row").cast(_ERRORS)
        tries = sql.query(database, "FROM tries").cast(_TRIES)
    waste = sql.query(database, "FROM waste") if has_spending else WASTED.to_frame().clear(len(runs.first))
    return Detected(runs, doubts, signals, batch, errors, waste.hstack(tries))
