-- Sweeps that one call could replace: since the user last spoke, searches that differ in one argument alone tried three
-- or more of its values, and not all found rows. A bound or the wording of a query has no values to run through.
-- A search can be in several, as when each time of day is tried on each date.
-- Only with calls. Reads searches and constraints.
CREATE TEMP TABLE series AS
WITH busy AS (
    SELECT dialogue, exchange, tool FROM searches WHERE is_hit OR is_empty
    GROUP BY ALL HAVING count(*) >= 3 AND bool_or(is_empty)
),
settings AS (
    SELECT row, name, value, is_empty, bound, is_wording,
        xor(bit_xor(hash(slot, value)) OVER (PARTITION BY row), hash(slot, value)) AS other_constraints,
        hash(dialogue, exchange, tool, slot, other_constraints) AS sweep
    FROM searches SEMI JOIN busy USING (dialogue, exchange, tool) JOIN constraints USING (row) WHERE is_hit OR is_empty
),
long_enough AS (
    SELECT sweep, count(DISTINCT value) AS tried FROM settings WHERE bound IS NULL AND NOT is_wording
    GROUP BY sweep HAVING tried >= 3 AND bool_or(is_empty)
)
SELECT row, sweep, name AS argument, tried FROM settings JOIN long_enough USING (sweep);
