"""Logs to learn from. They are read a shard at a time, so they can be larger than memory."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from auditor.core import progress
from auditor.core.errors import InputError, require
from auditor.domain.domain import Domain
from auditor.domain.multi_config import MultiDomain
from auditor.experiences.actions import slot_filling_config, unmapped_error
from auditor.experiences.flexible_scripts import flexible_script_of
from auditor.experiences.held_out import without_held_out
from auditor.experiences.logged import LoggedActions, logged_steps
from auditor.experiences.logged_domains import domain_of_logs
from auditor.experiences.logged_outcomes import with_outcomes
from auditor.experiences.multi_scripts import multi_script_of
from auditor.experiences.preparing import Preparer
from auditor.experiences.scripts import Scripted
from auditor.experiences.slot_scripts import script_of
from auditor.experiences.uptake import Uptake
from auditor.experiences.utterances import without_small_talk
from auditor.logs.notes import ReadingNotes
from auditor.logs.outcomes import read_outcomes, with_stored
from auditor.logs.portions import Portion
from auditor.logs.read_options import ReadOptions
from auditor.simulation.flexible.following import FlexibleFollower
from auditor.simulation.flexible.task import slots_of
from auditor.simulation.following import Follower
from auditor.simulation.multi_domain import task as multi_domain
from auditor.simulation.multi_domain.following import MultiDomainFollower
from auditor.simulation.simulator import View
from auditor.simulation.slot_filling.following import SlotFillingFollower
from auditor.simulation.slot_filling.task import CompiledTask

_Scripter = Callable[[pl.DataFrame, pl.DataFrame], Scripted[Follower]]
"""From a shard's dialogues and turns."""
_KEPT_BYTES = 400 << 20
"""Converted shards are kept for later passes until they fill this."""
_BYTES_A_ROW = 64
"""Roughly, for each utterance of a shard, and for each row of the table in the shard's own index."""


class Size(NamedTuple):
    dialogues: int
    actions: int


class LogSource:
    """Reads all the logs once on creation, so that those with nothing to learn are refused before any work is done.

    `notes` and `reading` are those of `open_portions`. `for_training` leaves out the dialogues whose goals the domain
    holds out for evaluation.
    """

    def __init__(
        self,
        portions: Sequence[Portion],
        notes: ReadingNotes,
        reading: ReadOptions | None,
        for_training: bool = False,
        view: View = "published",
    ) -> None:
        self._portions, self._for_training = portions, for_training
        given, reading = _one_domain(portions), reading or ReadOptions()
        self._preparer = Preparer(portions, given, notes, reading)
        self._given_outcomes = with_stored(read_outcomes(reading), {own.shard.store for own in portions})["dialogue_id"]
        self.domain, guesses = domain_of_logs(given, self._preparer)
        follower, self._script_of = _follower(self.domain)
        self.simulator = follower.viewed(view)
        self._kept: dict[int, Scripted[Follower]] = {}
        self._room = _KEPT_BYTES
        self.uptake = Uptake(notes=self._preparer.notes + guesses)
        hashed = hashlib.sha256(self.domain.digest.encode())
        progress.report("Reading the logs", 0, len(portions))
        for done, scripted in enumerate(self.shards(), 1):
            progress.report("Reading the logs", done, len(portions))
            outcomes = scripted.dialogues["success"].cast(pl.Int8).fill_null(-1).to_numpy()
            for array in (*scripted.script, scripted.reward, outcomes):
                hashed.update(np.ascontiguousarray(array).data)
            self.uptake.add(scripted)
        self.size = Size(sum(self.uptake.outcomes.values()), self.uptake.system_turns - self.uptake.stepped_over)
        self.digest = hashed.hexdigest()[:20]
        """Of all that is learned from."""
        if self.uptake.stepped_over and not self.size.actions:
            raise unmapped_error(Counter(self.uptake.stepped_over_acts), self.domain)
        require(self.size.actions, "the logs have no system turn after a user's, so there is nothing to learn from")

    def shards(self, random: np.random.Generator | None = None) -> Iterator[Scripted[Follower]]:
        """In order, or shuffled by `random`."""
        for number in random.permutation(len(self._portions)) if random else range(len(self._portions)):
            scripted = self._kept.get(number) or self._scripted(self._portions[number])
            if number not in self._kept and self._room > 0:
                self._kept[number] = scripted
                table_rows = max(table.height for table in self.domain.tables.values())
                self._room -= _BYTES_A_ROW * (len(scripted.turn) + table_rows)
            yield replace(scripted, simulator=scripted.simulator.viewed(self.simulator.view))

    def _scripted(self, portion: Portion) -> Scripted[Follower]:
        dialogues = portion.read_dialogues()
        kept = without_held_out(self.domain, dialogues) if self._for_training else dialogues
        turns = portion.read_turns(kept["dialogue"] if kept.height < dialogues.height else None)
        turns = self._preparer.prepared(turns, several=isinstance(self.domain.config.simulation, MultiDomain))
        meant, small_talk = without_small_talk(turns, self.domain)
        scripted = self._script_of(kept, meant)
        return with_outcomes(replace(scripted, idle=scripted.idle + small_talk), turns, self._given_outcomes)

    def steps(
        self, seed: int, random: np.random.Generator | None = None
    ) -> Iterator[tuple[Scripted[Follower], LoggedActions]]:
        for scripted in self.shards(random):
            for steps in logged_steps(scripted, seed):
                yield scripted, steps


def _follower(domain: Domain) -> tuple[Follower, _Scripter]:
    if isinstance(config := domain.config.simulation, MultiDomain):
        follower = MultiDomainFollower(domain, multi_domain.CompiledTask(domain, config), 0.0)
        return follower, partial(multi_script_of, domain, config)
    if domain.has_flexible_users:
        return FlexibleFollower(domain, 0.0), partial(flexible_script_of, domain, slots_of(domain))
    slot_filling_config(domain)
    task = CompiledTask(domain)
    return SlotFillingFollower(domain, 0.0, task), partial(script_of, domain, task)


def _one_domain(portions: Sequence[Portion]) -> Domain:
    first, *others = dict.fromkeys(portion.domain for portion in portions)
    if first is None or None in others:
        raise InputError("learning from logs needs their table; give --domain DOMAIN or --db TABLE")
    for other in filter(None, others):
        same = other.config == first.config and all(
            other.tables[name].equals(first.tables[name]) for name in first.tables
        )
        require(same, f"the logs were made in different domains ({first.name}, {other.name}); give one as --domain")
    return first
