"""Goals for a table that comes with none."""

import numpy as np

from auditor.core.kernels import Int32s, Int64s, kernel
from auditor.domain.index import Workspace, search, workspace
from auditor.simulation.belief.layout import FIRST_VALUE, NOTHING, Task

_MOST_ROWS = 1024
_MOST_PATTERNS = 64
_FEWEST_GOALS = 10


def goals_from_table(task: Task, fewest: int, most: int) -> Int64s:
    """Each combination of values and don't-cares that `fewest` to `most` rows meet, once.

    Drawing from these equals drawing every constraint uniformly until the count fits, without the retries. A large
    table gives a fixed sample of them. If hardly any fit, users want all the constraints of some row.
    """
    random = np.random.default_rng(0)
    rows = np.sort(random.choice(task.table_rows, min(task.table_rows, _MOST_ROWS), replace=False))
    indifferent = task.slots[:-1, FIRST_VALUE]
    whole = task.cells[:-1, rows].T
    whole = np.where(whole == NOTHING, indifferent, whole)
    patterns = 1 + random.choice(2**task.constraints - 1, min(2**task.constraints - 1, _MOST_PATTERNS), replace=False)
    stated = patterns[:, None, None] >> np.arange(task.constraints) & 1
    candidates = np.unique(np.where(stated, whole, indifferent).reshape(-1, task.constraints), axis=0)
    counts = np.empty(len(candidates), np.int32)
    _count(task, candidates, most + 1, np.empty(task.constraints, np.int32), workspace(task.table), counts)
    goals = candidates[(counts >= fewest) & (counts <= most)]
    if len(goals) < _FEWEST_GOALS:
        goals = np.unique(np.concatenate([goals, whole]), axis=0)
    return np.column_stack([goals, np.full(len(goals), NOTHING)]).astype(np.int64)


@kernel
def _count(task: Task, candidates: Int32s, enough: int, terms: Int32s, work: Workspace, counts: Int32s) -> None:
    for position in range(len(candidates)):
        size = 0
        for value in candidates[position]:
            if task.meanings[value] != NOTHING:
                terms[size] = task.meanings[value]
                size += 1
        counts[position] = search(task.table, terms[:size], task.table_rows, work, False, enough)
