"""A log store: a folder of Parquet shards that each hold whole dialogues, and the domain that they were made in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from auditor.core.errors import require
from auditor.core.folders import read_manifest
from auditor.core.frames import read_parquet, reading_parquet
from auditor.logs.tables import SCHEMAS, SHARD_ROWS, Batch, conformed

DOMAIN_FOLDER = "domain"


@dataclass(frozen=True)
class Shard:
    store: Path
    name: str

    def path(self, table: str) -> Path:
        return self.store / table / self.name

    def read(self, table: str, columns: list[str] | None = None) -> pl.DataFrame:
        return read_parquet(self.path(table), columns)

    def check(self) -> None:
        for table, schema in SCHEMAS.items():
            require(self.path(table).is_file(), f"{self.path(table)}: missing from the store")
            with reading_parquet(self.path(table)):
                found = pl.scan_parquet(self.path(table), glob=False).collect_schema()
            require(found == schema, f"{self.path(table)}: its columns are not those of the {table} table")

    @property
    def domain_folder(self) -> Path | None:
        return self.store / DOMAIN_FOLDER if (self.store / DOMAIN_FOLDER).is_dir() else None


@dataclass(frozen=True)
class Written:
    """What went into a store."""

    dialogues: int
    turns: int


def open_store(folder: Path) -> list[Shard]:
    files = [Path(str(file)) for file in read_manifest(folder, "logs")["files"]]
    shards = [Shard(folder, file.name) for file in files if file.parent == Path("turns")]
    require(shards, f"{folder}: the store holds no dialogues")
    for shard in shards:
        shard.check()
    return shards


def write_shards(folder: Path, batches: Iterable[Batch]) -> Written:
    """Fill a scratch folder (see `folders.writing`), numbering the dialogues in order."""
    for table in SCHEMAS:
        (folder / table).mkdir()
    dialogues = turns = 0
    for number, batch in enumerate(_of_shard_size(batches)):
        for table, frame in _renumbered(batch, dialogues)._asdict().items():
            frame.write_parquet(folder / table / f"{number:05}.parquet", statistics=False)
        dialogues += batch.dialogues.height
        turns += int((batch.turns["part"] == 0).sum())
    return Written(dialogues, turns)


def _of_shard_size(batches: Iterable[Batch]) -> Iterator[Batch]:
    held: list[Batch] = []
    dialogues = rows = 0
    for batch in batches:
        whole = Batch(conformed(batch.dialogues, "dialogues"), conformed(batch.turns, "turns"))
        held.append(_renumbered(whole, dialogues))
        dialogues += batch.dialogues.height
        rows += batch.turns.height
        if max(rows, dialogues) >= SHARD_ROWS * 0.8:
            yield _joined(held)
            held, dialogues, rows = [], 0, 0
    if dialogues:
        yield _joined(held)


def _joined(batches: list[Batch]) -> Batch:
    return Batch(*(pl.concat(frames, rechunk=True) for frames in zip(*batches, strict=True)))


def _renumbered(batch: Batch, first: int) -> Batch:
    return Batch(*(frame.with_columns(pl.col("dialogue") + first) for frame in batch))
