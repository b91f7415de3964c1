"""What the users of audited logs wished for, search by search."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import polars as pl

from auditor.audit.binding import Argument, Binding
from auditor.audit.results.finished import Audit
from auditor.core.private_values import by_shape
from auditor.domain import bounds, text
from auditor.domain.matcher import Meaning, SearchSlot
from auditor.logs.tools.arguments import bound_of, is_constraint
from auditor.logs.tools.marking import IS_HIT

_COUNTS = """
WITH sample AS (
    SELECT number FROM dialogues WHERE known_counts > 0 ORDER BY hash(number, $seed::BIGINT) LIMIT $most
),
ways_out AS (
    SELECT number, turn, domain, flatten(list(flatten([way.drop FOR way IN relaxations]))) AS droppable
    FROM findings SEMI JOIN sample USING (number) GROUP BY ALL
)
SELECT number, turn, part, matches AS counted, droppable
FROM turns SEMI JOIN sample USING (number) LEFT JOIN ways_out USING (number, turn, domain)
"""


class Search(NamedTuple):
    """A state, or a call of a search tool."""

    wishes: dict[str, str]
    has_rows: bool | None
    droppable: set[str]
    """If a run of zeros starts here, the slots of the audit's relaxations."""


class WishReader:
    def __init__(self) -> None:
        self.passed_over = Counter[tuple[str, str]]()
        """How many times a slot's value was taken for no wish, and why."""
        self._is_private = cache(lambda value: any(by_shape(pl.Series([value]))))

    def quests(self, audit: Audit, most_dialogues: int, seed: int) -> Iterator[list[Search]]:
        """The searches of one user for one row: a dialogue's states, or a run of its related calls."""
        counts = audit.query(_COUNTS, seed=seed, most=most_dialogues)
        for plan in audit.plans:
            heads = plan.read_dialogues("goal", "attributes").select("dialogue", "number")
            heads = heads.join(counts, on="number", how="semi")
            turns = plan.read_turns(heads["dialogue"]).join(heads, on="dialogue").with_columns(is_hit=IS_HIT)
            turns = turns.join(counts, on=["number", "turn", "part"]).with_columns(calls=pl.col("effect") == "search")
            turns = turns.drop("text").sort("number", "domain", "calls", "turn", "part")
            for (_, name, calls), rows in groupby(turns.iter_rows(named=True), itemgetter("number", "domain", "calls")):
                binding = (plan.bindings.searches if calls else plan.bindings.states).get(name)
                if binding and binding.table:
                    searches = [search for search in self.searches(rows, binding) if search.wishes or not calls]
                    yield from _related(searches) if calls else [searches]

    def searches(self, rows: Iterable[dict[str, Any]], binding: Binding) -> Iterator[Search]:
        wishes: dict[str, str] = {}
        for row in rows:
            updates = row["effect"] == "update"
            # What the system fills in is no wish of the user's.
            given = () if updates and row["speaker"] != "user" else row["inform" if updates else "state"] or ()
            wishes, said = dict(wishes) if updates else {}, set()
            for name, value in ((item["slot"] or "", item["value"]) for item in given):
                if found := self._wish(binding, name, value):
                    slot, wish = found
                    before = wishes.pop(slot.name, None)
                    if wish:
                        wishes[slot.name] = _between(before, wish) if before and slot in said else wish
                    said.add(slot)
            slots = (_slot_of(binding, name) for name in row["droppable"] or ())
            has_rows = row["is_hit"] or None if row["counted"] is None else row["counted"] > 0
            yield Search(wishes, has_rows, {slot.name for slot in slots if slot})

    def _wish(self, binding: Binding, name: str, value: str | None) -> tuple[SearchSlot, str | None] | None:
        """The slot and its wish, or its lack of one. None for what leaves the wishes as they were."""
        slot, argument = _slot_of(binding, name), (binding.arguments or {}).get(text.key(name))
        if slot is None or not slot.searched or slot.column is None:
            if slot is None and value and is_constraint(name, value):
                self.passed_over[name, "not a column"] += 1
            return None
        if value is None or (argument and not is_constraint(name, value)):
            return None if argument else (slot, None)
        reading = (argument or slot).read(value)
        if reading.term is None:
            return None if argument or reading.meaning == Meaning.IGNORED else (slot, None)
        if reading.term.uncountable:
            self.passed_over[slot.name, "can't be read"] += 1
        elif not reading.term.spans and self._is_private(value):
            self.passed_over[slot.name, "private"] += 1
        else:
            return slot, _spelled(argument, value) if argument else value
        return slot, None


def _slot_of(binding: Binding, name: str) -> SearchSlot | None:
    if binding.arguments is not None:
        return argument.slot if (argument := binding.arguments.get(text.key(name))) else None
    return binding.table.slot(name) if binding.table and text.key(name) not in binding.own_slots else None


def _spelled(argument: Argument, value: str) -> str | None:
    """So that it means without the argument's name what it meant with it: `max_price=90` is `<= 90`."""
    spellings = (f"{bound_of(argument.name, value).operator} {value}".strip(), value, json.dumps(value.split("|")))
    return next((own for own in spellings if argument.slot.read(own) == argument.read(value)), None)


def _between(one: str, other: str) -> str:
    """Two bounds on one column are one wish."""
    ends = {bound[0][0]: bound[1] for bound in map(bounds.signed_bound, (one, other)) if bound}
    return f"between {ends['>']} and {ends['<']}" if len(ends) == 2 else other


def _related(searches: list[Search]) -> Iterator[list[Search]]:
    """A call goes on from the last if it keeps one of its wishes, or that had only one and found nothing."""
    run: list[Search] = []
    for search in searches:
        last = run[-1] if run else search
        if not (last.wishes.items() & search.wishes.items() or (len(last.wishes) == 1 and last.has_rows is False)):
            yield run
            run = []
        run.append(search)
    if run:
        yield run
