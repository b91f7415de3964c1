-- Calls that were made in one message are a batch, named by its first row. Their order means nothing.
-- Only with calls.
-- Reads calls(row, dialogue, turn, asked_at, exchange, domain, subject, tool, arguments, is_search, is_write, matches,
-- is_hit, error, message), in order, where `asked_at` is the turn that made the call.
CREATE TEMP TABLE batched AS
WITH numbered AS (
    SELECT *, row - row_number() OVER () AS other_rows_before FROM calls
),
batches AS (
    SELECT dialogue, other_rows_before, min(row) AS batch, min(turn) AS first_turn, max(turn) AS last_turn
    FROM numbered GROUP BY ALL
)
SELECT * EXCLUDE (other_rows_before) FROM numbered JOIN batches USING (dialogue, other_rows_before);

-- What each call cost. A later step fills it in, if the log says.
CREATE TEMP TABLE prices (row INTEGER, tokens DOUBLE, cost DOUBLE);
