"""Stored dialogues as the numbers that the slot-filling tracker can follow."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from auditor.core.errors import InputError
from auditor.core.frames import numbered, offsets
from auditor.core.kernels import Int32s
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.domain_config import Goal, SlotFilling
from auditor.experiences.actions import BOOKINGS, Utterance, counted_shapes, shapes, slot_filling_config
from auditor.experiences.scripts import Scripted, distinct_goals, distinct_values, given_items, speaking
from auditor.experiences.utterances import one_row_each
from auditor.simulation.following import UNMAPPED
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.following import LogArrays, SlotFillingFollower
from auditor.simulation.slot_filling.layout import NOTHING
from auditor.simulation.slot_filling.task import CompiledTask

_USER_ACTS = {text.key(act): code for code, act in enumerate(layout.ACTS)}
_SLOTLESS = {**{act: act for act in ("confirm_question", "confirm_answer", "deny")}, "bye": "thanks"}


def script_of(
    domain: Domain, task: CompiledTask, dialogues: pl.DataFrame, turns: pl.DataFrame
) -> Scripted[SlotFillingFollower]:
    turns = one_row_each(turns)
    dialogues, firsts = speaking(dialogues, turns["dialogue"])
    codes, distinct = numbered(shapes(turns))
    utterances = [Utterance.of(shape) for shape in distinct]
    slots = {text.key(name): number for number, name in enumerate(task.slots)}
    by_user = (turns["speaker"] == "user").to_numpy()
    actions = np.array([_action_number(said, domain, task, slots) for said in utterances], np.int32)
    action = np.where(by_user, NOTHING, actions[codes]).astype(np.int32)
    books = np.isin(action, [own for own, (_, slot) in enumerate(task.actions) if slot == task.arrays.completion_slot])
    beyond = ~np.array([said.is_single for said in utterances], np.bool_)[codes] & ~books & ~by_user

    whole, items, sizes = given_items(turns)
    slot_codes, slot_names = numbered(items.struct.field("slot"))
    entry_slots = np.array([slots.get(text.key(name or ""), NOTHING) for name in slot_names], np.int32)[slot_codes]
    for name in slot_names.gather(np.unique(slot_codes[np.repeat(by_user, sizes) & (entry_slots == NOTHING)])):
        if (column := domain.table().slot(name or "")) and column.searched:
            raise InputError(f"the logs search by {name}, which is not among the simulation's slots in {domain.name}")
    # A corpus's wizards are not held to the spelling of their words.
    entry_slots[np.repeat(~by_user & (turns["effect"] == "none").to_numpy(), sizes)] = NOTHING
    known = entry_slots != NOTHING
    spellings = items.struct.field("value").fill_null(slot_filling_config(domain).words.dont_care)
    entry_codes, values = distinct_values(entry_slots, spellings)

    goal_numbers, goals = _goals(dialogues["goal"], slots, domain)
    task = task.extended(values, goals)
    requests = [sum({1 << slots[key] for key in map(text.key, said.requests) if key in slots}) for said in utterances]
    script = LogArrays(
        firsts=firsts,
        goal=goal_numbers,
        action=action,
        beyond=beyond,
        act=np.array(list(map(_user_act, utterances)), np.int32)[codes],
        requests=np.array(requests, np.int64)[codes],
        whole=whole,
        starts=offsets(known)[offsets(sizes)],
        slots=entry_slots[known],
        values=np.array([task.value(*value) for value in values], np.int32)[entry_codes[known]],
    )
    turn, reward = turns["turn"].to_numpy(), turns["reward"].to_numpy()
    exact, unmapped = ~beyond & ~turns["guessed"].to_numpy(), counted_shapes(turns.filter(action == UNMAPPED))
    return Scripted(SlotFillingFollower(domain, 0.0, task), script, dialogues, turn, reward, exact, unmapped)


def parts_of(said: Utterance, domain: Domain, config: SlotFilling) -> Iterator[tuple[str, str | None]]:
    """The acts and slots that a system turn does, weightiest first.

    That is a booking; what tells of one row, such as its name; a question; any other value; and an act with no slot.
    """
    meant, completion = said.meanings, text.key(config.completion_slot)
    if meant & BOOKINGS or completion in map(text.key, [said.act, *said.informs]):
        yield "inform", config.completion_slot
    # A no-offer and a relax quote the user's wishes, and a relax asks about its own again.
    told = [] if meant & {"nooffer", "relax"} else said.informs
    of_a_row = [name for name in told if (slot := domain.table().slot(name)) and slot.column and not slot.askable]
    yield from (("inform", name) for name in of_a_row)
    yield from (("request", name) for name in said.requests + said.informs * ("relax" in meant))
    yield from (("inform", name) for name in told)
    if not (said.informs or said.requests):
        yield from (("inform", name) for name in config.quirks.silent[:1] if meant == {"inform"})
        yield from ((_SLOTLESS[act], None) for act in sorted(meant) if act in _SLOTLESS)


def _action_number(said: Utterance, domain: Domain, task: CompiledTask, slots: dict[str, int]) -> int:
    for act, slot in parts_of(said, domain, slot_filling_config(domain)):
        action = (layout.ACTS.index(act), NOTHING if slot is None else slots.get(text.key(slot), UNMAPPED))
        if action in task.actions:
            return task.actions.index(action)
    return UNMAPPED


def _user_act(said: Utterance) -> int:
    unnamed = layout.REQUEST if said.requests else layout.THANKS if said.meanings == {"bye"} else layout.INFORM
    return _USER_ACTS.get(text.key(said.act), unnamed)


def _goals(logged: pl.Series, slots: dict[str, int], domain: Domain) -> tuple[Int32s, list[Goal]]:
    """Each dialogue's place among the distinct goals. One that the simulator couldn't play counts as unknown."""
    codes, distinct = distinct_goals(logged)
    numbers, goals = np.full(len(distinct), NOTHING, np.int32), []
    for code, items in enumerate(distinct):
        constraints = {item["slot"]: item["value"] for item in items if item["kind"] == "constraint"}
        requests = [item["slot"] for item in items if item["kind"] == "request"]
        if domain.goals and all(text.key(slot or "") in slots for slot in [*constraints, *requests]):
            with suppress(InputError):
                goals.append(Goal.parse({"constraints": constraints, "requests": requests}, "goal"))
                numbers[code] = len(goals) - 1
    return numbers[codes], goals
