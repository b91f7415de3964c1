"""The turns of a multi-domain policy, in a live dialogue."""

from typing import Any

import numpy as np

from auditor.api.live_turns import system_turn
from auditor.api.multi_domain_listener import KnownNames, Listener
from auditor.domain.multi_config import MultiDomain, split_name
from auditor.experiences.glossary import Glossary
from auditor.learning.runs.run import Run
from auditor.logs.builder import Row
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import ACTS, BOOK, NOTHING, OFFER, Move
from auditor.simulation.multi_domain.live_task import LiveTask
from auditor.simulation.multi_domain.live_tracker import LiveTracker
from auditor.simulation.multi_domain.recorder import CONFIRMED
from auditor.simulation.multi_domain.simulator import MultiDomainSimulator
from auditor.simulation.one_dialogue import ONLY_ROW

_WEIGHTIEST_FIRST = ("book", "nooffer", "offer", "reqmore", "bye")
_UNKNOWN = layout.WORDS[layout.NOT_LISTED]


class MultiDomainAssistant:
    def __init__(self, run: Run, config: MultiDomain) -> None:
        self._task, self._tables = LiveTask(run.domain, config), run.domain.tables
        self._known = KnownNames(Glossary(run.domain, config))
        self._simulator = MultiDomainSimulator(run.domain, self._task, 0.0).viewed(run.config.view)
        self._policy = run.agent_for(self._simulator).policy

    def next_turn(self, rows: list[Row]) -> dict[str, Any]:
        listener = self.listener()
        for row in rows:
            listener.add(row)
        return self.reply(listener)

    def listener(self) -> Listener:
        """For a new dialogue."""
        return Listener(self._task, self._known)

    def reply(self, listener: Listener) -> dict[str, Any]:
        """The policy's best action among those that the tables bear out. The listener is left as it is."""
        if listener.user_has_left:
            return system_turn("bye")
        tracker = listener.tracker.copy()
        if unread := tracker.unread():
            move = Move(int(tracker.state[layout.ACTIVE]), requests=unread)
        else:
            allowed = np.flatnonzero(tracker.truthful())
            scores = self._policy(self._simulator.observe(tracker.state[None], ONLY_ROW))
            move = self._task.moves[allowed[scores[0, allowed].argmax()]]
        return self._worded(tracker, *tracker.say(move), listener.owed[move.domain])

    def _worded(self, tracker: LiveTracker, move: Move, told: dict[int, str], owed: list[str]) -> dict[str, Any]:
        names, acts = self._task.names, [act for act in _WEIGHTIEST_FIRST if move.acts >> ACTS.index(act) & 1]
        turn = system_turn(acts[0] if acts else "inform" if move.informs else "request")
        if move.domain == NOTHING:
            return turn
        turn["domain"] = names.domains[move.domain]
        turn["inform"] = {split_name(names.slots[slot])[1]: word for slot, word in told.items()}
        turn["request"] = [split_name(name)[1] for name in names.slots_of(move.requests)]
        if move.informs or move.acts & (OFFER | BOOK):
            turn["inform"] |= {name: self._look_up(tracker, move.domain, name) for name in owed}
            if turn["domain"] in self._tables:
                turn["row_number"] = int(tracker.state[layout.SYSTEM_ROW])
        if move.acts & BOOK:
            turn["inform"][self._task.config.booking_slot] = CONFIRMED
        return turn

    def _look_up(self, tracker: LiveTracker, domain: int, name: str) -> str:
        """The entry's cell, or else the user's own word."""
        names = self._task.names
        slot = self._known.slot(domain, name)
        cells = self._task.column(names.domains[domain], name if slot == NOTHING else split_name(names.slots[slot])[1])
        if cells:
            return cells[tracker.state[layout.SYSTEM_ROW]] or _UNKNOWN
        return _UNKNOWN if slot == NOTHING else tracker.spelling(layout.TRACKED, slot)
