"""The constraints in force at chosen rows, with the row that set each."""

from typing import NamedTuple

import numpy as np

from auditor.audit.fold import Counted, Tracker, fold_row, tracker
from auditor.audit.vocabulary import NOTHING
from auditor.core.frames import offsets
from auditor.core.kernels import Int32s, Int64s, kernel


class Snapshots(NamedTuple):
    """Snapshot s holds the entries from `starts[s]` to `starts[s + 1]`, the most recently said first."""

    starts: Int64s
    mention: Int32s
    term: Int32s
    set_at: Int32s

    def owners(self) -> Int64s:
        """By entry, its snapshot."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


@kernel
def _take(log: Counted, state: Tracker, wanted: Int32s, order: Int64s, snapshots: Snapshots) -> None:
    rows, mentions, row = log.rows, log.mentions, 0
    for snapshot in order:
        first = wanted[snapshot]
        while first > row and rows.dialogue[first - 1] == rows.dialogue[first]:
            first -= 1
        row = max(row, first)
        while row <= wanted[snapshot]:
            fold_row(state, rows, mentions, row)
            row += 1
        entry = snapshots.starts[snapshot]
        for position in range(state.filled[-1] - 1, -1, -1):
            slot = state.filled[position]
            mention = state.mention[slot]
            if mentions.slot_domain[slot] == rows.domain[row - 1] and mentions.term[mention] != NOTHING:
                snapshots.mention[entry], snapshots.term[entry] = mention, mentions.term[mention]
                snapshots.set_at[entry] = state.set_at[slot]
                entry += 1


def take_snapshots(log: Counted, wanted: Int32s) -> Snapshots:
    starts = offsets(log.constraints[wanted])
    snapshots = Snapshots(starts, *(np.empty(starts[-1], np.int32) for _ in range(3)))
    _take(log, tracker(log.mentions), wanted, np.argsort(wanted, kind="stable"), snapshots)
    return snapshots
