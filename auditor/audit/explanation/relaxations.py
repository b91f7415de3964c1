"""Relaxations: the smallest sets of constraints whose removal brings rows back."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from auditor.audit.encoding import SEARCH
from auditor.audit.explanation.snapshots import Snapshots, take_snapshots
from auditor.audit.explanation.subsets import deciding, entry_of
from auditor.audit.fold import Counted
from auditor.audit.vocabulary import NOTHING
from auditor.core.frames import grouped
from auditor.core.kernels import Flags, Int32s, inner, kernel
from auditor.domain.index import Index
from auditor.domain.relaxing import MOST_RELAXATIONS, Subsets, smallest_relaxations, subsets

if TYPE_CHECKING:
    from auditor.audit.detection.steps import ZeroRuns


class Relaxations(NamedTuple):
    dropped: Flags
    """[snapshot entry, r]: whether the finding's relaxation r drops it."""
    rows: Int32s
    """[finding, r]: the rows that it restores; zero past the last relaxation."""


@inner
def relax_finding(
    index: Index, table_rows: int, snapshots: Snapshots, finding: int, buffers: Subsets, found: Relaxations
) -> None:
    count = deciding(index, snapshots, finding, buffers)
    for number in range(smallest_relaxations(index, table_rows, count, 0, buffers, found.rows[finding])):
        for position, term in enumerate(buffers.terms[:count]):
            found.dropped[entry_of(snapshots, finding, term), number] = buffers.dropped[position, number]


@kernel
def _relax_all(log: Counted, zeros: Int32s, snapshots: Snapshots, buffers: Subsets, found: Relaxations) -> None:
    for finding, row in enumerate(zeros):
        if log.computed[row] == 0:
            relax_finding(log.table, log.mentions.table_rows[log.rows.domain[row]], snapshots, finding, buffers, found)


def _relaxations_at(log: Counted, zeros: Int32s, snapshots: Snapshots, buffers: Subsets) -> Relaxations:
    dropped = np.zeros((len(snapshots.term), MOST_RELAXATIONS), np.bool_)
    found = Relaxations(dropped, np.zeros((len(zeros), MOST_RELAXATIONS), np.int32))
    _relax_all(log, zeros, snapshots, buffers, found)
    return found


def find_relaxations(log: Counted, runs: "ZeroRuns", snapshots: Snapshots, buffers: Subsets) -> Relaxations:
    """Those that drop the most recently said come first. There are none without a table."""
    return _relaxations_at(log, runs.explained, snapshots, buffers)


def searches_with_a_way_out(log: Counted) -> Int32s:
    """The empty searches for which the table has rows once a single one of several constraints is dropped."""
    is_explained = (log.rows.effect == SEARCH) & (log.matches == 0) & (log.computed == 0)
    zeros = np.flatnonzero(is_explained & (log.constraints > 1)).astype(np.int32)
    snapshots = take_snapshots(log, zeros)
    found = _relaxations_at(log, zeros, snapshots, subsets(log.table, int(log.constraints.max(initial=0))))
    dropped = np.bincount(snapshots.owners()[found.dropped[:, 0]], minlength=len(zeros))
    return np.asarray(zeros[dropped == 1])


def given_up(log: Counted, runs: "ZeroRuns", snapshots: Snapshots, names: pl.Series) -> pl.Series:
    """By finding, the slots that had lost their values by the time that a state had matches again."""
    recovered, owners = np.flatnonzero(runs.recovery != NOTHING), snapshots.owners()
    after, terms = take_snapshots(log, runs.recovery[recovered]), len(log.table.terms)
    entries = np.flatnonzero(runs.recovery[owners] != NOTHING)
    is_kept = np.isin(owners[entries] * terms + snapshots.term[entries], recovered[after.owners()] * terms + after.term)
    lost = entries[~is_kept]
    slots = names.gather(log.mentions.slot[snapshots.mention[lost]])
    return grouped(slots, np.bincount(owners[lost], minlength=len(runs.first)))
