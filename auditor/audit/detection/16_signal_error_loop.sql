-- The tool fails for the third time running. Within a message, the failures count as coming first.
-- Only with calls. Reads batched.
WITH streaks AS (
    SELECT *, count_if(error IS NOT true) OVER (
        PARTITION BY dialogue, tool ORDER BY batch, error IS NOT true, row
    ) AS successes_so_far
    FROM batched WHERE dialogue IN (SELECT dialogue FROM batched WHERE error GROUP BY dialogue HAVING count(*) >= 3)
)
SELECT row FROM streaks WHERE error
QUALIFY row_number() OVER (PARTITION BY dialogue, tool, successes_so_far ORDER BY row) >= 3;
