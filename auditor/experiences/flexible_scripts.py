"""Stored dialogues as the numbers that the flexible users' tracker can follow."""

from contextlib import suppress

import numpy as np
import polars as pl

from auditor.core.errors import InputError, require
from auditor.core.frames import numbered, offsets
from auditor.core.kernels import Flags, Int32s
from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.domain_config import FlexibleGoal
from auditor.domain.matcher import SearchSlot
from auditor.experiences.actions import BOOKINGS, Utterance, counted_shapes, shapes
from auditor.experiences.row_names import name_slot
from auditor.experiences.scripts import Scripted, distinct_goals, distinct_values, given_items, speaking
from auditor.experiences.utterances import BY_USER, joined, spoken
from auditor.simulation.flexible import layout
from auditor.simulation.flexible.following import FlexibleFollower, FlexibleLog
from auditor.simulation.flexible.recorder import FIRM_KIND, FLEXIBLE_KIND
from auditor.simulation.flexible.task import FlexibleTask
from auditor.simulation.following import UNMAPPED
from auditor.simulation.state import NOTHING

_NO_OFFER, _TELLS, _PLEASANTRY = range(UNMAPPED - 3, UNMAPPED)
"""Turns whose action depends on the dialogue: "nothing fits" with no slot, a word about a row, and a farewell."""


def flexible_script_of(
    domain: Domain, slots: list[SearchSlot], dialogues: pl.DataFrame, turns: pl.DataFrame
) -> Scripted[FlexibleFollower]:
    """Its dialogues' `success` says whether they were resolved, since that is what a policy is to achieve."""
    turns = joined(spoken(turns))
    codes, distinct = numbered(shapes(turns))
    utterances = [Utterance.of(shape) for shape in distinct]
    actions = np.array([_action_number(said, domain, slots) for said in utterances], np.int32)
    action = np.where((turns["speaker"] == "user").to_numpy(), NOTHING, actions[codes]).astype(np.int32)
    user_act = np.array(list(map(_user_act, utterances)), np.int32)[codes]
    is_plain = np.array([said.is_single or said.act == "offer" for said in utterances], np.bool_)[codes]
    exact = (action >= 0) & is_plain & ~turns["guessed"].to_numpy()
    is_idle = (action == _PLEASANTRY) | _are_answers(turns, action, user_act, domain)
    idle, turns = counted_shapes(turns.filter(is_idle)), turns.filter(~is_idle)
    action, user_act, exact = action[~is_idle], user_act[~is_idle], exact[~is_idle]
    unnamed = action == _NO_OFFER
    action[unnamed], action[action == _TELLS] = layout.GIVE_UP, layout.OFFER
    dialogues, firsts = speaking(dialogues, turns["dialogue"])

    whole, items, sizes = given_items(turns)
    slot_codes, names = numbered(items.struct.field("slot"))
    by_user = np.repeat(action == NOTHING, sizes)
    entry_slots = np.array([_slot_number(name, domain, slots) for name in names], np.int32)[slot_codes]
    for name in names.gather(np.unique(slot_codes[by_user & (entry_slots == UNMAPPED)])):
        raise InputError(f"the logs search by {name}, which is not among simulation.constraints in {domain.name}")
    entry_slots[~by_user] = NOTHING
    entry_codes, logged = distinct_values(entry_slots, items.struct.field("value"))
    goal_numbers, goals = _goals(dialogues["goal"], domain, slots)
    task = FlexibleTask(domain, slots, goals, logged)
    # A null clears its slot, and a slot's own number is its don't-care.
    values = np.where(entry_codes == NOTHING, entry_slots, np.append(task.logged, np.int32(NOTHING))[entry_codes])
    log = FlexibleLog(
        firsts=firsts,
        goal=goal_numbers,
        action=action,
        unnamed=unnamed,
        user_act=user_act,
        whole=whole,
        starts=offsets(values != NOTHING)[offsets(sizes)],
        values=values[values != NOTHING],
    )
    turn, reward, last = turns["turn"].to_numpy(), turns["reward"].to_numpy(), firsts[1:] - 1
    rightly = pl.Series((action[last] == layout.GIVE_UP) & (reward[last] > 0))
    dialogues = dialogues.with_columns(success=pl.col("success") | rightly)
    follower = FlexibleFollower(domain, 0.0, task, most_offers=int(np.diff(firsts).max(initial=0)) // 2 + 1)
    unmapped = counted_shapes(turns.filter(action == UNMAPPED))
    return Scripted(follower, log, dialogues, turn, reward, exact, unmapped, idle)


def _slot_number(name: str | None, domain: Domain, slots: list[SearchSlot]) -> int:
    """UNMAPPED for one that narrows the search but is not among `slots`. A row's name only says which was taken."""
    slot = domain.table().slot(name or "")
    if slot in slots:
        return slots.index(slot)
    return UNMAPPED if slot in domain.table().questions and slot is not name_slot(domain.table()) else NOTHING


def _action_number(said: Utterance, domain: Domain, slots: list[SearchSlot]) -> int:
    """Of the weightiest thing that the turn does."""
    meant = said.meanings
    asked, told = ([_slot_number(name, domain, slots) for name in own] for own in (said.requests, said.informs))
    asked = [slot for slot in asked + told * ("relax" in meant) if slot >= 0]
    if "giveup" in meant:
        return layout.GIVE_UP
    if meant & {"relax", "nooffer"}:
        return layout.action_about(layout.RELAX, asked[0]) if len(asked) == 1 else _NO_OFFER
    if "offer" in meant:
        return layout.OFFER
    columns = [slot for slot in map(domain.table().slot, said.informs) if slot and slot.column]
    tells = meant & BOOKINGS or any(slot not in slots or not slot.askable for slot in columns)
    if tells and not (asked and name_slot(domain.table()) not in columns):
        return _TELLS
    if asked:
        return layout.action_about(layout.REQUEST, asked[0])
    return _PLEASANTRY if meant and meant <= {"bye", "reqmore"} else UNMAPPED


def _user_act(said: Utterance) -> int:
    return layout.DENY if "deny" in said.meanings else layout.AFFIRM if "affirm" in said.meanings else layout.INFORM


def _are_answers(turns: pl.DataFrame, action: Int32s, user_act: Int32s, domain: Domain) -> Flags:
    """To tell of a row is to offer it. But with the same wishes, more about the same row comes after the decision."""
    if not (action == _TELLS).any():
        return np.zeros(len(action), np.bool_)
    state = pl.when(BY_USER & (pl.col("effect") == "replace")).then(pl.col("state").hash()).forward_fill()
    informs = BY_USER & (pl.col("effect") != "replace") & (pl.col("inform").list.len() > 0)
    moves_on = state.ne_missing(state.shift()) | informs.fill_null(False) | pl.Series(user_act == layout.DENY)
    key, item = text.key(name_slot(domain.table()).name), pl.element().struct
    spellings = [
        name for name in turns["inform"].explode().struct.field("slot").unique() if text.key(name or "") == key
    ]
    name = pl.col("inform").list.eval(item.field("value").filter(item.field("slot").is_in(spellings))).list.first()
    found = turns.select("dialogue", wishes=moves_on.cum_sum(), name=name.str.to_lowercase()).with_row_index()
    found = found.filter(np.isin(action, [_TELLS, layout.OFFER]))
    found = found.with_columns(pl.col("name").forward_fill().over("dialogue", "wishes"))
    again = found.filter(~pl.struct("dialogue", "wishes", "name").is_first_distinct())["index"].to_numpy()
    return np.asarray(np.isin(np.arange(len(action)), again) & (action == _TELLS))


def _goal(items: list[dict[str, str]]) -> FlexibleGoal:
    wishes = [item for item in items if item["kind"] in (FIRM_KIND, FLEXIBLE_KIND)]
    flexible = [item["slot"] for item in wishes if item["kind"] == FLEXIBLE_KIND]
    constraints = {item["slot"]: item["value"] for item in wishes}
    return FlexibleGoal.parse({"constraints": constraints, "flexible": flexible}, "goal")


def _goals(logged: pl.Series, domain: Domain, slots: list[SearchSlot]) -> tuple[Int32s, list[FlexibleGoal]]:
    """Each dialogue's place among the distinct goals. One that the simulator couldn't play counts as unknown."""
    codes, distinct = distinct_goals(logged)
    numbers, table = np.full(len(distinct), NOTHING, np.int32), domain.table()
    goals: list[FlexibleGoal] = []
    for code, items in enumerate(distinct):
        with suppress(InputError):
            goal = _goal(items)
            for name, value in goal.constraints.items():
                term = slot.read(value).term if (slot := table.slot(name)) and slot in slots else None
                require(term and not term.uncountable, "not a wish")
            numbers[code] = len(goals)
            goals.append(goal)
    return numbers[codes], goals
