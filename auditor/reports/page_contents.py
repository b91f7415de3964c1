"""What the page holds beyond the summary: longer lists, and the dialogues that there is room for."""

from collections import defaultdict
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from auditor.audit.results.finished import Audit
from auditor.audit.results.ranking import rank
from auditor.audit.results.transcripts import Transcript
from auditor.audit.results.unmet import unmet_wishes
from auditor.core import sql

MOST_LISTED, MOST_TURNS = 300, 400
_MOST_DIALOGUES, _MOST_TURNS_READ = 3000, 60_000

_MEMBERS = "SELECT number, problem FROM {}_costs"
# The examples come first; then dialogues with a problem and without, three to one and in a fixed random order.
_SAMPLE = """
WITH troubled AS (SELECT number FROM findings UNION ALL SELECT number FROM failed_calls),
drawn AS (
    SELECT unnest(min_by(number, hash(number), $most)) AS number, is_troubled
    FROM (SELECT number, number IN (FROM troubled) AS is_troubled FROM dialogues) GROUP BY is_troubled
),
places AS (
    SELECT number, row_number() OVER (PARTITION BY is_troubled ORDER BY hash(number)) / if(is_troubled, 3, 1) AS place
    FROM drawn
)
SELECT number, dialogue_id, turns, [{flags}] AS flags
FROM dialogues LEFT JOIN examples USING (dialogue_id) LEFT JOIN places USING (number)
WHERE coalesce(precedence, place) IS NOT NULL ORDER BY precedence, place, number LIMIT $most
"""
_OF_FINDINGS = "SELECT number, turn, domain, status, problem FROM ranked_findings SEMI JOIN chosen USING (number)"
_ERRORS = "SELECT tool, template, calls, corrected, dialogues, hash(tool, template) AS problem FROM errors LIMIT $most"
_MEANS = """
SELECT dead_ends > 0 AS dies, turn, avg(matches) AS mean
FROM numbered_turns JOIN dialogues USING (number)
WHERE turn <= (SELECT quantile_disc(turns, 0.95) FROM dialogues) AND turn < 200 AND matches IS NOT NULL
GROUP BY ALL ORDER BY ALL
"""
# The values that the ranking quotes, whole and with their slots. Their dialogues need not be in the sample.
_QUOTED = """
WITH said AS (SELECT DISTINCT slot, unnest(list_append(nearest, value)) AS value FROM findings)
FROM said WHERE contains($problems, '"' || left(value, 30)) ORDER BY ALL
"""


class Sampled(NamedTuple):
    transcript: Transcript
    number: int
    signals: list[str]
    problems: list[int]
    """Their places in the ranking, from 1."""
    problem_of: dict[tuple[int, str, str], int]
    """By a finding's turn, domain and status."""


class Contents(NamedTuple):
    lists: dict[str, list[Any]]
    """One that is longer than MOST_LISTED goes on."""
    quoted: list[dict[str, str]]
    means: pl.DataFrame
    sample: list[Sampled]
    """The most wanted first."""


def page_contents(audit: Audit) -> Contents:
    most = MOST_LISTED + 1
    with audit.connected() as database:
        ranking = rank(database, most, audit.has_calls)[1]
        groups = list(ranking.values())
        places = {problem: place for place, problem in enumerate(list(ranking)[:MOST_LISTED], 1)}
        errors = sql.query(database, _ERRORS, most=most).to_dicts() if audit.has_calls else []
        lists: dict[str, list[Any]] = {
            "ranking": groups,
            "wishes": unmet_wishes(database, most),
            "errors": [error | {"problem": places.get(error["problem"])} for error in errors],
            "rewritten": sql.query(database, f"FROM coverage LIMIT {most}").to_dicts(),
        }
        quoted = sql.query(database, _QUOTED, problems=" ".join(group.problem for group in groups)).to_dicts()
        examples = [name for own in audit.summary.signals for name in own.examples]
        examples += [name for own in groups for name in own.examples]
        return Contents(lists, quoted, sql.query(database, _MEANS), _sample(audit, database, examples, places))


def _sample(audit: Audit, database: sql.Connection, examples: list[str], places: dict[int, int]) -> list[Sampled]:
    signals = [signal.name for signal in audit.summary.signals if signal.name != "dead_end"]
    names = pl.Series("dialogue_id", examples, pl.String).unique(maintain_order=True)
    sql.register(database, "examples", names.to_frame().with_row_index("precedence"))
    flags = ", ".join(f'"{signal}s" > 0' for signal in signals)
    chosen = sql.query(database, _SAMPLE.format(flags=flags), most=_MOST_DIALOGUES)
    chosen = chosen.filter(pl.col("turns").clip(upper_bound=MOST_TURNS).cum_sum() <= _MOST_TURNS_READ)
    sql.register(database, "chosen", chosen.select("number"))
    members = " UNION ".join(map(_MEMBERS.format, ["finding", "sweep", "error"] if audit.has_calls else ["finding"]))
    problems: dict[int, list[int]] = defaultdict(list)
    for number, problem in sql.query(database, f"FROM ({members}) SEMI JOIN chosen USING (number)").iter_rows():
        problems[number] += [places[problem]] if problem in places else []
    problem_of: dict[int, dict[tuple[int, str, str], int]] = defaultdict(dict)
    for number, turn, domain, status, problem in sql.query(database, _OF_FINDINGS).iter_rows():
        problem_of[number] |= {(turn, domain, status): places[problem]} if problem in places else {}
    by_id = {own.dialogue_id: own for own in audit.transcripts(chosen["dialogue_id"], MOST_TURNS)}
    return [
        Sampled(by_id[name], number, list(compress(signals, flags)), sorted(problems[number]), problem_of[number])
        for number, name, _, flags in chosen.iter_rows()
    ]
