"""Why a search came back empty. Each cause is a counterfactual: without this, there would have been rows.

All of a cause is in this file: a `_cause` with its name and advice, and the test that returns it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from auditor.audit.detection.steps import EXHAUSTED, ZeroRuns
from auditor.audit.encoding import SEARCH, GoalMentions
from auditor.audit.explanation.advice import Phrases
from auditor.audit.explanation.snapshots import Snapshots
from auditor.audit.fold import Counted
from auditor.audit.vocabulary import NOTHING
from auditor.core.kernels import Flags, Int32s, inner, kernel
from auditor.domain.index import COLUMN, EMPTY_CELL, NO_COLUMN, SIZE, UNCOUNTABLE, Index, deciding_terms, search
from auditor.domain.relaxing import Subsets


class Cause(NamedTuple):
    responsible: str | None
    """The user's and the table's count among the unmet wishes."""
    problem: Callable[[Phrases], str]
    fix: Callable[[Phrases], str]


CAUSES: dict[str, Cause] = {}


def _cause(name: str, responsible: str | None, problem: Callable[[Phrases], str], fix: Callable[[Phrases], str]) -> int:
    """Returns the number that kernels know it by."""
    CAUSES[name] = Cause(responsible, problem, fix)
    return len(CAUSES) - 1


def _relax(it: Phrases) -> str:
    return f"Say so, and offer to drop {it.either}"


def _volunteered(it: Phrases) -> str:
    if it.is_search:
        return f"The assistant filtered {it.slot} by a value that nobody gave ({it.said})"
    return f"The system chose the {it.slot} itself" + (it.others and f", and it clashed on {it.others}")


def _hold_back(it: Phrases) -> str:
    if it.is_search:
        return f"Leave {it.slot} out unless the user gives it, or let the tool take any {it.slot}"
    return f"Before giving {it.slot}, " + (f"ask for {it.others}" if it.others else it.instead)


UNEXPLAINED = _cause(
    "unknown",
    None,
    lambda it: "The search came back empty" + (it.slots and f" on {it.slots}"),
    lambda it: f"Offer another {it.either or 'search'}; a table that agrees (--db) names the cause",
)
NO_VALUE = _cause(
    "system_no_value",
    "system",
    lambda it: f"The system gave a {it.slot} that no row has ({it.said})",
    lambda it: f"Don't inform {it.slot} when no matching row has one; {it.instead}",
)
VOLUNTEERED = _cause("system_volunteered", "system", _volunteered, _hold_back)
MISHEARD = _cause(
    "misheard",
    "tracker",
    lambda it: f"The tracked {it.slot} is not the user's goal ({it.said})",
    lambda it: f"When a new {it.slot} empties the search, confirm it",
)
TABLE_GAP = _cause(
    "table_gap",
    "table",
    lambda it: f"The table has no {it.slot} for the rows that fit {f'on {it.others}' if it.others else 'otherwise'}",
    lambda it: f"Fill in {it.slot} for those rows",
)
UNKNOWN_VALUE = _cause(
    "unknown_value",
    "user",
    lambda it: f"The table lacks the {it.slot} asked for ({it.said}{it.nearest and '; it has '}{it.nearest})",
    lambda it: f"Offer the nearest {it.slot}, or add an alias or the missing rows",
)
IMPOSSIBLE_GOAL = _cause("impossible_goal", "user", lambda it: f"The user's goal never had a row ({it.slots})", _relax)
COMBINATION = _cause("user_combination", "user", lambda it: f"No row has the {it.slots} asked for together", _relax)
RAN_OUT = _cause(
    "ran_out",
    "user",
    lambda _: "A search that had worked ran out of alternatives",
    lambda _: "Say so, and offer to widen the search",
)


class Evidence(NamedTuple):
    """By snapshot entry, but for the first."""

    is_contrasted: Flags
    """By finding; see `Blocking`."""
    blocking: Flags
    by_system: Flags
    off_goal: Flags
    """The user's, as tracked, but neither in their goal nor in their words."""


class Blame(NamedTuple):
    """By finding."""

    cause: Int32s
    culprit: Int32s
    """The snapshot entry to blame, or NOTHING if no single one is."""


@kernel
def mark_off_goal(log: Counted, goals: GoalMentions, runs: ZeroRuns, snapshots: Snapshots, off_goal: Flags) -> None:
    for finding in range(len(runs.first)):
        row = runs.explained[finding]
        wishes = goals.mention[goals.starts[log.rows.dialogue[row]] : goals.starts[log.rows.dialogue[row] + 1]]
        for entry in range(snapshots.starts[finding], snapshots.starts[finding + 1]):
            known = wanted = False
            for wish in wishes:
                known |= log.mentions.slot_domain[log.mentions.slot[wish]] == log.rows.domain[row]
                wanted |= log.mentions.term[wish] == snapshots.term[entry]
            off_goal[entry] = known and not wanted


class _Zero(NamedTuple):
    row: int
    first: int
    """Its entries run from here to `end`."""
    end: int
    table_rows: int


@inner
def _search(index: Index, count: int, at: _Zero, buffers: Subsets, enough: int) -> int:
    """The rows that meet the first `count` of `buffers.terms`, exactly up to `enough`, left in the workspace."""
    deciding = deciding_terms(index, buffers.terms[:count])[0]
    return search(index, buffers.terms[:deciding], at.table_rows, buffers.work, True, enough)


@inner
def _terms_without(index: Index, snapshots: Snapshots, at: _Zero, left_out: Flags, also: int, terms: Int32s) -> int:
    """Gather the countable terms, but for the flagged entries and the entry `also`, and return their number."""
    count = 0
    for entry in range(at.first, at.end):
        if not left_out[entry] and entry != also and not index.terms[snapshots.term[entry], UNCOUNTABLE]:
            terms[count] = snapshots.term[entry]
            count += 1
    return count


@inner
def _matches_without(index: Index, snapshots: Snapshots, at: _Zero, left_out: Flags, buffers: Subsets) -> bool:
    return _search(index, _terms_without(index, snapshots, at, left_out, NOTHING, buffers.terms), at, buffers, 1) > 0


@inner
def _latest(snapshots: Snapshots, at: _Zero, flags: Flags, others: Flags) -> int:
    """The entry with both flags that was set last."""
    latest = NOTHING
    for entry in range(at.first, at.end):
        if flags[entry] and others[entry] and (latest == NOTHING or snapshots.set_at[entry] > snapshots.set_at[latest]):
            latest = entry
    return latest


@inner
def _is_gap(index: Index, snapshots: Snapshots, at: _Zero, entry: int, by_system: Flags, buffers: Subsets) -> bool:
    """Some rows meet the user's other constraints, and none of those has any value in this one's column."""
    count = _terms_without(index, snapshots, at, by_system, entry, buffers.terms)
    column, enough = index.terms[snapshots.term[entry], COLUMN], 1
    # The first few rows nearly always settle it.
    while True:
        candidates = _search(index, count, at, buffers, enough)
        if candidates == 0 or column == NO_COLUMN:
            return candidates > 0
        for row in buffers.work.rows[: min(candidates, enough)]:
            if index.cells[column, row] != EMPTY_CELL:
                return False
        if candidates < enough:
            return True
        enough *= 32


@inner
def _goal_is_impossible(log: Counted, goals: GoalMentions, at: _Zero, buffers: Subsets) -> bool:
    count, dialogue = 0, log.rows.dialogue[at.row]
    for position in range(goals.starts[dialogue], goals.starts[dialogue + 1]):
        wish = goals.mention[position]
        in_domain = log.mentions.slot_domain[log.mentions.slot[wish]] == log.rows.domain[at.row]
        if in_domain and goals.final[position] and log.mentions.term[wish] != NOTHING:
            buffers.terms[count] = log.mentions.term[wish]
            count += 1
    return _search(log.table, count, at, buffers, 1) == 0


@inner
def _with_table(
    log: Counted, goals: GoalMentions, snapshots: Snapshots, evidence: Evidence, at: _Zero, buffers: Subsets
) -> tuple[int, int]:
    misheard = _latest(snapshots, at, evidence.off_goal, evidence.blocking)
    told = _latest(snapshots, at, evidence.by_system, evidence.blocking)
    if told != NOTHING and not _matches_without(log.table, snapshots, at, evidence.by_system, buffers):
        told = NOTHING
    if misheard != NOTHING and not _matches_without(log.table, snapshots, at, evidence.off_goal, buffers):
        misheard = NOTHING if told != NOTHING or _goal_is_impossible(log, goals, at, buffers) else misheard
    # Where either is enough to blame, the later one had the last chance to avoid it.
    if misheard != NOTHING and (told == NOTHING or snapshots.set_at[misheard] > snapshots.set_at[told]):
        return MISHEARD, misheard
    if told != NOTHING:
        is_a_choice = log.table.terms[snapshots.term[told], SIZE] > 0 or log.rows.effect[at.row] == SEARCH
        return (VOLUNTEERED if is_a_choice else NO_VALUE), told
    # What the user wants has no row.
    for entry in range(at.first, at.end):
        suspect = evidence.blocking[entry] and not evidence.by_system[entry]
        if suspect and _is_gap(log.table, snapshots, at, entry, evidence.by_system, buffers):
            return TABLE_GAP, entry
    unknown = NOTHING
    for entry in range(at.first, at.end):
        term = log.table.terms[snapshots.term[entry]]
        is_unknown = not evidence.by_system[entry] and not term[SIZE] and not term[UNCOUNTABLE]
        if is_unknown and (unknown == NOTHING or evidence.blocking[entry]):
            unknown = entry
    if unknown != NOTHING:
        return UNKNOWN_VALUE, unknown
    return (IMPOSSIBLE_GOAL if _goal_is_impossible(log, goals, at, buffers) else COMBINATION), NOTHING


@kernel
def _explain(
    log: Counted,
    goals: GoalMentions,
    runs: ZeroRuns,
    snapshots: Snapshots,
    evidence: Evidence,
    buffers: Subsets,
    causes: Blame,
) -> None:
    for finding in range(len(runs.first)):
        row = runs.explained[finding]
        table_rows = log.mentions.table_rows[log.rows.domain[row]]
        at = _Zero(row, snapshots.starts[finding], snapshots.starts[finding + 1], table_rows)
        cause, culprit = UNEXPLAINED, NOTHING
        if runs.status[finding] == EXHAUSTED:
            cause = RAN_OUT
        elif log.computed[row] == 0:
            cause, culprit = _with_table(log, goals, snapshots, evidence, at, buffers)
        elif log.rows.effect[row] == SEARCH:
            # Rows came back without just these constraints, and the assistant had made up every one of them.
            entry, is_mixed = _latest(snapshots, at, evidence.by_system, evidence.blocking), False
            for other in range(at.first, at.end):
                is_mixed |= evidence.blocking[other] and not evidence.by_system[other]
            if evidence.is_contrasted[finding] and entry != NOTHING and not is_mixed:
                cause, culprit = VOLUNTEERED, entry
        else:
            # Without a table, only what was said at the very turn of the fall can be blamed.
            for flags, blamed in ((evidence.by_system, VOLUNTEERED), (evidence.off_goal, MISHEARD)):
                entry = _latest(snapshots, at, flags, evidence.blocking)
                if entry != NOTHING and snapshots.set_at[entry] == row:
                    cause, culprit = blamed, entry
        causes.cause[finding], causes.culprit[finding] = cause, culprit


def find_causes(
    log: Counted, goals: GoalMentions, runs: ZeroRuns, snapshots: Snapshots, evidence: Evidence, buffers: Subsets
) -> Blame:
    causes = Blame(*np.zeros((2, len(runs.first)), np.int32))
    _explain(log, goals, runs, snapshots, evidence, buffers, causes)
    return causes
