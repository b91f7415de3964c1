"""What each problem cost in each dialogue, as SQL views: findings, sweeps and failed calls.

`problem` is a hash, since grouping and joining by one is twice as fast as by a list. `turns` is the cost in steps: a
turn is one, and a call two. `tokens` and `cost` are null where the log lacks them.
"""

from auditor.core import sql

_FINDINGS = """
-- An empty search that was only part of a sweep counts as that.
CREATE VIEW ranked_findings AS
SELECT *, hash(cause, domain, blocking, slot, evidence) AS problem FROM findings
WHERE status = 'dead_end' OR (status = 'recovered' AND calls_wasted IS DISTINCT FROM 0);

-- A dialogue's dead-ends share all that it cost, unless it is known to have succeeded all the same.
CREATE VIEW finding_costs AS
WITH own AS (
    SELECT problem, number, count_if(status = 'dead_end') AS deaths,
        sum(turns_wasted) AS turns_wasted, sum(calls_wasted) AS calls_wasted,
        sum(greatest(turns_wasted + 1, 2 * calls_wasted)) AS turns,
        sum(greatest(tokens_wasted, call_tokens)) AS tokens, sum(greatest(cost_wasted, call_cost)) AS cost
    FROM ranked_findings GROUP BY ALL
)
SELECT problem, number, dialogue_id, deaths > 0 AS dies, least(turns_wasted, dialogues.turns) AS turns_wasted,
    calls_wasted, own.tokens AS own_tokens, own.cost AS own_cost,
    if(dies AND success IS NOT true, deaths / dead_ends, 0) AS share,
    greatest(own.turns, share * dialogues.turns) AS turns,
    greatest(own.tokens, share * dialogues.tokens) AS tokens,
    greatest(own.cost, share * dialogues.cost) AS cost
FROM own JOIN dialogues USING (number);
"""
_CALLS = """
-- One call of each sweep would still be needed.
CREATE VIEW sweep_costs AS
WITH own AS (
    SELECT domain, argument, number, dialogue_id, count(*) AS sweeps, max("values") AS most_values,
        sum(calls - 1) AS calls_wasted,
        sum(tokens * (calls - 1) / calls) AS tokens, sum(cost * (calls - 1) / calls) AS cost
    FROM (SELECT domain, number, dialogue_id, unnest(sweeps, recursive := true) FROM findings) GROUP BY ALL
)
SELECT *, hash(domain, argument) AS problem, false AS dies, 0 AS turns_wasted, 2 * calls_wasted AS turns FROM own;

CREATE VIEW error_costs AS
SELECT hash(tool, template) AS problem, tool, template, number, dialogue_id, false AS dies, 0 AS turns_wasted,
    count(*) AS calls_wasted, 2 * count(*) AS turns, sum(failed_calls.tokens) AS tokens, sum(failed_calls.cost) AS cost
FROM failed_calls JOIN dialogues USING (number) GROUP BY ALL;

CREATE VIEW wasted_calls AS
SELECT tokens, cost FROM error_costs UNION ALL SELECT tokens, cost FROM sweep_costs
UNION ALL SELECT call_tokens, call_cost FROM findings WHERE calls_wasted > 0;
"""


def add_costs(database: sql.Connection, has_calls: bool) -> str:
    """Returns the best unit that nine in ten dialogues have, and wasted calls too: some logs price one reply only."""
    database.execute(_FINDINGS + _CALLS * has_calls)

    def is_known(unit: str, view: str) -> bool:
        query = f"SELECT count(*) FILTER (WHERE {unit} > 0) >= 0.9 * count(*) FROM {view}"
        return bool(database.execute(query).fetchall()[0][0])

    views = ["dialogues", *["wasted_calls"] * has_calls]
    return next((unit for unit in ("cost", "tokens") if all(is_known(unit, view) for view in views)), "turns")
