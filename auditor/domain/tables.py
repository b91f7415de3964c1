"""Reading a table of entries. Every cell stays the text that it was: 08835 is not a number."""

import gzip
import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from auditor.core.errors import InputError, blaming, require
from auditor.core.frames import read_parquet

_SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")


def read_table(path: Path) -> pl.DataFrame:
    """Text columns, null where a cell is missing. A list in a cell becomes `a|b`."""
    require(path.is_file(), f"{path}: no such file")
    require(path.stat().st_size, f"{path}: the file is empty")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        table = _as_text(read_parquet(path))
    elif suffix in (".json", ".jsonl", ".ndjson"):
        table = _read_json(path, lines=suffix != ".json")
    elif suffix in _SQLITE_SUFFIXES:
        table = _read_sqlite(path)
    elif suffix in (".csv", ".tsv"):
        with blaming(path, pl.exceptions.PolarsError, expected="a CSV table"):
            table = pl.read_csv(path, infer_schema=False, separator="\t" if suffix == ".tsv" else ",", glob=False)
    else:
        raise InputError(f"{path}: a table must be CSV, JSON, Parquet or SQLite, with that file extension")
    require(table.height and table.width, f"{path}: the table has no rows")
    return table


def table_from_records(records: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame([pl.Series(str(name), [cell_text(row.get(name)) for row in rows], pl.String) for name in names])


def cell_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return "|".join(filter(None, map(cell_text, value)))
    if isinstance(value, bool | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _as_text(table: pl.DataFrame) -> pl.DataFrame:
    def converted(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            return pl.Series(column.name, [cell_text(cell) for cell in column.to_list()], pl.String)
        return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)

    return pl.DataFrame([converted(column) for column in table])


def _read_json(path: Path, lines: bool) -> pl.DataFrame:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with (
        blaming(path, ValueError, EOFError, zlib.error, expected="valid JSON"),
        opener(path, "rt", encoding="utf-8-sig") as file,
    ):
        records = [json.loads(line) for line in file if line.strip()] if lines else json.load(file)
    if isinstance(records, dict):
        members = list(records.values())
        records = members[0] if len(members) == 1 and isinstance(members[0], list) else members
    require(
        isinstance(records, list) and all(isinstance(record, dict) for record in records),
        f"{path}: not a table; expected a JSON list of objects, one for each row",
    )
    return table_from_records(records)


def _read_sqlite(path: Path) -> pl.DataFrame:
    address = f"{path.resolve().as_uri()}?mode=ro"
    with (
        blaming(path, sqlite3.Error, expected="a SQLite database"),
        closing(sqlite3.connect(address, uri=True)) as database,
    ):
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY name"
        names = [name for (name,) in database.execute(listing)]
        require(len(names) == 1, f"{path}: expected one table, found {', '.join(names) or 'none'}")
        database.row_factory = sqlite3.Row
        quoted = names[0].replace('"', '""')
        return table_from_records(map(dict, database.execute(f'SELECT * FROM "{quoted}"')))
