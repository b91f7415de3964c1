"""A finished audit. Its tables wait in a temporary folder, so that memory holds only those that are asked for."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from auditor.audit.summary import Summary, summarise
from auditor.core import sql
from auditor.logs.reading import ReadingNotes

RESULT_TABLES = ("dialogues", "turns", "findings")


class Audit:
    def __init__(self, scratch: TemporaryDirectory[str], reading: ReadingNotes) -> None:
        self._scratch, self.reading = scratch, reading

    def _files(self, table: str) -> list[Path]:
        return sorted(Path(self._scratch.name).glob(f"{table}-*.parquet"))

    def _scan(self, table: str) -> pl.LazyFrame:
        def scan(file: Path) -> pl.LazyFrame:
            return pl.scan_parquet(file, glob=False)

        if table != "turns":
            return pl.concat(map(scan, self._files(table))).drop("number", strict=False)
        shards = zip(self._files("turns"), self._files("dialogues"), strict=True)
        return pl.concat(
            scan(turns)
            .join(scan(dialogues).select("number", "dialogue_id"), on="number", how="left", maintain_order="left")
            .select("dialogue_id", pl.exclude("number", "dialogue_id"))
            for turns, dialogues in shards
        )

    @cached_property
    def summary(self) -> Summary:
        with sql.connect() as database:
            for table in RESULT_TABLES:
                sql.view_parquet(database, table, self._files(table))
            return summarise(database)

    @cached_property
    def findings(self) -> pl.DataFrame:
        """A row for each run of zero matches."""
        return self._scan("findings").collect()

    @cached_property
    def turns(self) -> pl.DataFrame:
        """A row for each turn and domain with a state or a search result."""
        return self._scan("turns").collect()

    @cached_property
    def dialogues(self) -> pl.DataFrame:
        return self._scan("dialogues").collect()

    def write_tables(self, folder: Path) -> None:
        for table in RESULT_TABLES:
            self._scan(table).sink_parquet(folder / f"{table}.parquet")
