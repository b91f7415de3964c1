-- Each search and, in dialogues with an empty one, its links. Two searches are related if they share a link.
-- Only with calls. Reads batched, and constraints(row, slot, value, bound, name, is_wording), which leaves out paging,
-- sorting and blanks. `name` is the slot as it was written.
CREATE TEMP TABLE searches AS
WITH summed AS (
    SELECT row, count(*) AS size, bit_xor(hash(slot)) AS slots,
        array_to_string(list_sort(list(slot || '=' || value)), ' ') AS wishes
    FROM constraints GROUP BY row
)
SELECT batched.*, matches IS NOT DISTINCT FROM 0 AS is_empty, coalesce(size, 0) AS size, slots, wishes
FROM batched LEFT JOIN summed USING (row) WHERE is_search;

CREATE TEMP TABLE links AS
WITH linked AS (FROM searches WHERE dialogue IN (SELECT dialogue FROM searches WHERE is_empty))
-- The same tool, and a constraint kept.
SELECT row, hash(tool || ':' || slot || '=' || value) AS link FROM linked JOIN constraints USING (row)
UNION ALL
-- The same tool, where the empty search has just one constraint to change.
SELECT row, hash(tool) FROM linked WHERE is_hit OR size <= 1
UNION ALL
-- The same constraints, whatever the tool.
SELECT row, hash(wishes) FROM linked WHERE size > 0;
