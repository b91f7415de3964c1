"""Which tools are searches. That is settled over all the logs, so early shards may have to be corrected."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import msgspec
import polars as pl

from auditor.core.errors import blaming
from auditor.logs.results import read_result

_ACTIONS = "add|book|buy|cancel|create|delete|modify|pay|place|purchase|remove|reserve|save|send|set|submit|update"
_TRANSACTION = re.compile(rf"(?:.*(?:__|\.))?(?i:{_ACTIONS})(?![a-z])(?!.*(?i:search|find|lookup|query))")
_ANSWERED = (pl.col("act") == "call") & pl.col("error").is_not_null() & pl.col("domain").is_not_null()
_FILE = "tools.json"


class Decision(NamedTuple):
    tool: str
    is_search: bool
    path: str | None


class Tools(msgspec.Struct):
    """What the tools of chat transcripts have returned so far."""

    named: dict[str, str | None] = msgspec.field(default_factory=dict)
    """See `ReadOptions.search_tools`."""
    results: dict[str, Annotated[list[int], msgspec.Meta(min_length=3, max_length=3)]] = msgspec.field(
        default_factory=dict
    )
    """By tool: how many results could be counted, how many said something else, and how many calls had arguments."""
    declared: list[str] = msgspec.field(default_factory=list)
    """The services of formats that say themselves which calls are searches."""

    @classmethod
    def load(cls, store: Path) -> Self:
        with blaming(store / _FILE, msgspec.DecodeError, expected="a file that auditor wrote"):
            return msgspec.json.decode((store / _FILE).read_bytes(), type=cls) if (store / _FILE).exists() else cls()

    def save(self, store: Path) -> None:
        (store / _FILE).unlink(missing_ok=True)  # It may be a link to another store's.
        (store / _FILE).write_bytes(msgspec.json.encode(self))

    @classmethod
    def merged(cls, parts: Iterable["Tools"]) -> Self:
        whole = cls()
        for part in parts:
            whole.named |= part.named
            whole.declared = sorted({*whole.declared, *part.declared})
            for tool, counts in part.results.items():
                whole._add(tool, counts)
        return whole

    def decisions(self) -> set[Decision]:
        searches = self.searches()
        return {Decision(tool, tool in searches, searches.get(tool)) for tool in self.results}

    def searches(self) -> dict[str, str | None]:
        """Unless some are named: the tools that take arguments, mostly return rows, and aren't named for an action."""
        return self.named or {
            tool: None
            for tool, (counted, other, with_arguments) in self.results.items()
            if counted > other and with_arguments and not _TRANSACTION.match(tool)
        }

    def observe(self, turns: pl.DataFrame) -> list[str]:
        """Take in rows whose `matches` hold the count of any result that has one; return their tools."""
        says_something = ~pl.col("error") & ~pl.col("text").is_in(["", "null", "None"])
        seen = (
            turns.filter(_ANSWERED)
            .group_by("domain", maintain_order=True)
            .agg(
                counted=pl.col("matches").is_not_null().sum(),
                other=(says_something & pl.col("matches").is_null()).sum(),
                with_arguments=(pl.col("state").list.len() > 0).sum(),
            )
        )
        for tool, *counts in seen.iter_rows():
            self._add(tool, counts)
        return seen["domain"].to_list()

    def _add(self, tool: str, counts: list[int]) -> None:
        self.results[tool] = [old + new for old, new in zip(self.results.get(tool, [0, 0, 0]), counts, strict=True)]

    def declare(self, turns: pl.DataFrame) -> None:
        services = turns.select(pl.col("domain").filter(pl.col("effect") == "search").unique()).to_series()
        self.declared = sorted({*self.declared, *services.drop_nulls()})


def marked(turns: pl.DataFrame, searches: Collection[str], among: Collection[str]) -> pl.DataFrame:
    """Make searches of the calls of `searches`, and plain calls of the rest of `among`."""
    concerned = _ANSWERED & pl.col("domain").is_in(list(among))
    is_search = pl.col("domain").is_in(list(searches))
    return turns.with_columns(
        effect=pl.when(concerned)
        .then(pl.when(is_search).then(pl.lit("search")).otherwise(pl.lit("none")))
        .otherwise("effect"),
        matches=pl.when(concerned & ~is_search).then(None).otherwise("matches"),
    )


def recounted(turns: pl.DataFrame, paths: Mapping[str, str | None]) -> pl.DataFrame:
    """Read the results of these tools again, from their text."""
    if not paths:
        return turns
    calls = turns.with_row_index().filter(_ANSWERED, ~pl.col("error"), pl.col("domain").is_in(list(paths)))
    counts = [
        read_result(text, {said["slot"]: said["value"] for said in state or ()}, paths[tool])[0]
        for tool, text, state in calls.select("domain", "text", "state").iter_rows()
    ]
    return turns.with_columns(turns["matches"].clone().scatter(calls["index"], pl.Series(counts, dtype=pl.Int32)))
