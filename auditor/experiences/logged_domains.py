"""A bare table says nothing of its users or actions, so those are what the logs show."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from auditor.core.errors import require
from auditor.domain import text
from auditor.domain.belief_config import BeliefState
from auditor.domain.domain import Domain
from auditor.domain.domain_config import SlotFilling
from auditor.domain.flexible_config import FlexibleUsers
from auditor.experiences.actions import Utterance, shapes, slot_filling_config
from auditor.experiences.logged_services import with_services
from auditor.experiences.preparing import Preparer
from auditor.experiences.slot_scripts import parts_of
from auditor.experiences.utterances import one_row_each

_NOT_BELIEFS = (
    "Logs hold no beliefs, so only the table of {} is used. The policy has the logs' own actions, and can't play with "
    "that domain's simulated user."
)


def domain_of_logs(domain: Domain, logs: Preparer) -> tuple[Domain, list[str]]:
    """The domain to follow the logs in, and a note on each guess. One that has its own actions stays as it is."""
    config, notes = domain.config.simulation, []
    turns = (own for _, own in logs.shards(several=False))
    if isinstance(config, BeliefState):
        notes.append(_NOT_BELIEFS.format(domain.name))
        domain = Domain(domain.config.model_copy(update={"simulation": SlotFilling(), "goals": None}), domain.tables)
    elif not isinstance(config, SlotFilling) or domain.goals or config.slots is not None:
        return domain, notes
    elif config.requests is not None or config.informs is not None:
        return _with_actions(domain, turns), notes

    if len(domain.tables) == 1 and (logs.acts & {"relax", "giveup"} or (logs.tools and not logs.acts)):
        slots = _wished(domain, turns)
        require(slots, f"the logs have no wish about a column of {domain.name}; see what `auditor detect` says")
        users = FlexibleUsers(constraints=slots)
        notes.append(
            f"The actions are those of flexible users: offer, give up, or ask for or relax {', '.join(slots)}."
        )
        return Domain(domain.config.model_copy(update={"simulation": users}), domain.tables), notes
    has_offers = len(domain.tables) > 1 or "nooffer" in logs.acts or logs.is_corpus
    if has_offers and (found := with_services(_named_as_logged(domain, logs.served), logs.shards(several=True))):
        goals = f" The simulated users have {len(found.goals):,} of the logs' goals." * bool(found.goals)
        return found, [*notes, f"The actions are the logs' own: offers, no-offers, questions and answers.{goals}"]
    return _with_actions(domain, turns), notes


def _named_as_logged(domain: Domain, served: dict[str, str]) -> Domain:
    tables = {served.get(name, name): own for name, own in domain.config.tables.items()}
    cells = {served.get(name, name): own for name, own in domain.tables.items()}
    return Domain(domain.config.model_copy(update={"tables": tables}), cells)


def _slots(turns: pl.DataFrame, column: str) -> list[str]:
    return turns[column].explode().struct.field("slot").drop_nulls().unique().sort().to_list()


def _wished(domain: Domain, logs: Iterable[pl.DataFrame]) -> list[str]:
    table, named = domain.table(), set[str]()
    for turns in logs:
        theirs, asked = turns.filter(speaker="user"), turns.filter(speaker="system")["request"].explode().drop_nulls()
        named.update(_slots(theirs, "inform"), _slots(turns.filter(effect="replace"), "state"), asked.unique())
    wished = set(map(table.slot, named))
    return [slot.name for slot in table.questions if slot in wished]


def _with_actions(domain: Domain, logs: Iterable[pl.DataFrame]) -> Domain:
    """For slot filling: the weightiest part of each system turn."""
    config = slot_filling_config(domain)
    slots: dict[str, str] = {}
    chosen: dict[str, dict[str, None]] = {"request": {}, "inform": {}}

    def named(slot: str) -> str:
        known = domain.table().slot(slot)
        return slots.setdefault(text.key(slot), known.name if known else slot)

    for turns in map(one_row_each, logs):
        for speaker, shape in turns.select("speaker", shape=shapes(turns)).unique().sort(pl.all()).rows():
            said = Utterance.of(shape)
            act, slot = next(parts_of(said, domain, config), (None, None))
            for name in said.informs + said.requests:
                if speaker == "user" or domain.table().slot(name):
                    named(name)
            if speaker != "user" and act and slot:
                chosen[act][named(slot)] = None
        list(map(named, _slots(turns, "state")))
    require(
        any(chosen.values()),
        f"the logs have no system turn that asks for a slot or tells one, and no search of {domain.name}, "
        "so no actions to learn; see what `auditor detect` says",
    )
    list(map(named, [config.booking_slot, config.completion_slot]))
    learned = {
        "slots": sorted(slots.values()),
        "requests": sorted(chosen["request"]) if config.requests is None else config.requests,
        "informs": sorted(chosen["inform"]) if config.informs is None else config.informs,
    }
    return replace(domain, config=domain.config.model_copy(update={"simulation": config.model_copy(update=learned)}))
