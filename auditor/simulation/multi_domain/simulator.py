"""The multi-domain kernels behind the `Simulator` interface."""

from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from auditor.core.errors import require
from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.domain.gain_rule import GainRule, make_gain_rule
from auditor.domain.multi_config import MultiDomain, full_name
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.details import detail, detail_names
from auditor.simulation.multi_domain.dialogue import open_dialogues, take_turns
from auditor.simulation.multi_domain.features import describe, feature_names
from auditor.simulation.multi_domain.layout import NOTHING
from auditor.simulation.multi_domain.policies import NONE_BANNED, choose_by_gain, choose_by_rule
from auditor.simulation.multi_domain.recorder import MultiDomainRecorder, goal_lists, lexicon_of
from auditor.simulation.multi_domain.task import CompiledTask, buffers_for, state_width
from auditor.simulation.recorder import Lexicon
from auditor.simulation.simulator import Simulator
from auditor.simulation.state import MATCHES, States, members

_HELD_OUT_STREAM = "evaluation"


class MultiDomainSimulator(Simulator):
    """The matches of a state are those of the domain that the user last spoke of."""

    version = "multi-domain-2"

    def __init__(self, domain: Domain, task: CompiledTask, noise: float) -> None:
        super().__init__(domain, noise)
        self.task, names = task, task.names
        self.actions = list(map(names.action, task.moves))
        self._feature_names = {
            "published": feature_names(names.slots, names.domains),
            "detailed": detail_names(names.slots, names.domains),
        }
        self._domains_start, self._width = layout.of(task.arrays, 0, 0), state_width(task.arrays)
        self._buffers = buffers_for(task.arrays)
        self._training_goals = np.flatnonzero(~task.held_out)
        self._evaluation_goals = np.flatnonzero(task.held_out) if task.config.held_out else self._training_goals

    @classmethod
    def with_users(cls, domain: Domain, config: MultiDomain, noise: float) -> Self:
        require(
            domain.goals,
            f"{domain.name}: the domain has no goals to simulate; import it from a folder that holds the corpus's "
            "dialogues as well as its tables, or name a file of goals in domain.toml",
        )
        simulator = cls(domain, CompiledTask(domain, config), noise)
        require(
            len(simulator._training_goals) and len(simulator._evaluation_goals),
            f"{domain.name}: too few goals to hold some out; add more, or set simulation.held_out = 0",
        )
        return simulator

    def _open(self, states: States, stream: str) -> None:
        """The evaluation stream draws from the held-out goals, and every other from the rest."""
        pool = self._evaluation_goals if stream == _HELD_OUT_STREAM else self._training_goals
        open_dialogues(self.task.arrays, self.task.goals, states, pool, self._buffers)

    def _take_turns(self, states: States, rows: Int64s, actions: Int64s, rewards: Floats) -> bool:
        return take_turns(self.task.arrays, self.task.goals, states, rows, actions, self.noise, self._buffers, rewards)

    def _describe(self, states: States, rows: Int64s, features: Floats) -> None:
        (detail if self.view == "detailed" else describe)(self.task.arrays, states, rows, features)

    def _choose_by_rule(self, states: States, rows: Int64s, actions: Int64s) -> None:
        choose_by_rule(self.task.arrays, states, rows, NONE_BANNED, actions)

    def _choose_by_gain(self, states: States, rows: Int64s, banned: Flags, actions: Int64s) -> None:
        choose_by_gain(self.task.arrays, states, rows, banned, self._gain_rule, self._buffers, actions)

    def agent_caused_fall(self, states: States) -> Flags:
        return np.asarray(states[:, layout.FELL] != 0)

    def goal_progress(self, states: States) -> tuple[Flags, Flags]:
        """By slot. A wish is achieved when it is tracked in its final form, a booking detail once it is booked, and a
        request when it is answered about the entry on offer. Nothing is while no row matches.
        """
        task, goal, size = self.task, states[:, layout.GOAL], len(self.task.names.slots)
        blocks = states[:, layout.BLOCKS_START : self._domains_start].reshape(len(states), -1, size)
        offered = states[:, self._domains_start + layout.OFFERED_ROW * len(task.names.domains) + self._slot_domains]
        wished, asked = (members(task.goals.masks[goal, kind], size) for kind in (layout.FINAL_WISHES, layout.REQUESTS))
        is_detail = members(task.arrays.domains[:, layout.DETAILS], size).any(axis=0)
        held = np.where(is_detail, blocks[:, layout.TOLD], blocks[:, layout.TRACKED])
        answered = (offered != NOTHING) & (blocks[:, layout.TOLD] == task.arrays.cells[np.arange(size), offered])
        achieved = wished & (held == task.goals.wishes[goal, layout.FINAL]) | asked & answered
        return wished | asked, achieved & (states[:, MATCHES, None] > 0)

    def recorder(self) -> MultiDomainRecorder:
        return MultiDomainRecorder(self.task, *self._wording)

    @cached_property
    def _slot_domains(self) -> Int64s:
        return np.array(list(map(self.task.names.domain_of, self.task.names.slots)))

    @cached_property
    def _wording(self) -> tuple[Lexicon, pl.Series]:
        return lexicon_of(self.task), goal_lists(self.task)

    @cached_property
    def _gain_rule(self) -> GainRule:
        numbers, services = self.task.names.numbers, self.task.config.domains.items()
        slots = {name: {slot: numbers[full_name(name, slot)] for slot in own.constraints} for name, own in services}
        return make_gain_rule(self.domain, self.task.arrays.table, slots)
