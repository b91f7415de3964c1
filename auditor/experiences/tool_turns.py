"""A tool log as acts. A search gives the user's wishes, and a reply is an offer, a no-offer or a question.

To search again after an empty result, with a wish changed, is to relax that wish.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import polars as pl

from auditor.audit.binding import Binding
from auditor.domain.domain import Domain
from auditor.experiences.logged_wishes import WishReader
from auditor.experiences.row_names import first_named, label_slots, spaced
from auditor.experiences.utterances import HAS_NO_SLOTS
from auditor.experiences.worded_turns import Worded, pairs, read_replies
from auditor.logs.text.reply_model import ReplyModel
from auditor.logs.tools.marking import IS_HIT

_Row = dict[str, Any]


class _Call(NamedTuple):
    turn: int
    table: str
    wishes: dict[str, str]
    has_rows: bool | None


class _Exchange(NamedTuple):
    """What the user said, and all that the assistant did before they spoke again."""

    turn: int
    heard: str
    searches: list[_Call]
    writes: list[_Row]
    """Those that use a row of a table."""
    reply_turn: int | None
    reply: Worded | None


class ToolTurns:
    def __init__(self, domain: Domain, bindings: Mapping[str | None, Binding], writes: Collection[str]) -> None:
        self._domain, self._bindings, self._writes, self._reader = domain, bindings, list(writes), WishReader()
        self.spellings: dict[str, list[tuple[str, str]]] = {}
        """By table: each slot that a tool searches, with its own name and with each argument's."""
        for binding in bindings.values():
            for own in (binding.arguments or {}).values():
                if binding.table and own.slot in binding.table.questions:
                    known = self.spellings.setdefault(binding.table.name, [])
                    known += [(own.slot.name, own.slot.name), (own.slot.name, own.name)]

    def with_acts(self, turns: pl.DataFrame, model: ReplyModel) -> pl.DataFrame:
        """Dialogues whose system turns have acts of their own stay as they are."""
        has_act = (pl.col("act").is_not_null() & (pl.col("act") != "prompt")) | ~HAS_NO_SLOTS
        is_own = (has_act & (pl.col("speaker") == "system")).any().over("dialogue")
        rows = turns.filter(~is_own).with_columns(exchange=(pl.col("speaker") == "user").cum_sum().over("dialogue"))
        rows = rows.filter(pl.col("exchange") > 0, pl.col("act").ne_missing("prompt"))
        made = []
        for dialogue, exchanges in self._exchanges(rows, model):
            made += [row | {"dialogue": dialogue, "guessed": True} for row in self._acts(exchanges)]
        return pl.concat([turns.filter(is_own), pl.DataFrame(made, turns.schema)]).sort("dialogue", maintain_order=True)

    def _exchanges(self, rows: pl.DataFrame, model: ReplyModel) -> Iterator[tuple[int, list[_Exchange]]]:
        is_reply = (pl.col("speaker") == "system") & (pl.col("text").str.strip_chars() != "")
        replies = rows.filter(is_reply).group_by("dialogue", "exchange", maintain_order=True)
        said = replies.agg(pl.col("turn").last(), pl.col("text").str.join("\n"))
        read = read_replies(said["text"], said["dialogue"], self._domain, model)
        worded = {
            (dialogue, number): (turn, own) for (dialogue, number, turn, _), own in zip(said.rows(), read, strict=True)
        }

        is_write = (pl.col("speaker") == "tool") & pl.col("domain").is_in(self._writes)
        values = pl.col("state").list.eval(pl.element().struct.field("value")).list.join(" ")
        given = spaced(rows.select(pl.when(is_write).then(values)).to_series())
        uses = [
            pl.when(pl.lit(first_named(slot, given)).is_not_null()).then(pl.lit(name))
            for name in self.spellings
            for slot in label_slots(self._domain.table(name))
        ]
        heard = spaced(rows.select(pl.when(speaker="user").then("text")).to_series())
        rows = rows.with_columns(
            uses=pl.coalesce(*uses, None), heard=heard, is_hit=IS_HIT, counted="matches", droppable=None
        )
        for dialogue, own in groupby(rows.drop("text").iter_rows(named=True), itemgetter("dialogue")):
            exchanges = []
            for number, group in groupby(own, itemgetter("exchange")):
                opening, *rest = group
                searches, writes = list(self._searches(rest)), [row for row in rest if row["uses"]]
                reply = worded.get((dialogue, number), (None, None))
                exchanges.append(_Exchange(opening["turn"], opening["heard"], searches, writes, *reply))
            yield dialogue, exchanges

    def _searches(self, rows: list[_Row]) -> Iterator[_Call]:
        """Once one has found rows, those that find none are only a sweep: the reply is about the rows."""
        has_found = False
        for row in rows:
            binding = self._bindings.get(row["domain"]) if row["effect"] == "search" and not row["error"] else None
            if binding and binding.table and binding.table.name in self.spellings:
                (search,) = self._reader.searches([row], binding)
                if search.has_rows or not has_found:
                    yield _Call(row["turn"], binding.table.name, search.wishes, search.has_rows)
                has_found |= bool(search.has_rows)

    def _acts(self, exchanges: list[_Exchange]) -> Iterator[_Row]:
        stated = _stated(exchanges)
        found: set[str] = set()
        for place, exchange in enumerate(exchanges):
            table, wishes = stated[place]
            yield _row(exchange.turn, "user", table if wishes else None, effect="update", inform=pairs(wishes))
            for before, search in zip([None, *exchange.searches], exchange.searches, strict=False):
                if slot := _relaxed(before, search):
                    yield _row(search.turn, "system", search.table, act="relax", request=[slot])
                yield _row(search.turn, "user", search.table, effect="replace", state=pairs(search.wishes))
                found |= {search.table} if search.has_rows else set()
            if exchange.reply and exchange.reply_turn is not None:
                turn = max([exchange.reply_turn, *(search.turn for search in exchange.searches)])
                answer = stated[place + 1] if place + 1 < len(exchanges) else (None, {})
                yield _row(turn, "system", **self._reply(exchange, exchange.reply, found, *answer))

    def _reply(
        self, exchange: _Exchange, reply: Worded, found: set[str], next_table: str | None, answer: dict[str, str]
    ) -> _Row:
        """`found` has the tables in which a search has found rows, and `answer` what the user says next."""
        if writes := [row for row in exchange.writes if row["uses"] in found]:
            last = next((row for row in reversed(writes) if not row["error"]), writes[-1])
            return {"domain": last["uses"], "act": "nobook" if last["error"] else "booked"}
        search = exchange.searches[-1] if exchange.searches else None
        table = next_table if answer or not search else search.table
        asked = reply.asked(self.spellings[table]) or next(iter(answer), None) if table and reply.asks else None
        if search and search.has_rows is False:
            return {"domain": search.table, "act": "nooffer"}
        if reply.table in found:
            return {"domain": reply.table, "act": "offer" if search else "inform", "inform": pairs(reply.told)}
        if asked:
            return {"domain": table, "act": "request", "request": [asked]}
        if search and search.has_rows:
            return {"domain": search.table, "act": "nooffer" if reply.denies else "offer"}
        return {"domain": None}


def _row(turn: int, speaker: str, domain: str | None, effect: str = "none", **said: object) -> _Row:
    return {"turn": turn, "speaker": speaker, "domain": domain, "effect": effect, **said}


def _stated(exchanges: list[_Exchange]) -> list[tuple[str | None, dict[str, str]]]:
    """For each exchange, the table of the next search, and those of its wishes that the user's words have."""
    found: list[tuple[str | None, dict[str, str]]] = []
    search, words = None, {}
    for exchange in reversed(exchanges):
        if exchange.searches:
            search = exchange.searches[0]
            words = dict(zip(search.wishes, spaced(pl.Series(search.wishes.values(), dtype=pl.String)), strict=True))
        said = {slot: search.wishes[slot] for slot in words if words[slot] in exchange.heard} if search else {}
        found.append((search and search.table, said))
    return found[::-1]


def _relaxed(before: _Call | None, search: _Call) -> str | None:
    if before is None or before.has_rows is not False or before.table != search.table:
        return None
    changed = [slot for slot, wish in before.wishes.items() if search.wishes.get(slot) != wish]
    return changed[0] if changed and (len(changed) < len(before.wishes) or len(changed) == 1) else None
