"""A shard's tool calls as the tables that the SQL steps read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from auditor.audit.encoding import SEARCH, SYSTEM, TOOL, USER, EncodedTurns
from auditor.audit.vocabulary import Vocabulary
from auditor.domain import text
from auditor.domain.matcher import Meaning
from auditor.logs.stored_tables import SPENDING
from auditor.logs.tools.arguments import bound_of, is_free_text, magnitude
from auditor.logs.tools.marking import IS_HIT
from auditor.logs.tools.names import is_label, stems
from auditor.logs.tools.outlines import failure_message, outline_of
from auditor.logs.tools.unwrapping import scalars, unwrapped

_NO_MESSAGE = "(no message)"


def call_tables(
    turns: pl.DataFrame, rows: EncodedTurns, vocabulary: Vocabulary, writes: Collection[str]
) -> dict[str, pl.DataFrame]:
    """By name; none if there are no calls."""
    at = np.flatnonzero(rows.speaker == TOOL)
    calls = turns[at].with_columns(row=at.astype(np.int32), dialogue=rows.dialogue[at]) if len(at) else None
    if calls is None or calls["domain"].null_count() == calls.height:
        return {}
    failures = calls.filter("error")["text"].unique()
    messages = pl.Series(list(map(_message, failures)), dtype=pl.String)
    named = zip(vocabulary.domains, vocabulary.tables, strict=True)
    subjects = pl.Series("subject", [table.name if table else name for name, table in named])
    # A service's searches and its states are numbered apart, but to go from one to the other is not to move on.
    _, firsts, codes = np.unique(vocabulary.domains, return_index=True, return_inverse=True)
    spoken = np.maximum.accumulate(np.where(rows.speaker == TOOL, 0, np.arange(len(rows.turn))))[at]
    is_asked = (rows.speaker[spoken] == SYSTEM) & (rows.dialogue[spoken] == rows.dialogue[at])
    calls = calls.with_columns(
        tool="domain",
        asked_at=np.where(is_asked, rows.turn[spoken], -1),
        domain=firsts[codes][rows.domain[at]].astype(np.int32),
        subject=subjects.gather(rows.domain[at]),
        exchange=np.cumsum(rows.speaker == USER, dtype=np.int32)[at],
        arguments=pl.col("state").list.eval(pl.element().hash()).list.sum().fill_null(0),
        is_search=rows.effect[at] == SEARCH,
        is_write=pl.col("domain").is_in(list(writes)) & (rows.effect[at] != SEARCH),
        is_hit=IS_HIT,
        message=pl.when("error").then(pl.col("text").replace_strict(failures, messages, default=None)),
    ).drop_nulls("tool")
    troubled = calls.filter(pl.col("error").any().over("dialogue"), pl.col("state").list.len() > 0)
    return {
        "calls": calls.drop("text", "state", "inform", "request", *SPENDING),
        "given": troubled.select("row", "state").explode("state").unnest("state"),
        "not_done": pl.DataFrame({"row": list(_not_done(calls))}, {"row": pl.Int32}),
        "constraints": _constraints(rows, vocabulary),
        "taken": pl.DataFrame(list(_taken(calls)), {"search_row": pl.Int32, "write_row": pl.Int32}, orient="row"),
        "domains": subjects.to_frame().with_row_index("domain"),
    }


def _message(result: str | None) -> str:
    """A failed call can return data, such as the booking that it offers instead. That is no message to group by."""
    message = failure_message(result).strip()
    is_data = message[:1] in ("[", "{") and not isinstance(unwrapped(message).value, str)
    return _NO_MESSAGE if not message or (is_data and outline_of("", {}, result, False).form != "failure") else message


def _constraints(rows: EncodedTurns, vocabulary: Vocabulary) -> pl.DataFrame:
    """As they were written, so that no table can change a status."""
    owners = np.repeat(np.arange(len(rows.turn), dtype=np.int32), np.diff(rows.starts))
    of_searches = rows.effect[owners] == SEARCH
    distinct, codes = np.unique(rows.said[of_searches], return_inverse=True)
    fields = []
    for slot, value, reading in (vocabulary.mentions[mention] for mention in distinct.tolist()):
        name, value = vocabulary.slots[slot].name, value or ""
        operator, size = bound_of(name, value).operator, magnitude(value)
        bound = None if size is None or not operator else size if operator.startswith("<") else -size
        narrows = reading.meaning == Meaning.CONSTRAINT
        fields.append((name, text.key(name), text.key(value), bound, is_free_text(name), narrows))
    schema: dict[str, Any] = dict.fromkeys(("name", "slot", "value"), pl.String)
    schema |= {"bound": pl.Float64, "is_wording": pl.Boolean, "narrows": pl.Boolean}
    return pl.DataFrame(fields, schema, orient="row")[codes].with_columns(row=owners[of_searches]).filter("narrows")


def _arguments(state: list[dict[str, str]] | None) -> dict[str, str]:
    return {said["slot"]: said["value"] or "" for said in state or ()}


def _not_done(calls: pl.DataFrame) -> Iterator[int]:
    """Of the writes that were made twice, those whose result says that nothing was done, as a preview's does."""
    twice = calls.filter("is_write", ~pl.col("error")).filter(pl.len().over("dialogue", "tool", "arguments") > 1)
    for row, tool, state, result in twice.select("row", "tool", "state", "text").iter_rows():
        if outline_of(tool, _arguments(state), result, False).is_done is False:
            yield row


def _taken(calls: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """Searches, each with a successful write that names one of its rows.

    Only searches before an empty one matter, since a later one recovers it anyway, and only writes from then on.
    """
    empties = calls.filter(matches=0).group_by("dialogue").agg(last_row=pl.max("row"), since=pl.min("exchange"))
    is_write = pl.col("is_write") & ~pl.col("error") & (pl.col("exchange") >= pl.col("since"))
    is_search = pl.col("is_hit") & (pl.col("row") < pl.col("last_row"))
    chosen = calls.select("dialogue", "exchange", "row", "tool", "is_write", "error", "is_hit", "state", "text")
    chosen = chosen.join(empties, on="dialogue", maintain_order="left").filter(is_write | is_search)
    chosen = chosen.filter(pl.col("is_hit").n_unique().over("dialogue") == 2)
    for _, own in groupby(chosen["dialogue", "row", "tool", "is_hit", "state", "text"].iter_rows(), itemgetter(0)):
        written: dict[str, list[tuple[int, str]]] = defaultdict(list)
        searches = []
        for _, row, tool, is_hit, state, result in own:
            arguments = _arguments(state)
            if is_hit:
                searches.append((row, arguments, result or ""))
            elif outline_of(tool, arguments, result, False).is_done is not False:
                for name, value in (
                    pair for slot in arguments for part in arguments[slot].split("|") for pair in scalars(part, slot)
                ):
                    written[value.casefold()].append((row, name))
        for row, arguments, result in searches if written else ():
            yield from {(row, write) for write in _writes_naming(result, arguments, written)}


def _writes_naming(result: str, arguments: dict[str, str], written: dict[str, list[tuple[int, str]]]) -> Iterator[int]:
    """A value names a row if it is an id or a name, or tells the rows apart under the name that the write gives it."""
    value, asked = unwrapped(result).value, {own.casefold() for own in arguments.values()}
    if isinstance(value, str):
        said = f" {' '.join(text.words(value))} "
        named = (own for own in written if own not in asked and f" {' '.join(text.words(own))} " in said)
        yield from (write for own in named for write, name in written[own] if is_label(name))
        return
    cells = Counter((field, cell.casefold()) for field, cell in scalars(value))
    values = Counter(field for field, _ in cells)
    for (field, cell), times in cells.items():
        for write, name in written.get(cell, ()) if cell not in asked else ():
            is_shared = times > 1 and values[field] == 1
            tells_apart = values[field] > 1 and times == 1 and stems(field)[-1:] == stems(name)[-1:]
            if not field or tells_apart or (not is_shared and is_label(field) and is_label(name)):
                yield write
