"""What must be settled across all shards before each can be audited alone: its tables, and its dialogues' ids."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.errors import blaming
from auditor.core.frames import offsets, reading_parquet
from auditor.core.processes import on_threads
from auditor.domain import text
from auditor.domain.domain import Domain, carried_domain
from auditor.domain.matcher import SearchTable
from auditor.logs.store import Shard

_PLACE = pl.concat_str(pl.col("source").str.extract(r"([^/\\]*)$"), pl.lit(":"), "position", ignore_nulls=True)


@dataclass(frozen=True)
class Plan:
    shard: Shard
    domain: Domain | None
    tables: dict[str | None, SearchTable | None]
    """For each domain that the logs name."""
    first_dialogue: int
    """Dialogues are numbered through all shards."""
    first_key: int
    repeated_ids: pl.Series
    repeated_places: pl.Series
    """Those of this shard's that another dialogue of the audit has too."""
    only: int | None = None
    """The key of the one dialogue to audit."""

    def _chosen(self, table: str) -> pl.LazyFrame:
        rows = pl.scan_parquet(self.shard.path(table), glob=False)
        if table == "dialogues":
            rows = rows.with_columns(number=pl.int_range(pl.len(), dtype=pl.Int64) + self.first_dialogue)
        return rows if self.only is None else rows.filter(dialogue=self.only)

    def read_turns(self, keys: pl.Series | None = None, columns: list[str] | None = None) -> pl.DataFrame:
        rows = self._chosen("turns")
        if keys is not None:
            rows = rows.filter(pl.col("dialogue").is_in(keys.implode()))
        with reading_parquet(self.shard.path("turns")):
            return rows.select(columns or pl.all()).collect()

    def read_dialogues(self, *left_out: str) -> pl.DataFrame:
        """The dialogues table, with a `number` and a `dialogue_id` that are unique in the audit."""
        with reading_parquet(self.shard.path("dialogues")):
            dialogues = self._chosen("dialogues").drop(left_out).with_columns(own_id="dialogue_id").collect()
        if self.repeated_ids.is_empty() and not dialogues["dialogue_id"].has_nulls():
            return dialogues
        made = pl.when(_PLACE.is_in(self.repeated_places.implode())).then(pl.format("{}#{}", _PLACE, "number"))
        unique = pl.when(~pl.col("dialogue_id").is_in(self.repeated_ids.implode())).then("dialogue_id")
        return dialogues.with_columns(dialogue_id=pl.coalesce(unique, made, _PLACE))


def plan_audit(shards: list[Shard], domain: Domain | None) -> list[Plan]:
    """A given `domain` takes the place of those that stores carry."""
    names: set[str | None] = set()
    keys, all_ids = [], []
    for done, (named, heads) in enumerate(on_threads(_names_and_heads, shards), 1):
        names.update(named)
        keys.append((heads.height, heads["dialogue"][:1].sum()))
        all_ids.append(heads["dialogue_id"])
        progress.report("Reading the dialogues' ids", done, len(shards))
    ids, places = _repeated(all_ids), [pl.Series(dtype=pl.String)] * len(shards)
    if any(map(len, ids)) or any(own.has_nulls() for own in all_ids):
        places = _repeated(list(on_threads(_places_needed, zip(shards, ids, strict=True))))

    carried = {} if domain else _carried_domains(shards)
    plans, first = [], 0
    for shard, (size, key), own_ids, own_places in zip(shards, keys, ids, places, strict=True):
        own = domain or carried.get(shard.store)
        plans.append(Plan(shard, own, _tables_by_name(own, names), first, int(key), own_ids, own_places))
        first += size
    return plans


def _carried_domains(shards: list[Shard]) -> dict[Path, Domain]:
    """By store. A year of daily stores carries one domain 365 times, which is read and indexed once."""
    by_contents: dict[object, Domain] = {}
    carried = {}
    for store, folder in {shard.store: shard.domain_folder for shard in shards}.items():
        if folder:
            if (contents := _contents(folder)) not in by_contents:
                by_contents[contents] = carried_domain(folder)
            carried[store] = by_contents[contents]
    return carried


def _contents(folder: Path) -> frozenset[tuple[Path, bytes]]:
    files = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        with blaming(path), path.open("rb") as file:
            files.add((path.relative_to(folder), hashlib.file_digest(file, "sha256").digest()))
    return frozenset(files)


def _names_and_heads(shard: Shard) -> tuple[pl.Series, pl.DataFrame]:
    named, heads = shard.read("turns", ["domain"])["domain"], shard.read("dialogues", ["dialogue", "dialogue_id"])
    return named.clear(min(len(named), 1)) if named.null_count() == len(named) else named.unique(), heads


def _places_needed(repeating: tuple[Shard, pl.Series]) -> pl.Series:
    """Of a shard's dialogues whose id is missing, or among the given ones."""
    shard, ids = repeating
    heads = shard.read("dialogues", ["dialogue_id", "source", "position"])
    return heads.filter(pl.col("dialogue_id").is_in(ids.implode()).fill_null(True)).select(_PLACE).to_series()


def _repeated(parts: list[pl.Series]) -> list[pl.Series]:
    """Of each part, the values that it or another has again."""
    parts = [part.drop_nulls() for part in parts]
    values = pl.concat(parts)
    # Sorting hashes takes a fraction of the time and memory of a set of the texts.
    digests = np.sort(values.hash().to_numpy())
    if (digests[1:] != digests[:-1]).all():
        return [values.clear()] * len(parts)
    again, starts = values.is_duplicated(), offsets(np.array(list(map(len, parts))))
    return [part.filter(again.slice(start, len(part))) for part, start in zip(parts, starts, strict=False)]


def _tables_by_name(domain: Domain | None, names: set[str | None]) -> dict[str | None, SearchTable | None]:
    """A lone table serves a log of one domain whatever they are called; otherwise their names must agree."""
    tables = list(domain.matcher.tables.values()) if domain else []
    by_key = {text.key(table.name): table for table in tables}
    found = {name: by_key.get(text.key(name)) if name else None for name in names}
    if len(tables) == 1:
        named = [name for name in names if name]
        if not any(found.values()):
            alike = [name for name in named if _stems(name) & _stems(tables[0].name)]
            if len(alike) == 1 or len(named) == 1:
                found[(alike or named)[0]] = tables[0]
        found[None] = tables[0]
    return found


def _stems(name: str) -> set[str]:
    """So that hotels.csv and hotel_db.json both serve `hotel` and `search_hotels`."""
    return {word.removesuffix("s") for word in text.words(name)}
