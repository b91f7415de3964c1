"""The one index: which rows meet a set of constraints, and what each question would gain.

A *term* is one constraint, as the set of a column's codes that satisfy it. Its rows are slices of the column's
posting list. A term that many rows meet also gets a bitset, because intersecting those beats walking the rarest
list; there can be only 64 such terms in a column of single values, so they cost no more than the table does.

Bounds (`price < 120`) are the exception: a log can hold thousands that each meet many rows. These share a *ladder*,
whose rung k is the bitset of the column's first k steps of postings. Two rungs give a term's rows and a few more.

A term whose column has cells that can't be read gets a *twin*, which those rows meet as well. A zero stands only if
the twins find nothing either.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from auditor.core.kernels import Flags, Float64s, Int32s, Int64s, bit, bit_count, callee, inner, kernel, lowest_bit

EMPTY_CELL = -1
NO_COLUMN = -1
UNKNOWN = -1
"""The match count that can't be known."""

# Fields of Index.terms and Index.spans.
COLUMN, SIZE, FIRST_SPAN, END_SPAN, BITSET, OVERRIDES, UNCOUNTABLE, LADDER, TWIN = range(9)
FIRST_CODE, END_CODE, FIRST_POSTING, END_POSTING = range(4)

_BITSET_BUDGET_BYTES = 256 << 20
_BLOCK_WORDS = 256
_STEPS = 128


class Term(NamedTuple):
    column: int
    """Row of `Index.cells`, or NO_COLUMN."""
    spans: tuple[tuple[int, int], ...] = ()
    """Disjoint half-open ranges of codes."""
    overrides: bool = False
    uncountable: bool = False
    widest: tuple[tuple[int, int], ...] = ()
    """If some cells may or may not meet the term: `spans`, with their codes too."""


class Postings(NamedTuple):
    """The columns of all tables of a domain, each padded to the longest."""

    cells: Int32s
    """[column, row]: the cell's code, or EMPTY_CELL."""
    rows: Int32s
    """[column, position]: rows in order of their code."""
    code_starts: list[Int64s]
    """For each column, where each code's rows start in `rows`."""


class Index(NamedTuple):
    cells: Int32s
    postings: Int32s
    terms: Int32s
    spans: Int32s
    bitsets: Int64s


def build_postings(columns: Sequence[Int32s]) -> Postings:
    cells = np.full((len(columns), max(map(len, columns))), EMPTY_CELL, np.int32)
    for padded, codes in zip(cells, columns, strict=True):
        padded[: len(codes)] = codes
    # NumPy sorts 16-bit integers by radix, several times as fast.
    narrowed = (codes.astype(np.int16) if codes.max(initial=0) < 1 << 15 else codes for codes in cells)
    rows = np.stack([np.argsort(codes, kind="stable").astype(np.int32) for codes in narrowed])
    return Postings(cells, rows, [np.cumsum(np.bincount(codes + 1)) for codes in cells])


def build_index(
    postings: Postings | None, terms: Sequence[Term], *, with_twins: bool = False, with_bitsets: bool = True
) -> Index:
    """Without postings, an index that tells terms apart but holds no rows.

    Simulators go without twins: a row that only might match can't be offered. One search alone is done sooner
    than its bitsets are made.
    """
    postings = postings or build_postings([np.zeros(0, np.int32)])
    fields = []
    spans: list[tuple[int, int, int, int]] = []
    doubted = [number for number, term in enumerate(terms) if with_twins and term.widest]
    twins = {number: twin for twin, number in enumerate(doubted, len(terms))}
    twins |= {twin: number for number, twin in twins.items()}
    for number, term in enumerate([*terms, *(terms[own]._replace(spans=terms[own].widest) for own in doubted)]):
        starts = postings.code_starts[term.column]
        slices = [(first, end, int(starts[first]), int(starts[end])) for first, end in term.spans]
        size = sum(end - first for _, _, first, end in slices)
        end = len(spans) + len(slices)
        twin = twins.get(number, number)
        fields.append((term.column, size, len(spans), end, -1, term.overrides, term.uncountable, -1, twin))
        spans += slices
    table, span_table = np.array(fields, np.int32).reshape(-1, 9), np.array(spans, np.int32).reshape(-1, 4)
    bitsets = _give_bitsets(postings.rows, table, span_table) if with_bitsets else np.zeros((0, 1), np.int64)
    return Index(postings.cells, postings.rows, table, span_table, bitsets)


def _give_bitsets(postings: Int32s, terms: Int32s, spans: Int32s) -> Int64s:
    """Fill in BITSET or LADDER of the terms that many rows meet, and return the bitsets."""
    words = max(1, -(-postings.shape[1] // 64))
    room = _BITSET_BUDGET_BYTES // (8 * words)
    common = terms[:, SIZE] >= words
    bounds = common & (terms[:, END_SPAN] - terms[:, FIRST_SPAN] == 1)
    laddered = np.flatnonzero(np.bincount(terms[bounds, COLUMN]) > _STEPS)[: room // (2 * _STEPS)]
    rungs = len(laddered) * (_STEPS + 1)
    for number, column in enumerate(laddered):
        terms[bounds & (terms[:, COLUMN] == column), LADDER] = number * (_STEPS + 1)
    # Past the budget, the terms that went without would be walked: the shorter the better.
    commonest = np.argsort(-terms[:, SIZE], kind="stable")
    dense = commonest[(common & (terms[:, LADDER] < 0))[commonest]][: room - rungs]
    terms[dense, BITSET] = rungs + np.arange(len(dense))

    bitsets, step = np.zeros((rungs + len(dense), words), np.int64), -(-postings.shape[1] // _STEPS)
    for ladder, column in zip(bitsets[:rungs].reshape(-1, _STEPS + 1, words), laddered, strict=True):
        met = np.zeros(words * 64, np.bool_)
        for rung in range(_STEPS):
            met[postings[column, rung * step : (rung + 1) * step]] = True
            ladder[rung + 1] = _packed(met)
    _fill_bitsets(postings, terms, spans, bitsets)
    return bitsets


@kernel
def _fill_bitsets(postings: Int32s, terms: Int32s, spans: Int32s, bitsets: Int64s) -> None:
    for term in terms:
        for span in spans[term[FIRST_SPAN] : term[END_SPAN] if term[BITSET] >= 0 else 0]:
            for row in postings[term[COLUMN], span[FIRST_POSTING] : span[END_POSTING]]:
                bitsets[term[BITSET], row >> 6] |= bit(row & 63)


def _packed(flags: Flags) -> Int64s:
    return np.packbits(flags, bitorder="little").view(np.int64)


class Workspace(NamedTuple):
    """Buffers for one thread's searches."""

    rows: Int32s
    """Where `find_rows` leaves its result."""
    tally: Int32s
    """Zero between calls."""
    block: Int64s
    bounded: Int64s
    """The bitset of the rows that meet the terms on ladders."""


def workspace(index: Index) -> Workspace:
    rows = index.cells.shape[1]
    block, bounded = np.zeros(_BLOCK_WORDS, np.int64), np.zeros(index.bitsets.shape[1], np.int64)
    return Workspace(np.zeros(rows, np.int32), np.zeros(rows, np.int32), block, bounded)


@inner
def meets(index: Index, term: int, row: int) -> bool:
    low, high = index.terms[term, FIRST_SPAN], index.terms[term, END_SPAN]
    if low == high:
        return False
    code = index.cells[index.terms[term, COLUMN], row]
    while high - low > 1:
        middle = (low + high) // 2
        if index.spans[middle, FIRST_CODE] <= code:
            low = middle
        else:
            high = middle
    return bool(index.spans[low, FIRST_CODE] <= code < index.spans[low, END_CODE])


@inner
def _sift(index: Index, term: int, rows: Int64s) -> int:
    """Move the rows that meet `term` to the front, and return their number. No branch depends on the row."""
    kept, bitset = 0, index.terms[term, BITSET]
    for row in rows:
        rows[kept] = row
        kept += index.bitsets[bitset, row >> 6] >> (row & 63) & 1 if bitset >= 0 else meets(index, term, row)
    return kept


@inner
def _walk_postings(index: Index, terms: Int32s, rarest: int, work: Workspace, keep_rows: bool, enough: int) -> int:
    found = 0
    postings = index.postings[index.terms[rarest, COLUMN]]
    for span in range(index.terms[rarest, FIRST_SPAN], index.terms[rarest, END_SPAN]):
        end = index.spans[span, END_POSTING]
        for start in range(index.spans[span, FIRST_POSTING], end, _BLOCK_WORDS):
            left = min(_BLOCK_WORDS, end - start)
            for position in range(left):
                work.block[position] = postings[start + position]
            for term in terms:
                if left and term != rarest:
                    left = _sift(index, term, work.block[:left])
            for position in range(left if keep_rows else 0):
                work.rows[found + position] = work.block[position]
            found += left
            if found >= enough:
                return found
    return found


@inner
def _climb(index: Index, term: int, bounded: Int64s, fresh: bool) -> None:
    """Clear the bits of the rows that don't meet a term on a ladder; if `fresh`, set the others."""
    postings, span = index.postings[index.terms[term, COLUMN]], index.spans[index.terms[term, FIRST_SPAN]]
    step = -(-len(postings) // _STEPS)
    low, high = span[FIRST_POSTING] // step, -(-span[END_POSTING] // step)
    below, above = index.bitsets[index.terms[term, LADDER] + low], index.bitsets[index.terms[term, LADDER] + high]
    for word in range(len(bounded)):
        bounded[word] = (-1 if fresh else bounded[word]) & above[word] & ~below[word]
    for row in postings[low * step : span[FIRST_POSTING]]:
        bounded[row >> 6] &= ~bit(row & 63)
    for row in postings[span[END_POSTING] : high * step]:
        bounded[row >> 6] &= ~bit(row & 63)


@inner
def _intersect_bitsets(index: Index, terms: Int32s, work: Workspace, keep_rows: bool, enough: int) -> int:
    found, words, unbounded = 0, index.bitsets.shape[1], True
    for term in terms:
        if index.terms[term, LADDER] >= 0:
            _climb(index, term, work.bounded, unbounded)
            unbounded = False
    for start in range(0, words, _BLOCK_WORDS):
        block = work.block[: min(_BLOCK_WORDS, words - start)]
        for word in range(len(block)):
            block[word] = -1
        for term in terms:
            bitset = index.terms[term, BITSET]
            bits = index.bitsets[bitset, start:] if bitset >= 0 else work.bounded[start:]
            for word in range(len(block)):
                block[word] &= bits[word]
        if keep_rows:
            for word in range(len(block)):
                left = block[word]
                while left:
                    work.rows[found] = (start + word) * 64 + lowest_bit(left)
                    found += 1
                    left &= left - 1
        else:
            for word in range(len(block)):
                found += bit_count(block[word])
        if found >= enough:
            break
    return found


@inner
def search(index: Index, terms: Int32s, table_rows: int, work: Workspace, keep_rows: bool, enough: int) -> int:
    """How many rows meet all of `terms`, exactly up to `enough`. With `keep_rows`, they are left in `work.rows`."""
    # Numba would compile the search again for each constant and each width of integer that a caller passes.
    return _search(index, terms, np.int64(table_rows), work, np.bool_(keep_rows), np.int64(enough))


@callee
def _search(index: Index, terms: Int32s, table_rows: Any, work: Workspace, keep_rows: Any, enough: Any) -> int:
    if len(terms) == 0:
        for row in range(min(table_rows, enough) if keep_rows else 0):
            work.rows[row] = row
        return int(table_rows)
    rarest, all_dense = terms[0], True
    for term in terms:
        all_dense &= index.terms[term, BITSET] >= 0 or index.terms[term, LADDER] >= 0
        if index.terms[term, SIZE] < index.terms[rarest, SIZE]:
            rarest = term
    if index.terms[rarest, SIZE] == 0 or (len(terms) == 1 and not keep_rows):
        return int(index.terms[rarest, SIZE])
    if all_dense:
        return _intersect_bitsets(index, terms, work, keep_rows, enough)
    return _walk_postings(index, terms, rarest, work, keep_rows, enough)


@inner
def deciding_terms(index: Index, terms: Int32s) -> tuple[int, bool]:
    """Move the terms that decide the count to the front, in order; return their number, and whether others might.

    An overriding term sets the rest aside. An uncountable one could only remove rows, so a zero without it
    stands, unless it is itself a name that would have overridden.
    """
    overriding, uncountable = False, False
    for term in terms:
        overriding |= index.terms[term, OVERRIDES] != 0
    kept = 0
    for position in range(len(terms)):
        term = terms[position]
        if overriding and not index.terms[term, OVERRIDES]:
            continue
        if index.terms[term, UNCOUNTABLE]:
            uncountable = True
        else:
            terms[position], terms[kept] = terms[kept], term
            kept += 1
    return kept, uncountable


@inner
def _swap_twins(index: Index, terms: Int32s) -> bool:
    """Returns whether any term has a twin."""
    swapped = False
    for position in range(len(terms)):
        twin = index.terms[terms[position], TWIN]
        swapped |= twin != terms[position]
        terms[position] = twin
    return swapped


@inner
def find_matches(index: Index, terms: Int32s, table_rows: int, work: Workspace, keep_rows: bool) -> int:
    """The paper's n for a state's terms, or UNKNOWN. Reorders `terms`."""
    deciding, uncountable = deciding_terms(index, terms)
    found = search(index, terms[:deciding], table_rows, work, keep_rows, table_rows + 1)
    if found == 0 and _swap_twins(index, terms[:deciding]):
        uncountable, found = True, search(index, terms[:deciding], table_rows, work, False, 1)
        _swap_twins(index, terms[:deciding])
    return UNKNOWN if uncountable and found > 0 else found


@kernel
def list_matches(index: Index, terms: Int32s, table_rows: int, work: Workspace) -> int:
    """`find_matches` for Python, keeping the rows."""
    return find_matches(index, terms, table_rows, work, True)


@inner
def information_gain(index: Index, column: int, matches: int, work: Workspace) -> float:
    """Bits gained by learning `column` of the first `matches` of `work.rows` (DDR eq. 1-2, rows equally likely).

    An answer v leaves n_v rows, so H(N) - H(N|V) = sum over v of n_v/n * log2(n/n_v). Someone who wants a row whose
    cell is empty has no answer to give, so those rows add nothing.
    """
    codes, answers = index.cells[column], 0
    for row in work.rows[:matches]:
        if codes[row] != EMPTY_CELL:
            answers += work.tally[codes[row]] == 0
            work.tally[codes[row]] += 1
    gain, of_a_lone_row = 0.0, math.log2(max(matches, 1))
    for row in work.rows[:matches]:
        code = codes[row]
        if code != EMPTY_CELL and work.tally[code]:
            alike = work.tally[code]
            gain += of_a_lone_row if alike == 1 else alike * math.log2(matches / alike)
            work.tally[code] = 0
            answers -= 1
            if answers == 0:
                break
    return gain / max(matches, 1)


@kernel
def information_gains(index: Index, columns: Int32s, matches: int, work: Workspace, gains: Float64s) -> None:
    for position in range(len(columns)):
        gains[position] = information_gain(index, columns[position], matches, work)
