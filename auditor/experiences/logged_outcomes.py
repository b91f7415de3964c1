"""Each dialogue's outcome, and where it comes from: the log or a table of them, else its goal, else a booking."""

from dataclasses import replace

import numpy as np
import polars as pl

from auditor.domain import text
from auditor.domain.domain import Domain
from auditor.domain.domain_config import SlotFilling
from auditor.experiences.actions import meanings
from auditor.experiences.goal_judge import GoalJudge
from auditor.experiences.scripts import Scripted
from auditor.simulation.following import Follower
from auditor.simulation.slot_filling.following import SlotFillingFollower
from auditor.simulation.state import NOTHING, ONGOING, OUTCOME, SUCCESS

OUTCOME_SOURCES = ("log", "outcomes", "goal", "booking", "unknown")
"""`outcomes` is the table that `--outcomes` gave."""


def with_outcomes(scripted: Scripted[Follower], turns: pl.DataFrame, given: pl.Series) -> Scripted[Follower]:
    """Fills in `success` where it can, and adds `outcome_from`. `given` are the ids that a table of outcomes has."""
    dialogues, domain = scripted.dialogues, scripted.simulator.domain
    by_goal = by_booking = pl.lit(None, pl.Boolean)
    if dialogues["success"].has_nulls():
        bookings = _bookings(turns, domain)
        open_goals = dialogues.filter(pl.col("success").is_null()).drop_nulls("goal")
        if open_goals.is_empty():
            verdicts = {}
        elif isinstance(scripted.simulator, SlotFillingFollower) and bookings:
            verdicts = _by_rebuilt_users(scripted)
        else:
            verdicts = GoalJudge(domain).verdicts(open_goals, turns)
        by_goal, by_booking = (
            pl.col("dialogue").replace_strict(own, default=None, return_dtype=pl.Boolean)
            for own in (verdicts, bookings)
        )
    known = [pl.col("success").is_not_null(), by_goal.is_not_null(), by_booking.is_not_null()]
    is_given = pl.col("own_id").is_in(given.implode()).fill_null(False)
    flags = [known[0] & ~is_given, *known, pl.lit(True)]
    source = pl.coalesce(pl.when(flag).then(pl.lit(name)) for name, flag in zip(OUTCOME_SOURCES, flags, strict=True))
    success = pl.coalesce("success", by_goal, by_booking)
    return replace(scripted, dialogues=dialogues.with_columns(success=success, outcome_from=source))


def _bookings(turns: pl.DataFrame, domain: Domain) -> dict[int, bool | None]:
    """Whether a dialogue's last try to book went through. A flexible user's yes to an offer is a booking."""
    config, act = domain.config.simulation, pl.col("meaning")
    rows = turns.with_columns(meanings(turns["act"], domain)).filter(pl.col("speaker") != "tool")
    by_system = pl.col("speaker") == "system"
    books, fails = act.is_in(["book", "booked"]), act == "nobook"
    if isinstance(config, SlotFilling):
        slots = rows["inform"].explode().struct.field("slot").drop_nulls().unique()
        names = [slot for slot in slots if text.key(slot) == text.key(config.completion_slot)]
        item = pl.element().struct
        told = pl.col("inform").list.eval(item.field("value").filter(item.field("slot").is_in(names))).list.first()
        fails = fails | ((told == config.words.no_match) | (pl.col("matches") == 0)) & (books | told.is_not_null())
        books = books | told.is_not_null()
    went = pl.when(by_system & fails).then(False).when(by_system & books).then(True)
    if domain.has_flexible_users:
        takes = (
            ~by_system & (act == "affirm") & (pl.when(by_system).then(act).forward_fill().over("dialogue") == "offer")
        )
        went = went.when(takes).then(True)
    return dict(
        rows.select("dialogue", went=went).drop_nulls().unique("dialogue", keep="last", maintain_order=True).rows()
    )


def _by_rebuilt_users(scripted: Scripted[Follower]) -> dict[int, bool | None]:
    """In slot filling, the simulated user with the logged goal hears the last turn. If that ends it, they are judge."""
    verdicts: dict[int, bool | None] = {}
    script, simulator = scripted.script, scripted.simulator
    for first, end in scripted.chunks():
        states, start = scripted.followed(first, end, 0, "logs"), script.firsts[first]
        turns = start + np.flatnonzero(script.action[start : script.firsts[end]] != NOTHING)
        owners = np.searchsorted(script.firsts, turns, side="right") - 1
        lasts = np.flatnonzero((np.diff(owners, append=-1) != 0) & (script.action[turns] >= 0))
        rows = lasts + owners[lasts] - first
        simulator.step(states, rows, script.action[turns[lasts]].astype(np.int64))
        ended = states[rows, OUTCOME] != ONGOING
        keys = scripted.dialogues["dialogue"].gather(owners[lasts][ended])
        verdicts |= zip(keys, (states[rows[ended], OUTCOME] == SUCCESS).tolist(), strict=True)
    return verdicts
