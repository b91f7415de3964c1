-- A search with no count may hide a dead-end, unless its tool was counted from then on, or had rows for those wishes.
-- Only with calls. Reads searches and calls.

-- Where tools do the searching, states need no count of their own.
DELETE FROM doubts WHERE dialogue IN (SELECT dialogue FROM calls);

INSERT INTO doubts
WITH compared AS (
    SELECT *, max(batch) FILTER (WHERE is_hit OR is_empty) OVER (PARTITION BY dialogue, tool) AS last_counted,
        bool_or(is_hit) OVER (PARTITION BY dialogue, tool, wishes) AS had_rows
    FROM searches WHERE dialogue IN (SELECT dialogue FROM searches WHERE NOT (is_hit OR is_empty))
)
SELECT DISTINCT dialogue FROM compared WHERE NOT had_rows AND batch > coalesce(last_counted, -1);
