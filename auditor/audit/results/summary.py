"""The figures of an audit, by SQL over its result tables."""

from dataclasses import dataclass
from typing import Any

from auditor.audit.results.association import excess_failure
from auditor.audit.results.base_rates import EVIDENCE, SignalRates, examples_of, flag_columns
from auditor.audit.results.ranking import ProblemGroup, rank
from auditor.audit.results.slices import Trend, trend
from auditor.audit.results.unmet import UnmetWish, unmet_wishes
from auditor.audit.shard import signal_names
from auditor.core import sql
from auditor.core.intervals import Rate, rate

_MOST_LISTED = 20

_TASK = "coalesce(attributes ->> '$.task_id', attributes ->> '$.task', attributes ->> '$.scenario_id')"
_REPEATS_TASKS = f"""
WITH tasks AS (SELECT {_TASK} AS task FROM (SELECT attributes FROM dialogues WHERE success IS NOT NULL LIMIT 20000)
    WHERE json_valid(attributes))
SELECT count(task) > 0.9 * count(*) AND count(task) >= 1.5 * count(DISTINCT task) FROM tasks
"""
_STRATA = {
    "task": f"CASE WHEN json_valid(attributes) THEN {_TASK} END",
    # Within a stratum, the longest dialogue is at most 1.4 times as long as the shortest.
    "length": "floor(2 * log2(turns + 1))",
}
_DIALOGUES = """
SELECT {stratum} AS stratum, known_counts > 0 AS counted, undecided, success, {flags},
    count(*) AS dialogues, sum(turns)::BIGINT AS turns,
    sum(known_counts)::BIGINT AS known_counts, sum(unknown_counts)::BIGINT AS unknown_counts
FROM dialogues GROUP BY ALL
"""
_STATUSES = "SELECT status, count(*), sum(turns_wasted)::BIGINT FROM findings GROUP BY ALL"
_SPENT = "SELECT sum(tokens)::BIGINT, sum(cost), sum(seconds) FROM dialogues"
_WASTED = """
SELECT coalesce(sum(tokens_wasted), 0)::BIGINT, coalesce(sum(cost_wasted), 0), coalesce(sum(seconds_wasted), 0)
FROM findings WHERE status = 'dead_end'
"""
_CALLS = "SELECT count(*), count(*) FILTER (WHERE error OR logged_matches = 0) FROM bare_calls"
_TALLY = (
    "count(*) FILTER (WHERE status = 'dead_end') AS dead, count(*) FILTER (WHERE status = 'recovered') AS recovered"
)
_BY_TURN = f"SELECT turn, {_TALLY} FROM findings WHERE status != 'exhausted' GROUP BY turn ORDER BY turn"
_BY_DOMAIN = f"""
SELECT domain, {_TALLY} FROM findings WHERE status != 'exhausted' GROUP BY domain ORDER BY count(*) DESC, domain
"""
_BY_SLOT = f"""
WITH blockers AS (SELECT unnest(blocking) AS slot, status FROM findings)
SELECT slot, {_TALLY} FROM blockers GROUP BY slot ORDER BY count(*) DESC, slot LIMIT {_MOST_LISTED}
"""
_BY_CAUSE = (
    "SELECT cause, count(DISTINCT number) AS dialogues FROM findings GROUP BY cause ORDER BY dialogues DESC, cause"
)
_COVERAGE = """
SELECT
    coalesce(list(DISTINCT slot ORDER BY slot) FILTER (WHERE treatment = 'left out'), []),
    count(*) FILTER (WHERE treatment NOT IN ('left out', 'unreadable')),
    count(*) FILTER (WHERE treatment = 'unreadable'),
    (SELECT count(*) FROM disagreements)
FROM coverage
"""


@dataclass(frozen=True)
class FindingCount:
    name: str | int
    dead_ends: int
    recovered: int


@dataclass(frozen=True)
class ToolError:
    tool: str
    template: str
    calls: int
    dialogues: int
    corrected: int
    unaided: int
    """Of those, the calls that were corrected before the user spoke again."""
    corrections: list[dict[str, Any]]
    """The `arguments` that were changed, and for how many `calls`; the commonest first."""


@dataclass(frozen=True)
class Spending:
    """Each is None where the logs don't give it."""

    tokens: int | None
    cost: float | None
    seconds: float | None


@dataclass(frozen=True)
class Coverage:
    known_counts: int
    unknown_counts: int
    """Turns with a state or a search, but no match count."""
    slots_left_out: list[str]
    values_rewritten: int
    values_unreadable: int
    disagreements: int
    """Turns whose logged count is not the table's."""


@dataclass(frozen=True)
class Summary:
    dialogues: int
    turns: int
    findings: int
    dead_ends: int
    recovered: int
    exhausted: int
    counted_dialogues: int
    """Dialogues with any known match count."""
    dead_end_dialogues: int
    dead_end_rate: float | None
    """None if no dialogue has a known count."""
    undecided_dialogues: int
    """Those that have no dead-end, but end on a count that could not be made."""
    highest_dead_end_rate: float | None
    """If all of those were dead-ends."""
    success: Rate
    """Among dialogues with a known outcome."""
    dead_end_share_of_failures: Rate
    """The DDR paper's Table 4, among failed dialogues with a known count."""
    dead_end_share_of_successes: Rate
    compared_by: str
    """What makes dialogues similar, for `SignalRates.like_for_like`: their task, or their length."""
    turns_wasted: int
    """Spent in a dead-end's domain after its first zero."""
    spent: Spending
    wasted: Spending
    """In those turns."""
    turns_recovering: int
    """Spent between a zero and its recovery."""
    calls: int
    calls_wasted: int
    """Calls that failed or came back empty."""
    trend: Trend | None
    ranked_by: str
    """cost or tokens, where the logs give enough of it; else turns, or in logs with calls, steps. A call is two."""
    ranking: list[ProblemGroup]
    unmet_wishes: list[UnmetWish]
    signals: list[SignalRates]
    failed_calls: int
    errors: list[ToolError]
    """The commonest."""
    coverage: Coverage
    by_cause: dict[str, int]
    """Dialogues with a finding of each cause."""
    by_turn: list[FindingCount]
    by_domain: list[FindingCount]
    by_slot: list[FindingCount]
    """The slots most often among `blocking`."""


def summarise(database: sql.Connection, checks: list[str], has_calls: bool) -> Summary:
    def rows(query: str) -> list[tuple[Any, ...]]:
        return database.execute(query).fetchall()

    compared_by = "task" if rows(_REPEATS_TASKS)[0][0] else "length"
    marks = ["dead_end", *signal_names(), *checks]
    kinds = sql.query(database, _DIALOGUES.format(stratum=_STRATA[compared_by], flags=flag_columns(marks, has_calls)))

    def total(column: str = "dialogues", /, **having: bool) -> int:
        return int((kinds.filter(**having) if having else kinds)[column].sum())

    def failure(**having: bool) -> Rate:
        return rate(total(success=False, **having), total(success=False, **having) + total(success=True, **having))

    def signal(mark: str) -> SignalRates:
        shown, absent = {f"has_{mark}": True}, {f"has_{mark}": False}
        count, among = total(**shown), total(**shown) + total(**absent)
        those = "" if among == total() else EVIDENCE[mark].among_those if mark in EVIDENCE else "that it judges"
        examples = examples_of(database, mark) if count and (mark in EVIDENCE or mark in checks) else []
        rates = failure(**shown), failure(**absent), excess_failure(kinds, f"has_{mark}")
        return SignalRates(mark, count, *rates, among, those, examples, mark in checks)

    dead, counted, undecided = total(has_dead_end=True), total(counted=True), total(undecided=True)
    statuses = {status: (findings, wasted) for status, findings, wasted in rows(_STATUSES)}
    dead_ends, wasted = statuses.get("dead_end", (0, 0))
    spent = rows(_SPENT)[0]
    lost = (None if whole is None else part for whole, part in zip(spent, rows(_WASTED)[0], strict=True))
    ranked_by, ranking = rank(database, _MOST_LISTED, has_calls)
    failed_calls = rows("SELECT count(*) FROM shard_errors")[0][0]
    calls, fruitless = rows(_CALLS)[0] if has_calls else (0, 0)
    return Summary(
        dialogues=total(),
        turns=total("turns"),
        findings=sum(findings for findings, _ in statuses.values()),
        dead_ends=dead_ends,
        recovered=statuses.get("recovered", (0, 0))[0],
        exhausted=statuses.get("exhausted", (0, 0))[0],
        counted_dialogues=counted,
        dead_end_dialogues=dead,
        dead_end_rate=rate(dead, counted).value,
        undecided_dialogues=undecided,
        highest_dead_end_rate=rate(dead + undecided, counted + total(undecided=True, counted=False)).value,
        success=rate(total(success=True), failure().among),
        dead_end_share_of_failures=rate(total(success=False, has_dead_end=True), total(success=False, counted=True)),
        dead_end_share_of_successes=rate(total(success=True, has_dead_end=True), total(success=True, counted=True)),
        compared_by=compared_by,
        turns_wasted=wasted,
        spent=Spending(*spent),
        wasted=Spending(*lost),
        turns_recovering=statuses.get("recovered", (0, 0))[1],
        calls=calls,
        calls_wasted=fruitless,
        trend=trend(database),
        ranked_by=ranked_by,
        ranking=list(ranking.values()),
        unmet_wishes=unmet_wishes(database, _MOST_LISTED),
        signals=list(map(signal, marks)),
        failed_calls=failed_calls,
        errors=[ToolError(*row) for row in rows(f"FROM errors LIMIT {_MOST_LISTED}")] if failed_calls else [],
        coverage=Coverage(total("known_counts"), total("unknown_counts"), *rows(_COVERAGE)[0]),
        by_cause=dict(rows(_BY_CAUSE)),
        by_turn=[FindingCount(*row) for row in rows(_BY_TURN)],
        by_domain=[FindingCount(*row) for row in rows(_BY_DOMAIN)],
        by_slot=[FindingCount(*row) for row in rows(_BY_SLOT)],
    )
