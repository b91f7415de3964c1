"""DuckDB connections, and frames passed to and from Polars."""

import glob
from collections.abc import Iterable
from pathlib import Path

import duckdb
import polars as pl

Connection = duckdb.DuckDBPyConnection


def connect() -> Connection:
    """An in-memory database that prints nothing and never downloads an extension."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def query(connection: Connection, sql: str, **parameters: object) -> pl.DataFrame:
    """Run `sql`, binding each `$name` to its keyword."""
    return pl.DataFrame(connection.sql(sql, params=parameters or None))


def view_parquet(connection: Connection, name: str, files: Iterable[Path]) -> None:
    """Paths are taken literally: brackets are no pattern, and `seed=1/` is no partition."""
    literal = [glob.escape(str(file.absolute())) for file in files]
    connection.read_parquet(literal, hive_partitioning=False).create_view(name)


def register(connection: Connection, name: str, frame: pl.DataFrame) -> None:
    connection.register(name, _ArrowStream(frame))


class _ArrowStream:
    """Shows DuckDB only the Arrow C interface of a frame; given the frame itself, it would want pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
