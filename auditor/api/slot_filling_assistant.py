"""The turns of a slot-filling policy, in a live dialogue."""

from typing import Any

import numpy as np

from auditor.api.live_turns import as_stored, last_words, named_slots, system_turn
from auditor.domain import text
from auditor.experiences.actions import slot_filling_config, unmapped_error
from auditor.experiences.slot_scripts import script_of
from auditor.guarding.verdicts import checked_rows
from auditor.learning.runs.run import Run
from auditor.logs.builder import Row
from auditor.simulation.one_dialogue import features_named, state_after
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.following import SlotFillingFollower
from auditor.simulation.slot_filling.task import CompiledTask
from auditor.simulation.state import MATCHES, State, States


class SlotFillingAssistant:
    def __init__(self, run: Run) -> None:
        self._domain, self._config, self._table = run.domain, slot_filling_config(run.domain), run.domain.table()
        self._trained = SlotFillingFollower(run.domain, 0.0).viewed(run.config.view)
        self._trained_slots = set(map(text.key, self._trained.task.slots))
        self._policy = run.agent_for(self._trained).policy

    def next_turn(self, rows: list[Row]) -> dict[str, Any]:
        wished = checked_rows(self._domain, self._table, last_words(rows, self._table, self._is_known))
        simulator, states = self._follow(rows)
        task = simulator.task
        if wished.unchecked:
            act, slot = layout.REQUEST, task.slot(wished.unchecked[0])
        else:
            act, slot = self._choose(simulator, states)
        after = state_after(simulator, states, task.actions.index((act, slot)))
        inform = _values(task, after, layout.SYSTEM_SAID, layout.SYSTEM_INFORMS)
        # The tracker lets the system's earlier words replace a wish or set it aside, so the wishes are checked anew.
        if inform and states[0, MATCHES] > 0:
            tracked = _values(task, states[0], layout.TRACKED, layout.FILLED)
            offered = {name: value for name, value in (tracked | inform).items() if self._has_column(name)}
            if not np.isin(checked_rows(self._domain, self._table, offered).rows, wished.rows).any():
                inform = {task.slots[slot]: self._config.words.no_match}
        return system_turn(layout.ACTS[act], inform=inform, request=[task.slots[slot]] if act == layout.REQUEST else [])

    def _is_known(self, name: str) -> bool:
        return self._table.slot(name) is not None or text.key(name) in self._trained_slots

    def _follow(self, rows: list[Row]) -> tuple[SlotFillingFollower, States]:
        """The state after `rows`, with room for the columns and the requests that the policy never met."""
        asked = [name for row in rows if row.speaker == "user" for name in row.request or ()]
        named = ((name, self._table.slot(name)) for name in named_slots(rows))
        more = [slot.name if slot else name for name, slot in named if slot or name in asked]
        scripted = script_of(self._domain, CompiledTask(self._domain, list(dict.fromkeys(more))), *as_stored(rows))
        if scripted.unmapped:
            raise unmapped_error(scripted.unmapped, self._domain)
        return scripted.simulator.viewed(self._trained.view), scripted.followed(0, 1, 0, "live")[-1:]

    def _choose(self, simulator: SlotFillingFollower, states: States) -> tuple[int, int]:
        """The act and its slot."""
        task = simulator.task
        action = task.actions[self._policy(features_named(simulator, states, self._trained.features)).argmax()]
        owed = states[0, layout.REQUESTED] & ~states[0, layout.ANSWERED]
        for slot, name in enumerate(task.slots):
            beyond_policy = slot != task.arrays.booking_slot and (layout.INFORM, slot) not in self._trained.task.actions
            # A value narrows the search, so it waits until the policy has no more to ask.
            waits = action[0] == layout.REQUEST and self._has_column(name)
            if owed >> slot & 1 and beyond_policy and not waits:
                return layout.INFORM, slot
        return action

    def _has_column(self, name: str) -> bool:
        slot = self._table.slot(name)
        return slot is not None and slot.column is not None


def _values(task: CompiledTask, state: State, block: int, field: int) -> dict[str, str]:
    """What the state's `block` holds for the slots in its `field`."""
    values = state[layout.BLOCKS_START + block * len(task.slots) :]
    return {name: task.values[values[slot]][1] for slot, name in enumerate(task.slots) if state[field] >> slot & 1}
