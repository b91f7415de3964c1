"""What to fix first: groups of findings, sweeps and tool errors, by what they cost."""

from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from auditor.audit.explanation.advice import counted, phrases
from auditor.audit.explanation.causes import CAUSES
from auditor.audit.results import remedies
from auditor.audit.results.costs import add_costs
from auditor.audit.results.giving_up import Clash, Habit, learn_habits
from auditor.audit.results.remedies import Remedy
from auditor.core import sql
from auditor.logs.tools.arguments import is_constraint

_TOTALS = """
SELECT problem, problem AS key, {more} count(*) AS dialogues, count_if(dies)::BIGINT AS dead_end_dialogues,
    sum(turns_wasted)::BIGINT AS turns_wasted, coalesce(sum(calls_wasted), 0)::BIGINT AS calls_wasted,
    round(coalesce(sum({unit}), 0)::DOUBLE, 9) AS waste, round(sum({price})::DOUBLE, 9) AS price,
    sum(turns)::BIGINT AS all_turns, min(number) AS first_number,
    min_by(dialogue_id, (NOT dies)::BIGINT * (1::BIGINT << 60) + number, 3) AS examples
FROM {costs} GROUP BY ALL ORDER BY waste DESC, all_turns DESC, dialogues DESC, first_number, problem LIMIT $most
"""
_SWEEPS = "domain, argument AS slot, sum(sweeps)::BIGINT AS sweeps, max(most_values) AS most_values,"
_TYPICAL = """
WITH tallies AS (
    SELECT problem, slot, value, rescue_act, rescue_slot, count(*) AS findings,
        first(struct_pack(cause, responsible, domain, slots := blocking, nearest, evidence)) AS about
    FROM ranked_findings SEMI JOIN costliest USING (problem) GROUP BY ALL
),
typical AS (
    SELECT DISTINCT ON (problem) * EXCLUDE (findings), count(DISTINCT value) OVER (PARTITION BY problem) > 1 AS varies
    FROM tallies
    ORDER BY problem, sum(findings) OVER (PARTITION BY problem, rescue_act, rescue_slot) DESC,
        findings DESC, value, rescue_act, rescue_slot
)
SELECT * EXCLUDE (about), unnest(about) FROM costliest JOIN typical USING (problem)
"""
_RETRIES = """
SELECT problem, domain, tool, dropped, changed, count(*) AS tried,
    count_if(found)::BIGINT AS worked, sum(calls)::BIGINT AS calls
FROM (SELECT problem, domain, unnest(retries, recursive := true) FROM ranked_findings) GROUP BY ALL
"""
_SETTINGS = """
SELECT tool, argument, [said.value FOR said IN state IF said.slot = argument][1] AS value, count(*) AS searches,
    count(*) FILTER (WHERE logged_matches > 0 OR act = 'found') AS hits
FROM bare_calls JOIN (SELECT DISTINCT domain AS tool, argument FROM sweep_costs) USING (tool) GROUP BY ALL
"""


@dataclass(frozen=True)
class ProblemGroup:
    cause: str
    """That of its findings, or `sweep`, or `tool_error`."""
    responsible: str | None
    domain: str
    slots: list[str]
    slot: str | None
    """The one to blame, if there is one."""
    dialogues: int
    dead_end_dialogues: int
    turns_wasted: int
    calls_wasted: int
    """Its empty searches, its failed calls, or the calls that mending a sweep would save."""
    waste: float
    """What it is ranked by, in the unit `Summary.ranked_by`. A dead-end counts for its whole dialogue."""
    price: float | None
    """Of just the wasted turns and calls, where that unit is cost or tokens."""
    examples: list[str]
    """Dialogue ids, dead-ends first."""
    problem: str
    fix: str
    remedies: list[Remedy]


_Row = dict[str, Any]


def rank(database: sql.Connection, most: int, has_calls: bool) -> tuple[str, dict[int, ProblemGroup]]:
    """The unit of waste, and the costliest problems in order, by their `problem` in the views of `add_costs`.

    The words describe each one's commonest case.
    """
    unit = add_costs(database, has_calls)

    def costliest(costs: str, more: str = "", price: str = unit) -> pl.DataFrame:
        query = _TOTALS.format(costs=costs, unit=unit, more=more, price="NULL" if unit == "turns" else price)
        return sql.query(database, query, most=most)

    sql.register(database, "costliest", costliest("finding_costs", price=f"own_{unit}"))
    habits, retries = learn_habits(database), sql.query(database, _RETRIES) if has_calls else None
    rows = [_finding(row, retries, habits) for row in sql.query(database, _TYPICAL).iter_rows(named=True)]
    if has_calls:
        errors = costliest("error_costs", "tool, template,")
        errors = errors.join(sql.query(database, "SELECT * EXCLUDE (dialogues) FROM errors"), on=["tool", "template"])
        rows += map(_error, errors.iter_rows(named=True))
        if not (sweeps := costliest("sweep_costs", _SWEEPS)).is_empty():
            settings = sql.query(database, _SETTINGS)
            rows += (_sweep(row, settings) for row in sweeps.iter_rows(named=True))
    rows.sort(key=lambda row: (-row["waste"], -row["all_turns"], -row["dialogues"], row["first_number"], row["key"]))
    names = [field.name for field in fields(ProblemGroup)]
    groups = {row["key"]: ProblemGroup(**{name: row[name] for name in names}) for row in rows[:most]}
    # A call and its result are a step each, but need not be turns: many can be inside one message.
    return "steps" if has_calls and unit == "turns" else unit, groups


def _finding(row: _Row, retries: pl.DataFrame | None, habits: dict[Clash, Habit]) -> _Row:
    cause, words = CAUSES[row["cause"]], phrases(row | {"blocking": row["slots"]}, one_of_many=row["varies"])
    fix, found = cause.fix(words), list[Remedy]()
    habit = habits.get((row["domain"], tuple(row["slots"])))
    if words.is_search and retries is not None:
        of_the_tool = retries.filter(domain=row["domain"])
        own, others = map(remedies.search_remedies, (of_the_tool.filter(problem=row["problem"]), of_the_tool))
        fix, found = remedies.search_fix(fix, row["cause"] == "unknown", own, others)
    elif habit and habit.given_up and habit.recovered > 1 and row["slot"] is None:
        in_order = sorted(row["slots"], key=lambda slot: -habit.given_up[slot])
        fix, found = remedies.habit_fix(cause.fix(words._replace(either=" or ".join(in_order))), habit)
    return row | {"problem": cause.problem(words), "fix": fix, "remedies": found}


def _error(row: _Row) -> _Row:
    fix, found, slots = remedies.error_fix(row)
    about = {"cause": "tool_error", "responsible": None, "domain": row["tool"], "slots": slots, "slot": None}
    problem = f'{counted(row["calls"], "call")} failed with "{row["template"].removesuffix(".")}"'
    return row | about | {"problem": problem, "fix": fix, "remedies": found}


def _sweep(row: _Row, settings: pl.DataFrame) -> _Row:
    argument, own = row["slot"], settings.filter(tool=row["domain"], argument=row["slot"])
    hits_without = sum(hits for value, hits in own["value", "hits"].iter_rows() if not is_constraint(argument, value))
    sweeps = f"{counted(row['sweeps'], 'sweep')} of up to {row['most_values']:,} values"
    return row | {
        "cause": "sweep",
        "responsible": "system" if hits_without else "tool",
        "slots": [argument],
        "problem": f"The assistant tries one {argument} after another ({sweeps})",
        "fix": remedies.sweep_fix(argument, row["calls_wasted"], int(own["searches"].sum()), hits_without),
        "remedies": [],
    }
