-- Empty searches that were one try among several: since the user last spoke, rows were found with the same
-- arguments, some values kept and others changed, or by another tool with the very same values.
-- Tightening a bound is no such change, since it only narrows.
-- Only with calls. Reads searches, links and constraints.
CREATE TEMP TABLE sweeps AS
WITH mixed AS (
    FROM searches SEMI JOIN (
        SELECT dialogue, exchange FROM searches GROUP BY ALL HAVING bool_or(is_empty) AND bool_or(is_hit)
    ) USING (dialogue, exchange)
),
alike AS (
    FROM mixed QUALIFY count(*) OVER (PARTITION BY dialogue, exchange, slots) > 1
),
settings AS NOT MATERIALIZED (
    -- A looser bound is a larger number.
    SELECT * FROM alike JOIN links USING (row) JOIN constraints USING (row) WHERE size > 1
),
tried AS (
    SELECT dialogue, exchange, slots, link, slot,
        min(value) AS first_value, max(value) AS last_value, min(bound) AS tightest, max(turn) AS turn
    FROM settings WHERE is_hit GROUP BY ALL
),
swept AS (
    SELECT row, tried.turn FROM settings JOIN tried USING (dialogue, exchange, slots, link, slot)
    WHERE is_empty AND coalesce(bound > tightest, value != first_value OR value != last_value)
    UNION ALL
    SELECT row, found.turn
    FROM mixed JOIN (
        SELECT dialogue, exchange, wishes, tool AS other_tool, max(turn) AS turn FROM mixed WHERE is_hit GROUP BY ALL
    ) AS found USING (dialogue, exchange, wishes)
    WHERE is_empty AND tool != other_tool
)
SELECT row, max(turn) AS turn FROM swept GROUP BY row;
