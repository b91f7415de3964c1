"""DuckDB connections, and frames passed to and from Polars."""

import glob
import tempfile
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import duckdb
import polars as pl
from duckdb.sqltypes import DuckDBPyType

Connection = duckdb.DuckDBPyConnection

_NOT_IN_POLARS = ("interval", "union", "bit", "bignum", "variant", "time with time zone")


def connect(spill_to: Path | None = None) -> Connection:
    """An in-memory database that prints nothing and never downloads an extension."""
    # Left alone, DuckDB would spill into the working directory.
    spill = Path(spill_to or tempfile.gettempdir()) / f"duckdb-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    # DuckDB takes any registered frame for a single row, and would join it ASOF in a loop over all pairs.
    connection.execute("SET GLOBAL asof_loop_join_threshold = 0")
    connection.execute("SET enable_progress_bar = false")
    return connection


def query(connection: Connection, sql: str, **parameters: object) -> pl.DataFrame:
    """Run `sql`, binding each `$name` to its keyword."""

    def run() -> pl.DataFrame:
        rows = connection.sql(sql, params=parameters or None)
        # Pulling rows as they are made, Polars would hold the interpreter throughout.
        return pl.DataFrame() if rows is None else pl.DataFrame(_for_polars(rows).materialize())

    # This thread only waits, so that it is free to notice Ctrl-C.
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        try:
            # Once Polars has loaded, a signal no longer ends an untimed wait.
            while not wait([running], timeout=0.1).done:
                pass
            return running.result()
        except KeyboardInterrupt:
            connection.interrupt()
            raise


def _for_polars(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Columns of a type that Polars lacks come as DuckDB's own text for them."""
    foreign = [_is_foreign(kind) for kind in rows.types]
    if not any(foreign):
        return rows
    columns = (duckdb.SQLExpression(f"#{place}" + "::VARCHAR" * cast) for place, cast in enumerate(foreign, 1))
    return rows.select(*(column.alias(name) for column, name in zip(columns, rows.columns, strict=True)))


def _is_foreign(kind: DuckDBPyType) -> bool:
    if kind.id in ("list", "array", "struct", "map"):
        return any(_is_foreign(child) for _, child in kind.children if isinstance(child, DuckDBPyType))
    return kind.id in _NOT_IN_POLARS


def view_parquet(
    connection: Connection, name: str, files: Iterable[Path], filename: bool = False, mixed: bool = False
) -> None:
    """Paths are taken literally: brackets are no pattern, and `seed=1/` is no partition. `mixed` files lack columns."""
    literal = [glob.escape(str(file.absolute())) for file in files]
    connection.read_parquet(literal, hive_partitioning=False, filename=filename, union_by_name=mixed).create_view(name)


def register(connection: Connection, name: str, frame: pl.DataFrame) -> None:
    connection.register(name, _ArrowStream(frame))


class _ArrowStream:
    """Shows DuckDB only the Arrow C interface of a frame; given the frame itself, it would want pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
