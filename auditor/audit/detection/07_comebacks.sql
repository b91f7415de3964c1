-- For an empty search, the first message, from its own on, in which a related search finds rows,
-- or in which a successful write takes a row that a related search returned.
-- Only with calls. Reads searches, links, batched, and taken(search_row, write_row).
CREATE TEMP TABLE comebacks AS
WITH good_news AS (
    SELECT row AS search_row, dialogue, batch, turn, first_turn FROM searches WHERE is_hit
    UNION ALL
    SELECT search_row, dialogue, batch, turn, first_turn FROM taken JOIN batched ON row = write_row
    WHERE search_row < write_row
),
by_link AS (
    SELECT dialogue, link, batch, first_turn, min(turn) AS turn
    FROM good_news JOIN links ON row = search_row GROUP BY ALL
),
-- Two tools that both found nothing for the same constraints failed one wish, and what saves one saves the other.
unmet AS (
    SELECT DISTINCT dialogue, coalesce(wishes, tool) AS wish, link FROM searches JOIN links USING (row) WHERE is_empty
),
empty AS (
    SELECT row, searches.dialogue, link, batch
    FROM searches JOIN unmet ON unmet.dialogue = searches.dialogue AND wish = coalesce(wishes, tool) WHERE is_empty
)
SELECT row, min(turn) AS turn, min(first_turn) AS first_turn
FROM empty ASOF JOIN by_link ON by_link.dialogue = empty.dialogue AND by_link.link = empty.link
    AND by_link.batch >= empty.batch
GROUP BY row;
