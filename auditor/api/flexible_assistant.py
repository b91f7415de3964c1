"""The turns of a policy that was trained with flexible users, in a live dialogue."""

from typing import Any

import numpy as np

from auditor.api.live_turns import as_stored, last_words, named_slots, system_turn
from auditor.experiences.actions import unmapped_error
from auditor.experiences.flexible_scripts import flexible_script_of
from auditor.learning.runs.run import Run
from auditor.logs.builder import Row
from auditor.simulation.flexible import layout
from auditor.simulation.flexible.following import FlexibleFollower
from auditor.simulation.flexible.task import slots_of
from auditor.simulation.one_dialogue import ONLY_ROW, features_named, state_after
from auditor.simulation.state import MATCHES, NOTHING, States


class FlexibleAssistant:
    def __init__(self, run: Run) -> None:
        self._domain, self._table = run.domain, run.domain.table()
        self._trained = FlexibleFollower(run.domain, 0.0).viewed(run.config.view)
        self._policy = run.agent_for(self._trained).policy

    def next_turn(self, rows: list[Row]) -> dict[str, Any]:
        wishes = last_words(rows, self._table, self._is_known)
        slots = slots_of(self._domain, named_slots(rows))
        script = flexible_script_of(self._domain, slots, *as_stored(rows))
        if script.unmapped:
            raise unmapped_error(script.unmapped, self._domain)
        simulator, states = script.simulator.viewed(self._trained.view), script.followed(0, 1, 0, "live")[-1:]
        turn = system_turn("request")
        for slot in slots:
            if (term := slot.read(wishes.get(slot.name, "")).term) and term.uncountable:
                return turn | {"request": [slot.name]}
        turn["matches"] = int(states[0, MATCHES])
        offered = states[0, layout.ACT] == layout.OFFER and states[0, layout.SUBJECT] != NOTHING
        if offered and states[0, layout.USER_ACT] == layout.AFFIRM and not states[0, layout.USER_INFORMS]:
            return turn | {"act": "thanks"}

        after = state_after(simulator, states, self._choose(simulator, states))
        act, subject = after[layout.ACT], int(after[layout.SUBJECT])
        turn["act"] = layout.SYSTEM_ACTS[act]
        if act == layout.OFFER:
            turn["row"] = self._domain.tables[self._table.name].row(subject, named=True)
        elif act == layout.REQUEST:
            turn["request"] = [slots[subject].name]
        elif act == layout.RELAX:
            turn["inform"] = {slots[subject].name: simulator.task.values[after[layout.QUOTED]][1]}
        return turn

    def _is_known(self, name: str) -> bool:
        slot = self._table.slot(name)
        return slot is not None and (slot.column is not None or not slot.searched)

    def _choose(self, simulator: FlexibleFollower, states: States) -> int:
        """The policy's best action among those that are true to the table, and that the user has not settled."""
        state, trained = states[0], len(self._trained.task.slots)
        scripted = int(simulator.script_actions(states, ONLY_ROW)[0])
        # Nothing is left to drop, or what is in the way is a wish that the policy never met.
        if scripted == layout.GIVE_UP or scripted >= len(self._trained.actions):
            return scripted
        allowed = np.zeros(len(self._trained.actions), np.bool_)
        if state[MATCHES] == 0:
            allowed[layout.RELAX :: 2] = (state[layout.WISHED] & ~state[layout.KEPT]) >> np.arange(trained) & 1
            allowed[layout.GIVE_UP] = True
        else:
            allowed[layout.REQUEST :: 2] = ~state[layout.FILLED] >> np.arange(trained) & 1
        allowed[scripted] = True
        features = features_named(simulator, states, self._trained.features)
        return int(np.flatnonzero(allowed)[self._policy(features)[0, allowed].argmax()])
