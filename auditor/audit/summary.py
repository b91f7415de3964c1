"""The figures of an audit, by SQL over its result tables."""

from dataclasses import dataclass

from auditor.core import sql

_MOST_SLOTS = 20

_DIALOGUES = """
SELECT
    count(*) AS dialogues,
    coalesce(sum(turns), 0)::BIGINT AS turns,
    count(*) FILTER (WHERE counted) AS counted_dialogues,
    count(*) FILTER (WHERE dead_end) AS dead_end_dialogues,
    count(*) FILTER (WHERE counted AND success IS NOT NULL) AS known_outcomes,
    count(*) FILTER (WHERE counted AND NOT success) AS failed_dialogues,
    count(*) FILTER (WHERE dead_end AND NOT success) AS failed_with_dead_end
FROM dialogues
"""
_FINDINGS = """
SELECT
    count(*) AS findings,
    count(*) FILTER (WHERE status = 'dead_end') AS dead_ends,
    count(*) FILTER (WHERE status = 'recovered') AS recovered,
    count(*) FILTER (WHERE status = 'exhausted') AS exhausted,
    coalesce(sum(turns_wasted) FILTER (WHERE status = 'dead_end'), 0)::BIGINT AS turns_wasted
FROM findings
"""
_TALLY = """
count(*) FILTER (WHERE status = 'dead_end') AS dead_ends, count(*) FILTER (WHERE status = 'recovered') AS recovered
"""
_BY_TURN = f"SELECT turn AS name, {_TALLY} FROM findings WHERE status != 'exhausted' GROUP BY turn ORDER BY turn"
_BY_DOMAIN = f"""
SELECT domain AS name, {_TALLY} FROM findings WHERE domain IS NOT NULL AND status != 'exhausted'
GROUP BY domain ORDER BY dead_ends DESC, recovered DESC, domain
"""
_BY_SLOT = f"""
WITH blockers AS (SELECT unnest(blocking) AS slot, status FROM findings)
SELECT slot AS name, {_TALLY} FROM blockers GROUP BY slot ORDER BY dead_ends DESC, recovered DESC, slot LIMIT $most
"""


@dataclass(frozen=True)
class Tally:
    name: str | int
    dead_ends: int
    recovered: int


@dataclass(frozen=True)
class Summary:
    dialogues: int
    turns: int
    findings: int
    dead_ends: int
    recovered: int
    exhausted: int
    counted_dialogues: int
    """Dialogues with any known match count. Rates and outcomes are among these."""
    dead_end_dialogues: int
    dead_end_rate: float
    known_outcomes: int
    failed_dialogues: int
    failed_with_dead_end: int
    dead_end_share_of_failures: float | None
    """The DDR paper's Table 4; None if no dialogue is known to have failed."""
    turns_wasted: int
    """Spent in a dead-end's domain after its first zero."""
    by_turn: list[Tally]
    by_domain: list[Tally]
    by_slot: list[Tally]
    """The slots most often among `blocking`."""


def summarise(database: sql.Connection) -> Summary:
    def tallies(query: str, **parameters: object) -> list[Tally]:
        return [Tally(*row) for row in database.execute(query, parameters).fetchall()]

    counts = sql.query(database, _DIALOGUES).row(0, named=True) | sql.query(database, _FINDINGS).row(0, named=True)
    failed = counts["failed_dialogues"]
    return Summary(
        **counts,
        dead_end_rate=counts["dead_end_dialogues"] / max(counts["counted_dialogues"], 1),
        dead_end_share_of_failures=counts["failed_with_dead_end"] / failed if failed else None,
        by_turn=tallies(_BY_TURN),
        by_domain=tallies(_BY_DOMAIN),
        by_slot=tallies(_BY_SLOT, most=_MOST_SLOTS),
    )
