"""`blocking`: a smallest set of constraints that together match nothing; on a tie, the most recently said."""

from typing import NamedTuple

import numpy as np

from auditor.audit.encoding import NOTHING, SEARCH, Mentions, Rows
from auditor.audit.runs import EXHAUSTED, Runs
from auditor.audit.snapshots import Snapshots
from auditor.core.kernels import Flags, Int32s, inner, kernel
from auditor.domain.index import Index, Workspace, deciding_terms, search, workspace

MOST_SUBSETS = 4096
"""Finding a smallest set is NP-hard. This many searches settle any 12 constraints, or sets of 2 among 90."""
_NEARBY_ROWS = 500


class Subsets(NamedTuple):
    """Buffers as long as the longest snapshot."""

    terms: Int32s
    chosen: Int32s
    """Rising positions in `terms`."""
    trial: Int32s


def subsets(snapshots: Snapshots) -> Subsets:
    longest = int(np.diff(snapshots.starts).max(initial=0))
    return Subsets(*(np.zeros(longest, np.int32) for _ in Subsets._fields))


@inner
def first_subset(chosen: Int32s) -> None:
    for position in range(len(chosen)):
        chosen[position] = position


@inner
def next_subset(chosen: Int32s, among: int) -> bool:
    """Step to the next subset of this size in dictionary order; False after the last."""
    for position in range(len(chosen) - 1, -1, -1):
        if chosen[position] < among - len(chosen) + position:
            chosen[position] += 1
            for later in range(position + 1, len(chosen)):
                chosen[later] = chosen[later - 1] + 1
            return True
    return False


@inner
def deciding(index: Index, snapshots: Snapshots, snapshot: int, buffers: Subsets) -> int:
    """Put the terms that decide a snapshot's count in `buffers.terms`, the most recent first; return their number."""
    terms = snapshots.term[snapshots.starts[snapshot] : snapshots.starts[snapshot + 1]]
    for position in range(len(terms)):
        buffers.terms[position] = terms[position]
    return deciding_terms(index, buffers.terms[: len(terms)])[0]


@inner
def _smallest_conflict(index: Index, terms: Int32s, table_rows: int, work: Workspace, buffers: Subsets) -> int:
    """Move a smallest conflict to the front of `terms`, and return its size."""
    searches = 0
    for size in range(1, len(terms)):
        chosen, trial = buffers.chosen[:size], buffers.trial[:size]
        first_subset(chosen)
        while searches < MOST_SUBSETS:
            searches += 1
            for position in range(size):
                trial[position] = terms[chosen[position]]
            if search(index, trial, table_rows, work, False, 1) == 0:
                for position in range(size):
                    terms[position] = trial[position]
                return size
            if not next_subset(chosen, len(terms)):
                break
    # Past the limit, settle for a set that has no constraint to spare, dropping the oldest first.
    kept = len(terms)
    for position in range(len(terms) - 1 if searches >= MOST_SUBSETS else -1, -1, -1):
        terms[position], terms[kept - 1] = terms[kept - 1], terms[position]
        if search(index, terms[: kept - 1], table_rows, work, False, 1) == 0:
            kept -= 1
    return kept


@inner
def _was_said(rows: Rows, mentions: Mentions, row: int, term: int) -> bool:
    said = False
    for mention in rows.said[rows.starts[row] : rows.starts[row + 1]]:
        said |= mentions.term[mention] == term
    return said


@inner
def _nearest_working_call(rows: Rows, mentions: Mentions, matches: Int32s, empty: int, terms: Int32s) -> int:
    """The dialogue's call of the same tool that found rows and lacks the fewest of `terms`; NOTHING if none."""
    nearest, fewest = NOTHING, len(terms) + 1
    for distance in range(2, 2 * _NEARBY_ROWS):
        row = empty + (distance // 2 if distance % 2 else -(distance // 2))
        if row < 0 or row >= len(matches) or rows.dialogue[row] != rows.dialogue[empty]:
            continue
        if rows.effect[row] == SEARCH and rows.domain[row] == rows.domain[empty] and matches[row] > 0:
            lacking = 0
            for term in terms:
                lacking += not _was_said(rows, mentions, row, term)
            if 0 < lacking < fewest:
                nearest, fewest = row, lacking
    return nearest


@kernel
def _mark(
    rows: Rows,
    mentions: Mentions,
    index: Index,
    computed: Int32s,
    matches: Int32s,
    runs: Runs,
    snapshots: Snapshots,
    work: Workspace,
    buffers: Subsets,
    blocking: Flags,
) -> None:
    for finding in range(len(runs.first)):
        row, first, end = runs.explained[finding], snapshots.starts[finding], snapshots.starts[finding + 1]
        if runs.status[finding] == EXHAUSTED:
            continue
        if computed[row] == 0:
            terms = buffers.terms[: deciding(index, snapshots, finding, buffers)]
            size = _smallest_conflict(index, terms, mentions.table_rows[rows.domain[row]], work, buffers)
            for term in terms[:size]:
                for entry in range(first, end):
                    blocking[entry] |= snapshots.term[entry] == term
        elif rows.effect[row] == SEARCH:
            worked = _nearest_working_call(rows, mentions, matches, row, snapshots.term[first:end])
            for entry in range(first, end):
                blocking[entry] = worked == NOTHING or not _was_said(rows, mentions, worked, snapshots.term[entry])
        else:
            for entry in range(first, end):
                blocking[entry] = snapshots.set_at[entry] > runs.safe[finding]


def mark_blocking(
    rows: Rows, mentions: Mentions, index: Index, computed: Int32s, matches: Int32s, runs: Runs, snapshots: Snapshots
) -> Flags:
    """For each entry of the findings' snapshots, whether it blocks.

    Without a table, that is what sets the empty search apart from the closest one that worked.
    """
    blocking = np.zeros(len(snapshots.term), np.bool_)
    _mark(rows, mentions, index, computed, matches, runs, snapshots, workspace(index), subsets(snapshots), blocking)
    return blocking
