"""Whether a dialogue met its logged goal, by what the system said and what the table holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.matcher import SearchTable
from auditor.domain.multi_config import MultiDomain, split_name
from auditor.experiences.actions import meanings
from auditor.experiences.glossary import Glossary
from auditor.experiences.row_names import label_slots, rows_named
from auditor.experiences.utterances import with_topics

_Rows = frozenset[int]
_SHORTEST_ANSWER = 4


@dataclass
class _Part:
    """What a dialogue has said of one domain."""

    wishes: dict[str, str] = field(default_factory=dict)
    offered: _Rows = frozenset()
    """The rows of the name that was last given."""
    told: set[str] = field(default_factory=set)
    booked: bool = False
    last_act: str | None = None


class GoalJudge:
    """Each domain of the goal needs a row on offer that meets it, an answer to each request, and its booking.

    Where the system names no row, it must have spoken of a search that finds only rows which meet the goal.
    """

    def __init__(self, domain: Domain) -> None:
        self._domain, config = domain, domain.config.simulation
        self._glossary = Glossary(domain, config) if isinstance(config, MultiDomain) else None
        self._labels: dict[str, list[str]] = {}
        for name, table in domain.matcher.tables.items():
            service = config.domains.get(name) if isinstance(config, MultiDomain) else None
            self._labels[name] = [service.name_slot] if service else [slot.name for slot in label_slots(table)]
        self._slot, self._meeting, self._named = cache(self._find_slot), cache(self._find_rows), cache(self._find_named)

    def verdicts(self, dialogues: pl.DataFrame, turns: pl.DataFrame) -> dict[int, bool | None]:
        """By the key of each of the `dialogues`, which have goals."""
        goals = dict(dialogues.select("dialogue", "goal").rows())
        turns = turns.filter(pl.col("dialogue").is_in(dialogues["dialogue"].implode()), pl.col("speaker") != "tool")
        rows = with_topics(turns).select("dialogue", "speaker", "domain", "effect", "inform", "state", "text")
        rows = rows.with_columns(meanings(turns["act"], self._domain))
        by_dialogue = groupby(rows.iter_rows(named=True), itemgetter("dialogue"))
        return {key: self._verdict(goals[key], list(own)) for key, own in by_dialogue}

    def _find_slot(self, domain: str | None, slot: str | None) -> tuple[str, str] | None:
        """The table and slot, by the task's names."""
        if self._glossary:
            name = self._glossary.full_name(domain, slot)
            return split_name(name) if name else None
        known = self._domain.table().slot(slot or "")
        return (self._domain.table().name, known.name) if known else None

    def _table(self, name: str) -> SearchTable | None:
        return self._domain.matcher.tables.get(name)

    def _find_rows(self, name: str, wishes: frozenset[tuple[str, str]]) -> _Rows | None:
        rows = self._domain.matcher.matching_rows(self._domain.table(name), dict(wishes))
        return None if rows is None else frozenset(rows.tolist())

    def _find_named(self, name: str, slot: str, value: str) -> _Rows:
        is_label = slot in self._labels.get(name, ())
        return frozenset(rows_named(self._domain.table(name).slot(slot), value).tolist() if is_label else ())

    def _parts(self, rows: Iterable[Mapping[str, Any]]) -> dict[str, _Part]:
        parts = defaultdict[str, _Part](_Part)
        for row in rows:
            replaces, act = row["effect"] == "replace", row["meaning"]
            own = self._part_of(row["domain"])
            if replaces and own:
                parts[own].wishes = {}
            for item in row["state" if replaces else "inform"] or ():
                if (found := self._slot(row["domain"], item["slot"])) and (value := item["value"]):
                    part, slot = parts[found[0]], found[1]
                    if replaces or row["speaker"] == "user":
                        part.wishes[slot] = value
                    elif act not in ("nooffer", "relax"):
                        part.told.add(slot)
                        part.offered = self._named(*found, value) or part.offered
            if own and act and row["speaker"] == "system" and act not in ("bye", "reqmore"):
                parts[own].last_act = act
                parts[own].booked |= act in ("book", "booked")
        return parts

    def _part_of(self, domain: str | None) -> str | None:
        if self._glossary is None:
            return self._domain.table().name
        number = self._glossary.domain(domain)
        return self._glossary.names.domains[number] if number >= 0 else None

    def _verdict(self, goal: list[dict[str, str]], rows: list[dict[str, Any]]) -> bool | None:
        wanted = defaultdict[str, list[tuple[str, str, str]]](list)
        for item in goal:
            if found := self._slot(item["domain"], item["slot"]):
                wanted[found[0]].append((item["kind"], found[1], item["value"]))
        parts = self._parts(rows)
        words = " ".join(row["text"] or "" for row in rows if row["speaker"] == "system")
        verdicts = [self._is_met(name, items, parts[name], words) for name, items in wanted.items()]
        return False if False in verdicts else None if None in verdicts or not verdicts else True

    def _is_met(self, name: str, items: list[tuple[str, str, str]], part: _Part, words: str) -> bool | None:
        constraints = {slot: value for kind, slot, value in items if kind == "constraint" and value}
        unanswered = [slot for kind, slot, _ in items if kind == "request" and slot not in part.told]
        lacks_booking = not part.booked and any(kind == "booking" for kind, _, _ in items)
        if (table := self._table(name)) is None:
            return not (unanswered or lacks_booking)
        meeting = self._meeting(name, frozenset(constraints.items()))
        if not meeting:
            # Only flexible users are served by hearing that nothing fits.
            can_tell = meeting is not None and self._domain.has_flexible_users
            return part.last_act in ("giveup", "nooffer") if can_tell else None
        searched = self._meeting(name, frozenset(part.wishes.items()))
        if part.offered:
            rows = part.offered & meeting
        elif part.last_act is None or part.last_act in ("giveup", "nooffer", "relax"):
            return False
        elif searched and searched <= meeting and (part.told or part.booked or part.last_act == "offer"):
            rows = searched
        else:
            return None
        return bool(rows) and not lacks_booking and all(self._says(table, slot, rows, words) for slot in unanswered)

    def _says(self, table: SearchTable, slot: str, rows: _Rows, words: str) -> bool:
        """Annotators miss some answers, so the cell in the system's words counts too."""
        known = table.slot(slot)
        if not (known and known.column):
            return False
        cells = self._domain.tables[table.name][known.column.name].gather(sorted(rows)).drop_nulls().unique()
        said = text.key(words)
        return any(len(key) >= _SHORTEST_ANSWER and key in said for key in map(text.key, cells))
