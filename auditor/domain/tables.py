"""Reading a table of entries. Every cell stays the text that it was: 08835 is not a number."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from auditor.core import documents
from auditor.core.errors import InputError, blaming, require
from auditor.core.files import Source, quoted, sources_in, table_names
from auditor.core.frames import read_parquet
from auditor.core.sheets import OVERFLOW, layout_of, read_sheet
from auditor.core.workbooks import read_workbook
from auditor.domain import text
from auditor.domain.margins import entries_of, is_note
from auditor.domain.nesting import flat_rows, with_their_keys


def read_table(path: Path, encoding: str | None = None, left_out: list[str] | None = None) -> pl.DataFrame:
    """Text columns, null where a cell is missing. A list in a cell becomes `a|b`."""
    tables = read_tables(path, encoding, left_out)
    first = next(iter(tables))
    require(
        len(tables) == 1,
        f"{path}: holds the tables {', '.join(tables)}; name one, as in {path.name}:{first}, or use `domain init`",
    )
    return tables[first]


def read_tables(path: Path, encoding: str | None = None, left_out: list[str] | None = None) -> dict[str, pl.DataFrame]:
    """By name, the tables of a file. `FILE:TABLE` picks one from a file that has several.

    `left_out` is told of each title, footer and the like that was taken for no row.
    """
    wanted, left_out = None, [] if left_out is None else left_out
    if not path.exists() and ":" in path.name:
        name, _, wanted = path.name.rpartition(":")
        path = path.with_name(name or path.name)
    require(path.is_file(), f"{path}: {'a folder, not a table' if path.is_dir() else 'no such file'}")
    require(path.stat().st_size, f"{path}: the file is empty")
    sources = sources_in(path, encoding)
    if len(sources) > 1:
        sources = [source for source in sources if source.named_kind]
    tables: dict[str, pl.DataFrame] = {}
    for source in sources:
        for name, table in _tables_in(source, wanted, left_out).items():
            require(name not in tables or wanted not in (None, name), f"{path}: two tables would be called {name}")
            tables[name] = table
    if wanted is not None:
        require(wanted in tables, f"{path}: has no table {wanted}; it has {', '.join(tables)}")
        tables = {wanted: tables[wanted]}
    filled = {name: table for name, table in tables.items() if table.height and table.width}
    require(filled, f"{path}: the table has no rows")
    return filled


def _tables_in(source: Source, wanted: str | None, left_out: list[str]) -> dict[str, pl.DataFrame]:
    name = Path(source.member or source.path).name.partition(".")[0] or "table"
    match source.kind():
        case "sqlite":
            return _read_sqlite(source, wanted)
        case "json":
            return _read_json(source, name)
        case "parquet":
            with source.on_disk() as path:
                return {name: as_text(without_structs(read_parquet(path)))}
        case "excel":
            sheets = read_workbook(source, wanted, is_note, left_out)
        case kind if kind == "csv" or source.suffix == ".txt":
            sheets = {name: read_sheet(source, layout_of(source), is_note)}
        case _:
            raise InputError(f"{source}: a table must be CSV, .xlsx, JSON, Parquet or SQLite, with that file extension")
    tables = {}
    for name, sheet in sheets.items():
        for row in sheet.rows.filter(sheet.overflows)[:1]:
            raise InputError(f"{source}: row {row}: {OVERFLOW}")
        tables[name], notes = entries_of(sheet)
        left_out += [f"{name}: {note}" for note in notes]
    return tables


def table_from_records(records: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame([text_series(str(name), [row.get(name) for row in rows]) for name in names])


def text_series(name: str, values: Iterable[object]) -> pl.Series:
    cells = values if isinstance(values, list) else list(values)
    # Polars would refuse other types itself, but takes for ever to refuse a deeply nested one.
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [cell if type(cell) is str else cell_text(cell) for cell in cells]
    return pl.Series(name, cells, pl.String)


def cell_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, list) and list not in map(type, value):
        return "|".join(filter(None, map(cell_text, value)))
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    def converted(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            return text_series(column.name, column.to_list())
        return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)

    return pl.DataFrame([converted(column) for column in table])


def without_structs(table: pl.DataFrame) -> pl.DataFrame:
    while structs := [name for name, kind in table.schema.items() if isinstance(kind, pl.Struct)]:
        table = table.unnest(structs, separator=".")
    return table


def _read_json(source: Source, name: str) -> dict[str, pl.DataFrame]:
    records = [value for _, value in documents.values(source)]
    are_rows = len(records) > 1 or (source.suffix in documents.LINE_SUFFIXES and isinstance(records[0], dict))
    tables = {name: records} if are_rows else _lists_in(records[0], name)
    require(
        all(isinstance(rows, list) and all(isinstance(row, dict) for row in rows) for rows in tables.values()),
        f"{source}: not a table; expected a JSON list of objects, one for each row",
    )
    with blaming(source):
        return {name: _merged(table_from_records(flat_rows(rows))) for name, rows in tables.items()}


def _merged(table: pl.DataFrame) -> pl.DataFrame:
    """A field that some records call `ram`, and the others `RAM`, is one column."""
    first_named: dict[str, str] = {}
    for name in table.columns:
        first = first_named.setdefault(text.key(name), name)
        if first != name and not (table[first].is_not_null() & table[name].is_not_null()).any():
            table = table.with_columns(table[first].fill_null(table[name])).drop(name)
    return table


def _lists_in(document: Any, name: str) -> dict[str, Any]:
    """A list of rows, named lists of rows, or rows keyed by id."""
    if not isinstance(document, dict):
        return {name: document}
    lists = {key: rows for key, rows in document.items() if isinstance(rows, list) and rows and type(rows[0]) is dict}
    return lists or {name: with_their_keys(document)}


def _read_sqlite(source: Source, wanted: str | None) -> dict[str, pl.DataFrame]:
    with source.database() as database:
        names = table_names(database)
        database.row_factory = sqlite3.Row
        return {
            name: table_from_records(map(dict, database.execute(f"SELECT * FROM {quoted(name)}")))
            for name in ([wanted] if wanted and wanted in names else names)
        }
