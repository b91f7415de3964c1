-- A finding for the empty searches of one tool that end alike and have no message with rows between them.
-- Only with calls.
-- Reads statuses, searches, dialogues, and domains(domain, subject), where the subject is the table or the name.

-- A state's zero and the empty search for it are one finding, and the tool's is the fact.
DELETE FROM runs USING statuses, domains
WHERE statuses.dialogue = runs.dialogue AND row BETWEEN first_row AND coalesce(recovery_row, row)
    AND domains.domain = runs.domain AND domains.subject = statuses.subject;

INSERT INTO runs BY NAME
WITH hits AS (
    SELECT DISTINCT dialogue AS hit_dialogue, domain AS hit_domain, batch AS hit_batch, first_turn AS next_hit
    FROM searches SEMI JOIN statuses USING (dialogue, domain) WHERE is_hit
)
SELECT dialogue, domain, status, min(row) AS first_row,
    -- Among parallel calls, the plainest explains the finding.
    arg_min(row, (batch, size, wishes, arguments, row)) AS explained_row,
    max(recovery_turn) AS recovery_turn,
    min(last_turn) + 1 AS stuck_from,
    least(max(stuck_until), next_hit, turns) AS stuck_until
FROM statuses JOIN dialogues USING (dialogue)
ASOF LEFT JOIN hits ON hit_dialogue = dialogue AND hit_domain = domain AND hit_batch >= batch
GROUP BY dialogue, domain, status, hit_batch, next_hit, turns;
