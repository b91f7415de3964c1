"""Multi-domain dialogues as rows of the stored tables: one for a user's turn, and one for each act of the system's.

An inform with nothing to tell has a null value. Of the system's rows, only a `commit` has an effect on the state: it
repeats the values that the turn gave for unfilled slots.
"""

import numpy as np
import polars as pl

from auditor.core.frames import looked_up
from auditor.core.kernels import Floats, Int64s
from auditor.domain.multi_config import split_name
from auditor.logs.stored_tables import SCHEMAS
from auditor.simulation.multi_domain import layout
from auditor.simulation.multi_domain.layout import NOTHING
from auditor.simulation.multi_domain.task import CompiledTask
from auditor.simulation.recorder import NO_EFFECT, UPDATE, Lexicon, Recorder, pair_structs
from auditor.simulation.state import MATCHES, TURN, States, each_member

COMMIT = "commit"
CONFIRMED = "confirmed"
"""The booking slot's value."""
_ACTS = (*layout.ACTS, "inform", "request", COMMIT)
_INFORM, _REQUEST, _COMMIT = range(len(layout.ACTS), len(_ACTS))


def lexicon_of(task: CompiledTask) -> Lexicon:
    """The booking counts as one more slot. After the task's values come each slot's null, and a confirmed booking."""
    slots = [*(split_name(name)[1] for name in task.names.slots), task.config.booking_slot]
    values = [*task.values, *((slot, None) for slot in range(len(slots) - 1)), (len(slots) - 1, CONFIRMED)]
    return Lexicon(pl.Series(_ACTS), pl.Series(slots), pair_structs(slots, values))


def goal_lists(task: CompiledTask) -> pl.Series:
    goals = [_goal_items(task, goal) for goal in range(len(task.held_out))]
    return pl.Series("goal", goals, SCHEMAS["dialogues"]["goal"])


def _goal_items(task: CompiledTask, goal: int) -> list[dict[str, str | None]]:
    wishes, masks, items = task.goals.wishes[goal], task.goals.masks[goal].tolist(), []
    details = int(np.bitwise_or.reduce(task.arrays.domains[:, layout.DETAILS]))
    kinds = {
        "constraint": (masks[layout.FINAL_WISHES] & ~details, layout.FINAL),
        "booking": (masks[layout.FINAL_WISHES] & details, layout.FINAL),
        "first_choice": (masks[layout.FIRST_WISHES] & masks[layout.CHANGES], layout.FIRST),
        "request": (masks[layout.REQUESTS], None),
    }
    for kind, (mask, choice) in kinds.items():
        for name in task.names.slots_of(mask):
            domain, slot = split_name(name)
            value = None if choice is None else task.values[wishes[choice, task.names.numbers[name]]][1]
            items.append({"domain": domain, "kind": kind, "slot": slot, "value": value})
    return items


class MultiDomainRecorder(Recorder):
    def __init__(self, task: CompiledTask, lexicon: Lexicon, goals: pl.Series) -> None:
        super().__init__(lexicon)
        self._task, self._goals, self._slots = task, goals, len(task.names.slots)

    def _note_user(self, states: States, rows: Int64s) -> None:
        fields = states[rows, : layout.BLOCKS_START].T
        domain, informs = fields[layout.ACTIVE], fields[layout.USER_INFORMS]
        requests = fields[layout.USER_REQUESTS] | fields[layout.USER_BOOKS] << self._slots
        self._add(
            rows,
            self._said(states, rows, informs, layout.USER_SAID, layout.USER_INFORMS),
            turn=2 * fields[TURN],
            domain=domain,
            act=np.where(requests, _REQUEST, _INFORM),
            informs=np.bitwise_count(informs),
            requests=requests,
            effect=UPDATE,
            matches=np.where(fields[layout.SEARCHED] >> domain & 1, fields[MATCHES], NOTHING),
        )

    def _note_system(self, states: States, rows: Int64s, rewards: Floats) -> None:
        fields = states[rows, : layout.BLOCKS_START].T
        domain, acts, assumed = fields[layout.SYSTEM_DOMAIN], fields[layout.SYSTEM_ACTS], fields[layout.SYSTEM_ASSUMES]
        informs, requests = fields[layout.SYSTEM_INFORMS], fields[layout.SYSTEM_REQUESTS]
        repeated, details = fields[layout.SYSTEM_VALUES] & ~informs, self._task.arrays.domains[domain, layout.DETAILS]
        booking = np.where(acts & layout.OFFER, repeated & details, repeated)
        booking |= fields[layout.SYSTEM_BOOKED] << self._slots
        values = {"offer": repeated & ~details, "nooffer": repeated, "book": booking, "nobook": booking}
        none = np.zeros_like(acts)
        parts = [
            *((acts >> act & 1, act, values.get(name, none)) for act, name in enumerate(layout.ACTS)),
            (informs, _INFORM, informs),
            (requests, _REQUEST, none),
            (assumed, _COMMIT, assumed),
        ]
        earlier = np.zeros_like(acts)
        for present, act, told in parts:
            own = np.flatnonzero(present)
            self._add(
                rows[own],
                self._said(states, rows[own], told[own], layout.SYSTEM_SAID, layout.SYSTEM_VALUES),
                turn=2 * fields[TURN, own] - 1,
                part=earlier[own],
                domain=domain[own],
                act=act,
                informs=np.bitwise_count(told[own]),
                requests=requests[own] if act == _REQUEST else 0,
                effect=UPDATE if act == _COMMIT else NO_EFFECT,
                matches=fields[layout.SYSTEM_MATCHES, own] if act == _COMMIT else NOTHING,
                reward=np.where(earlier[own], np.nan, rewards[own]),  # On a turn's first row.
            )
            earlier[own] += 1

    def _said(self, states: States, rows: Int64s, informs: Int64s, block: int, valued: int) -> Int64s:
        """`block` holds the values of the slots in the field `valued`."""
        owners, slots = each_member(informs)
        values = states[rows[owners], layout.BLOCKS_START + block * self._slots + slots]
        return np.where(states[rows[owners], valued] >> slots & 1, values, len(self._task.values) + slots)

    def _own_columns(self, said: dict[str, np.ndarray]) -> dict[str, pl.Series]:
        return {"domain": looked_up(self._task.names.domains, said["domain"])}

    def goals(self, states: States) -> pl.Series:
        return self._goals.gather(states[:, layout.GOAL])
