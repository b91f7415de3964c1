"""Stored dialogues as the numbers that the multi-domain tracker can follow.

People do more in a turn than any action does, so a turn is read as a set of acts and later labelled with the nearest
action. A turn of which no action does any part is unmapped.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from auditor.core.frames import flattened, numbered, offsets
from auditor.core.kernels import Int32s, Int64s
from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain, split_name
from auditor.experiences.actions import BETWEEN_ACTS, Utterance, counted_shapes, shapes
from auditor.experiences.glossary import Glossary
from auditor.experiences.row_names import rows_named
from auditor.experiences.scripts import Scripted, distinct_values, speaking
from auditor.experiences.utterances import OTHER_DOMAIN, spoken
from auditor.simulation.following import UNMAPPED
from auditor.simulation.multi_domain.following import LogArrays, MultiDomainFollower
from auditor.simulation.multi_domain.layout import NOTHING
from auditor.simulation.multi_domain.task import CompiledTask


def multi_script_of(
    domain: Domain, config: MultiDomain, dialogues: pl.DataFrame, turns: pl.DataFrame
) -> Scripted[MultiDomainFollower]:
    glossary, turns = Glossary(domain, config), spoken(turns)
    heard, opens = (turns["speaker"] == "user").to_numpy(), turns["opens"].to_numpy()
    dialogues, firsts = speaking(dialogues, turns["dialogue"].filter(opens))
    codes, distinct = numbered(shapes(turns))
    said = [Utterance.of(shape) for shape in distinct]

    domains, foreign = glossary.domains(turns["domain"])
    whole = (turns["effect"] == "replace").to_numpy() & heard & (domains != NOTHING)
    meanings = [glossary.meanings(shape, by_user) for shape in said for by_user in (False, True)]
    # A row of a domain that the task lacks gets a last shape, which means nothing.
    meanings.append(glossary.meanings(Utterance("", [], []), False))
    shape = np.where(foreign, len(meanings) - 1, 2 * codes + heard).astype(np.int32)

    items, sizes = flattened(turns.select(pl.when(pl.Series(whole)).then("state").otherwise("inform")).to_series())
    slots, by_user = glossary.slots(np.repeat(domains, sizes), items.struct.field("slot")), np.repeat(heard, sizes)
    codes, spellings = distinct_values(np.where(by_user, slots, NOTHING), items.struct.field("value"))
    task = CompiledTask(domain, config, spellings)
    values = np.append(task.logged_values, np.int32(NOTHING))[codes]
    usable = values != NOTHING
    name_slots = [glossary.slot(number, service.name_slot) for number, service in enumerate(config.domains.values())]
    codes, names = distinct_values(
        np.where(~by_user & np.isin(slots, name_slots), slots, NOTHING), items.struct.field("value")
    )
    named = np.full(turns.height, NOTHING, np.int32)
    named[np.repeat(np.arange(turns.height), sizes)[codes != NOTHING]] = codes[codes != NOTHING]
    bearer_starts, bearers = _bearers(domain, [(glossary.names.slots[slot], name) for slot, name in names])

    rewards = turns["reward"].to_numpy()
    utterance, count = np.cumsum(opens) - 1, int(opens.sum())
    logged = np.bincount(utterance, ~np.isnan(rewards), count) > 0
    script = LogArrays(
        firsts=firsts,
        action=np.where(heard[opens], NOTHING, 0).astype(np.int32),
        exact=np.bincount(utterance, turns["guessed"].to_numpy(), count) == 0,
        parts=np.append(np.flatnonzero(opens), len(opens)),
        domain=domains,
        shape=shape,
        meanings=np.array(meanings, np.int64),
        whole=whole,
        starts=offsets(usable)[offsets(sizes)],
        slots=slots[usable],
        values=values[usable],
        named=named,
        bearer_starts=bearer_starts,
        bearers=bearers,
    )
    turn = turns["turn"].to_numpy()[opens]
    reward = np.where(logged, np.bincount(utterance, np.nan_to_num(rewards), count), np.nan)
    scripted = Scripted(
        MultiDomainFollower(domain, task, 0.0), script, dialogues, turn, reward, script.exact, Counter()
    )
    # Which action a turn is, if any, depends on the state.
    for first, end in scripted.chunks():
        scripted.followed(first, end, 0, "logs")
    acts = turns.select(
        "inform",
        "request",
        utterance=pl.Series(utterance),
        act=pl.when(pl.Series(foreign)).then(pl.lit(OTHER_DOMAIN)).otherwise("act"),
    )
    return replace(scripted, unmapped=_counted(acts.filter(script.action[utterance] == UNMAPPED)))


def _bearers(domain: Domain, names: list[tuple[str, str]]) -> tuple[Int64s, Int32s]:
    """The entries of each name, which is given with the full name of its slot."""
    found = [np.zeros(0, np.int32)]
    for (table, slot), name in ((split_name(slot), name) for slot, name in names):
        found.append(rows_named(domain.table(table).slot(slot) if table in domain.tables else None, name))
    return offsets(np.array(list(map(len, found[1:])), np.int64)), np.concatenate(found)


def _counted(rows: pl.DataFrame) -> Counter[str]:
    slots = pl.col("inform", "request").filter(pl.col("act").ne_missing(OTHER_DOMAIN))
    acts = pl.col("act").drop_nulls().unique().sort().str.join(BETWEEN_ACTS)
    return counted_shapes(rows.group_by("utterance").agg(acts, slots.explode(empty_as_null=False, keep_nulls=False)))
