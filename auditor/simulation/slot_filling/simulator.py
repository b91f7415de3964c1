"""The slot-filling kernels behind the `Simulator` interface."""

from functools import cached_property

import numpy as np
import polars as pl

from auditor.core.kernels import Flags, Floats, Int64s
from auditor.domain.domain import Domain
from auditor.domain.gain_rule import GainRule, make_gain_rule
from auditor.domain.index import workspace
from auditor.simulation.recorder import Lexicon
from auditor.simulation.simulator import Simulator
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.details import detail, detail_names
from auditor.simulation.slot_filling.dialogue import open_dialogues, take_turns
from auditor.simulation.slot_filling.features import describe, feature_names
from auditor.simulation.slot_filling.policies import choose_by_gain, choose_by_script
from auditor.simulation.slot_filling.prospects import look_ahead, prospect_names
from auditor.simulation.slot_filling.recorder import SlotFillingRecorder, goal_lists, lexicon_of
from auditor.simulation.slot_filling.subgoals import goal_progress
from auditor.simulation.slot_filling.task import CompiledTask
from auditor.simulation.state import States


class SlotFillingSimulator(Simulator):
    version = "slot-filling-1"

    def __init__(self, domain: Domain, noise: float, task: CompiledTask | None = None) -> None:
        super().__init__(domain, noise)
        self.task = task = task or CompiledTask(domain)
        config = task.config
        self.actions = [
            layout.ACTS[act] if slot == layout.NOTHING else f"{layout.ACTS[act]}({task.slots[slot]})"
            for act, slot in task.actions
        ]
        self._feature_names = {
            "published": feature_names(config.acts, task.slots, config.max_turns),
            "detailed": detail_names(task.slots),
            "prospective": detail_names(task.slots) + prospect_names(task.slots),
        }
        self._width = layout.BLOCKS_START + layout.BLOCKS * len(task.slots)
        tally = np.zeros(len(task.values), np.int32)
        self.buffers = layout.Buffers(workspace(task.arrays.table), np.zeros(len(task.slots), np.int32), tally)

    def _open(self, states: States, stream: str, goals: Int64s | None = None) -> None:
        """`goals` picks each dialogue's goal by its position in the domain."""
        goals = _or_nothing(goals, len(states), len(self.domain.goals))
        open_dialogues(self.task.arrays, states, goals, self.buffers)

    def _take_turns(
        self, states: States, rows: Int64s, actions: Int64s, rewards: Floats, told: Int64s | None = None
    ) -> bool:
        """`told` gives each inform's value in place of the table's, to follow a log."""
        told = _or_nothing(told, len(rows), len(self.task.values))
        return take_turns(self.task.arrays, states, rows, actions, told, self.noise, self.buffers, rewards)

    def _describe(self, states: States, rows: Int64s, features: Floats) -> None:
        if self.view == "published":
            describe(self.task.arrays, states, rows, features)
            return
        detail(self.task.arrays, states, rows, self.buffers, features)
        if self.view == "prospective":
            look_ahead(self.task.arrays, states, rows, self.buffers, features, len(self._feature_names["detailed"]))

    def _choose_by_rule(self, states: States, rows: Int64s, actions: Int64s) -> None:
        actions[:] = self.task.rule_steps.take(states[rows, layout.RULE_STEP], mode="clip")
        states[rows, layout.RULE_STEP] += 1

    def _choose_by_gain(self, states: States, rows: Int64s, banned: Flags, actions: Int64s) -> None:
        choose_by_gain(self.task.arrays, states, rows, banned, self._gain_rule, self.buffers, actions)

    def script_actions(self, states: States, rows: Int64s) -> Int64s:
        actions, task = self._room_for_actions(states, rows), self.task
        choose_by_script(task.arrays, states, rows, task.constrained, task.rule_steps[-1], self.buffers, actions)
        return actions

    def system_emptied_search(self, states: States) -> Flags:
        return np.asarray(states[:, layout.SYSTEM_MATCHES] == 0)

    def goal_progress(self, states: States) -> tuple[Flags, Flags]:
        return goal_progress(self.task.arrays, states)

    def recorder(self) -> SlotFillingRecorder:
        return SlotFillingRecorder(self.task, *self._wording)

    @cached_property
    def _wording(self) -> tuple[Lexicon, pl.Series]:
        return lexicon_of(self.task), goal_lists(self.task)

    @cached_property
    def _gain_rule(self) -> GainRule:
        slots = {name: number for number, name in enumerate(self.task.slots)}
        return make_gain_rule(self.domain, self.task.arrays.table, {self.domain.table().name: slots})


def _or_nothing(numbers: Int64s | None, count: int, end: int) -> Int64s:
    if numbers is None:
        return np.full(count, layout.NOTHING)
    if len(numbers) != count or not ((numbers >= layout.NOTHING) & (numbers < end)).all():
        raise ValueError(f"expected {count} numbers below {end}")
    return numbers
