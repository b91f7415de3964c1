"""Counting the rows that meet each of many sets of wishes, with one index for them all."""

from collections.abc import Iterable, Mapping

import numpy as np

from auditor.core.frames import offsets
from auditor.core.kernels import Int32s, Int64s, kernel
from auditor.domain.index import Index, Term, Workspace, build_index, find_matches, workspace
from auditor.domain.matcher import Matcher, SearchTable


@kernel
def _count_each(index: Index, terms: Int32s, starts: Int64s, table_rows: int, work: Workspace, counts: Int64s) -> None:
    for number in range(len(counts)):
        counts[number] = find_matches(index, terms[starts[number] : starts[number + 1]], table_rows, work, False)


def rows_meeting(matcher: Matcher, table: SearchTable, sets: Iterable[Mapping[str, str]]) -> Int64s:
    """UNKNOWN where a wish can't be read. Slots that the table doesn't search are left out."""
    numbers: dict[Term, int] = {}
    terms, sizes = [], []
    for own in map(table.terms, sets):
        terms += [numbers.setdefault(term, len(numbers)) for term in own]
        sizes.append(len(own))
    index, counts = build_index(matcher.postings, list(numbers)), np.zeros(len(sizes), np.int64)
    starts = offsets(np.array(sizes, np.int64))
    _count_each(index, np.array(terms, np.int32), starts, table.rows, workspace(index), counts)
    return counts
