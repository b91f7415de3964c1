"""Who put each constraint of a finding there, and whether the user meant it."""

import numpy as np
import polars as pl

from auditor.audit.detection.steps import Detected
from auditor.audit.encoding import REPLACE, SEARCH, SYSTEM, UPDATE, USER, GoalMentions
from auditor.audit.explanation.blocking import Blocking
from auditor.audit.explanation.causes import Evidence, mark_off_goal
from auditor.audit.explanation.inventions import invented_entries
from auditor.audit.explanation.snapshots import Snapshots
from auditor.audit.fold import Counted
from auditor.audit.vocabulary import Vocabulary
from auditor.core.kernels import Flags
from auditor.domain import text


def gather_evidence(
    log: Counted,
    turns: pl.DataFrame,
    vocabulary: Vocabulary,
    goals: GoalMentions,
    detected: Detected,
    snapshots: Snapshots,
    blocking: Blocking,
) -> Evidence:
    runs, by_system = detected.runs, _set_by_system(log, turns, vocabulary, snapshots)
    owners = snapshots.owners()
    row = runs.explained[owners]
    # Without a table, only what blocks can be to blame.
    matters = (log.computed[row] == 0) | (blocking.is_contrasted[owners] & blocking.blocks)
    judged = matters & (log.rows.effect[row] == SEARCH)
    by_system[invented_entries(log, turns, vocabulary, detected, snapshots, judged)] = True
    off_goal = np.zeros_like(by_system)
    mark_off_goal(log, goals, runs, snapshots, off_goal)
    off_goal &= ~by_system
    if turns["text"].null_count() < turns.height:
        _clear_if_spoken(off_goal, log, turns["text"], vocabulary, snapshots)
    return Evidence(blocking.is_contrasted, blocking.blocks, by_system, off_goal)


def _set_by_system(log: Counted, turns: pl.DataFrame, vocabulary: Vocabulary, snapshots: Snapshots) -> Flags:
    """Some logs give the state only on the system's turns. A change there is the user's, unless the system says it."""
    rows, row = log.rows, snapshots.set_at
    before = np.maximum(row - 1, 0)
    user_was_tracked = (rows.speaker[before] == USER) & (rows.dialogue[before] == rows.dialogue[row])
    user_was_tracked &= (rows.effect[before] == REPLACE) | (rows.starts[row] > rows.starts[before])
    on_system_turn = rows.speaker[row] == SYSTEM
    by_system: Flags = on_system_turn & (
        (rows.effect[row] == UPDATE) | ((rows.effect[row] == REPLACE) & user_was_tracked)
    )
    doubtful = np.flatnonzero(on_system_turn & ~by_system & (rows.effect[row] == REPLACE))
    for entry, informs in zip(doubtful, turns["inform"].gather(row[doubtful]).to_list(), strict=True):
        slot = vocabulary.slots[log.mentions.slot[snapshots.mention[entry]]]
        by_system[entry] = any(text.key(inform["slot"] or "") == text.key(slot.name) for inform in informs or ())
    return by_system


def _clear_if_spoken(
    off_goal: Flags, log: Counted, texts: pl.Series, vocabulary: Vocabulary, snapshots: Snapshots
) -> None:
    """People stray from their goals. A value that is in their own last words was not misheard."""
    entries = np.flatnonzero(off_goal)
    rows, row = log.rows, snapshots.set_at[entries]
    has_words = (rows.speaker == USER) & texts.is_not_null().to_numpy()
    spoken_at = np.maximum.accumulate(np.where(has_words, np.arange(len(texts)), 0))[row]
    words = pl.lit(texts.gather(spoken_at)).str.to_lowercase()
    values = pl.lit(vocabulary.values().gather(snapshots.mention[entries])).str.to_lowercase()
    is_in_words = pl.select(words.str.contains(values, literal=True).fill_null(False)).to_series()
    are_their_own = has_words[spoken_at] & (rows.dialogue[spoken_at] == rows.dialogue[row])
    off_goal[entries[is_in_words.to_numpy() & are_their_own]] = False
