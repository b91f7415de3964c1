-- A message with searches takes up their tools one after another, a tool that dies last, so no turn is wasted twice.
-- Only with calls. Reads searches, runs and statuses.
INSERT INTO focus BY NAME
WITH used AS (
    SELECT batch, dialogue, first_turn AS turn, domain, tool,
        bool_or(status IS NOT DISTINCT FROM 'dead_end') AS dies, bool_or(is_empty) AS is_empty
    FROM searches SEMI JOIN runs USING (dialogue) LEFT JOIN (SELECT row, status FROM statuses) USING (row) GROUP BY ALL
)
SELECT batch - 1 + row_number() OVER (PARTITION BY batch ORDER BY dies, is_empty, tool) AS row, dialogue, turn, domain
FROM used;
