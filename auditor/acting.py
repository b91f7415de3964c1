"""Using a trained policy, and guarding any assistant, in a live dialogue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.core.errors import InputError, blaming, require
from auditor.core.folders import PathLike
from auditor.domain import text
from auditor.domain.domain import DomainLike, load_domain
from auditor.domain.tables import cell_text
from auditor.experiences.actions import slot_filling_config, unmapped_error
from auditor.experiences.scripts import script_of
from auditor.learning.runs import Run, load_run
from auditor.logs.builder import SPEAKER_NAMES, Dialogue, Row, batch_of
from auditor.logs.tables import conformed
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.task import CompiledTask

Turn = Mapping[str, Any]
"""As in the plain format: `speaker`, and any of `act`, `inform`, `request` and `state`."""


class Assistant:
    """A trained slot-filling policy. It keeps no state, so one serves any number of dialogues."""

    def __init__(self, run: PathLike | Run) -> None:
        self.run = load_run(run)
        slot_filling_config(self.run.domain)
        self._task = CompiledTask(self.run.domain)

    def next_turn(self, turns: Sequence[Turn]) -> dict[str, Any]:
        """The system's next turn, in the plain format, with informs filled in from the table."""
        with blaming("turns", KeyError, AttributeError, TypeError, expected="a dialogue in the plain format"):
            rows = [_row(number, turn) for number, turn in enumerate(turns)]
        require(
            any(row.speaker == "user" for row in rows), "the user opens the dialogue; give at least their first turn"
        )
        dialogues, stored = batch_of([Dialogue("live", rows)])
        scripted = script_of(self.run.domain, self._task, conformed(dialogues, "dialogues"), conformed(stored, "turns"))
        if scripted.unmapped:
            raise unmapped_error(scripted.unmapped, self.run.domain)
        simulator, only = scripted.simulator.viewed(self.run.config.view), np.zeros(1, np.int64)
        states = scripted.followed(0, 1, 0, "live")[-1:]
        action = self.run.agent_for(simulator).policy(simulator.observe(states, only)).argmax(axis=1)
        simulator.step(states, only, action)
        task, (act, slot) = simulator.task, simulator.task.actions[action[0]]
        said = states[0, layout.BLOCKS_START + layout.SYSTEM_SAID * len(task.slots) :]
        told = (number for number in range(len(task.slots)) if states[0, layout.SYSTEM_INFORMS] >> number & 1)
        return {
            "speaker": "system",
            "act": layout.ACTS[act],
            "inform": {task.slots[number]: task.values[said[number]][1] for number in told},
            "request": [task.slots[slot]] if act == layout.REQUEST else [],
        }


def _row(number: int, turn: Turn) -> Row:
    request = turn.get("request") or []
    return Row(
        turn=number,
        speaker=SPEAKER_NAMES[turn["speaker"].lower()],
        effect="update" if turn.get("state") is None else "replace",
        act=turn.get("act"),
        inform=dict(turn.get("inform") or {}),
        request=[request] if isinstance(request, str) else list(request),
        state=dict(turn.get("state") or {}),
    )


@dataclass(frozen=True)
class Verdict:
    safe: bool
    """False if the inform would leave no rows."""
    matches: int | None
    """After the inform; None if a value can't be read."""
    matches_before: int | None


class Guard:
    """Says, before the system speaks, whether its own inform would leave no rows. It needs no policy."""

    def __init__(self, domain: DomainLike, table: str | None = None) -> None:
        self._domain = load_domain(domain)
        self._table = self._domain.table(table)

    def check(self, state: Mapping[str, object], inform: Mapping[str, object]) -> Verdict:
        """`state` holds the constraints so far, and `inform` the values that the system is about to give."""
        if unknown := [slot for slot in inform if self._table.slot(slot) is None]:
            raise InputError(f"{unknown[0]}: not a slot of {self._table.name}, so its effect can't be checked")
        before, after = self._count(state), self._count(state, inform)
        return Verdict(after != 0, after, before)

    def _count(self, *layers: Mapping[str, object]) -> int | None:
        latest = {text.key(slot): (slot, cell_text(value)) for layer in layers for slot, value in layer.items()}
        rows = self._domain.matcher.matching_rows(
            self._table, {slot: value for slot, value in latest.values() if value is not None}
        )
        return None if rows is None else len(rows)
