"""A multi-domain task for bare tables, with the slots and the goals that their logs show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from auditor.core.errors import InputError
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.domain_config import Goal, MultiGoal
from auditor.domain.matcher import SearchSlot, SearchTable
from auditor.domain.multi_config import MultiDomain, Service, full_name, split_name
from auditor.experiences.actions import BOOKINGS, Utterance, shapes
from auditor.experiences.glossary import Glossary
from auditor.experiences.row_names import name_slot
from auditor.experiences.utterances import BY_USER, spoken, with_topics
from auditor.simulation.multi_domain.task import is_held_out

_MOST_GOALS = 10_000
_SHORTEST_STUMP = 4
_Items = list[dict[str, str]]


@dataclass
class _Talk:
    """The logs' names for what was said of one table."""

    states: set[str] = field(default_factory=set)
    informs: set[str] = field(default_factory=set)
    """The user's, which count only where there are no states."""
    told: set[str] = field(default_factory=set)
    """By the system, or asked for by the user."""
    asked: set[str] = field(default_factory=set)
    acts: set[str] = field(default_factory=set)


def with_services(domain: Domain, logs: Iterable[tuple[pl.DataFrame, pl.DataFrame]]) -> Domain | None:
    """The tables must have the names that the logs give their domains. None for logs that slot filling suits better."""
    talks, wishes = defaultdict[str | None, _Talk](_Talk), list[tuple[_Items, _Items]]()
    only = next(iter(domain.tables)) if len(domain.tables) == 1 else None
    for dialogues, turns in logs:
        turns = with_topics(spoken(turns)).with_columns(pl.col("domain").fill_null(pl.lit(only, pl.String)))
        _note(talks, turns)
        wishes += _logged_wishes(dialogues.drop_nulls("goal").head(_MOST_GOALS - len(wishes)), turns)
    services, aliases, tables = {}, dict[str, str](), {}
    for name, table in domain.matcher.tables.items():
        talk = talks[name]
        wished = talk.states or talk.informs
        columns = {said: slot for said in sorted(wished | talk.told | talk.asked) if (slot := _column(table, said))}
        aliases |= {full_name(name, said): slot.name for said, slot in columns.items() if table.slot(said) is None}
        constraints = [slot for slot in table.questions if slot in map(columns.get, wished | talk.asked)]
        told = [slot for slot in table.slots.values() if slot in map(columns.get, talk.told)]
        details = sorted(wished - columns.keys()) if talk.acts & BOOKINGS else []
        if constraints:
            services[name] = Service(
                name_slot=name_slot(table).name,
                constraints=[slot.name for slot in constraints],
                requests=[slot.name for slot in told if slot is not name_slot(table)],
                booking=list({text.key(slot): slot for slot in details}.values()),
            )
        own = domain.config.tables[name]
        tables[name] = own.model_copy(update={"not_searched": [*own.not_searched, *details]})
    completion = text.key(domain.config.simulation.completion_slot)
    if not services or any(text.key(slot) == completion for talk in talks.values() for slot in talk.told):
        return None
    config = MultiDomain(domains=services, logged_slots=aliases)
    made = Domain(domain.config.model_copy(update={"simulation": config, "tables": tables}), domain.tables)
    goals = list(_goals(made, config, wishes))
    can_hold_out = len({is_held_out(goal, config.held_out) for goal in goals}) == 2
    return replace(made, goals=goals) if can_hold_out else made


def _note(talks: dict[str | None, _Talk], turns: pl.DataFrame) -> None:
    for name, speaker, shape in turns.select("domain", "speaker", shape=shapes(turns)).unique().rows():
        said, talk = Utterance.of(shape), talks[name]
        if speaker == "user":
            talk.informs.update(said.informs)
            talk.told.update(said.requests)
        else:
            talk.acts |= said.meanings
            talk.told.update(said.informs if said.meanings <= {"inform"} else ())
            talk.asked.update(said.requests)
    slots = turns.select("domain", slot=pl.col("state").list.eval(pl.element().struct.field("slot")))
    for name, slot in slots.explode("slot").drop_nulls("slot").unique().rows():
        talks[name].states.add(slot)


def _column(table: SearchTable, name: str) -> SearchSlot | None:
    """By its name, or by the one name that is a stump of it, as `addr` is of `address`."""
    if slot := table.slot(name):
        return slot if slot.column else None
    stumps = [slot for key, slot in table.slots.items() if len(key) >= _SHORTEST_STUMP and name.lower().startswith(key)]
    return stumps[0] if len(stumps) == 1 and name.isalpha() and stumps[0].column else None


def _logged_wishes(dialogues: pl.DataFrame, turns: pl.DataFrame) -> list[tuple[_Items, _Items]]:
    """Each goal, with the first value that its user gave for each slot."""
    given = pl.when(effect="replace").then("state").otherwise("inform")
    said = turns.filter(BY_USER).select("dialogue", "domain", given=given).explode("given").unnest("given")
    said = said.drop_nulls("value").unique(["dialogue", "domain", "slot"], keep="first", maintain_order=True)
    firsts = said.group_by("dialogue").agg(firsts=pl.struct("domain", "slot", "value"))
    return dialogues.join(firsts, on="dialogue", maintain_order="left").select("goal", "firsts").rows()


def _goals(domain: Domain, config: MultiDomain, wishes: list[tuple[_Items, _Items]]) -> Iterator[Goal]:
    """Those that the simulator can play to the end.

    Goals that end alike become copies of the first. Else some would be held out, and all their dialogues with them.
    """
    alike: dict[tuple[frozenset[tuple[str, str]], frozenset[str]], Goal] = {}
    glossary = Glossary(domain, config)
    details = {full_name(name, slot) for name, own in config.domains.items() for slot in own.booking}
    wishable = details | {full_name(name, slot) for name, own in config.domains.items() for slot in own.constraints}
    tellable = {full_name(name, slot) for name, own in config.domains.items() for slot in own.requests}

    def named(items: _Items, *kinds: str | None) -> dict[str, str]:
        found = ((glossary.full_name(own["domain"], own["slot"]), own) for own in items if own.get("kind") in kinds)
        return {name: own["value"] for name, own in found if name}

    for items, firsts in wishes:
        constraints, requests = named(items, "constraint", "booking"), named(items, "request")
        booked = {split_name(name)[0] for name in details & constraints.keys()}
        needed = {name for name in details if split_name(name)[0] in booked}
        first = named(firsts, None) | named(items, "first_choice")
        first = {name: first[name] for name in constraints if name in first and name not in details}
        first = {name: value for name, value in first.items() if text.key(value) != text.key(constraints[name] or "")}
        if needed <= constraints.keys() <= wishable and requests.keys() <= tellable:
            with suppress(InputError):
                values = {"constraints": constraints, "requests": list(requests), "first_choice": first}
                if domain.is_completable(goal := MultiGoal.parse(values, "goal")):
                    yield alike.setdefault((frozenset(constraints.items()), frozenset(requests)), goal)
