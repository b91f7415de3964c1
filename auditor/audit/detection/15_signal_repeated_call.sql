-- The tool was called with these arguments before.
-- Only with calls. Reads batched.
WITH repeated AS (
    SELECT dialogue, tool, arguments, min(row) AS first_row FROM batched GROUP BY ALL HAVING count(*) > 1
)
SELECT row FROM batched JOIN repeated USING (dialogue, tool, arguments) WHERE row > first_row;
