"""The MultiWOZ databases."""

from pathlib import Path

import polars as pl

from auditor.core.errors import require
from auditor.domain.config import DomainConfig
from auditor.domain.domain import Domain
from auditor.domain.tables import read_table


def read_multiwoz_domain(config: DomainConfig, folder: Path) -> Domain:
    tables = {name: read_table(folder / table.file) for name, table in config.tables.items()}
    require(
        {"leaveAt", "arriveBy"} <= set(tables["train"].columns),
        f"{folder / config.tables['train'].file}: not the train table; it lacks leaveAt or arriveBy",
    )
    tables["train"] = _with_arrivals_after_departures(tables["train"])
    return Domain(config, tables)


def _with_arrivals_after_departures(trains: pl.DataFrame) -> pl.DataFrame:
    """Most trains that arrive after midnight say 24:08; some say 01:07, which would meet "arrive by 09:00"."""
    arrival = pl.col("arriveBy")
    next_day = pl.format("{}{}", arrival.str.head(2).cast(pl.Int32, strict=False) + 24, arrival.str.slice(2))
    return trains.with_columns(arriveBy=pl.when(arrival < pl.col("leaveAt")).then(next_day).otherwise(arrival))
