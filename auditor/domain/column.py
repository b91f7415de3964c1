"""One column as integer codes, and the ways in which a value can find codes in it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from auditor.domain import text
from auditor.domain.config import Matching
from auditor.domain.index import EMPTY_CELL

_LETTERS_PER_TYPO = 5
_IDENTIFYING_SHARE = 0.8
_FEW_VALUES, _MOST_COMPARED = 6, 1000
_Group = tuple[str, str, int]
_Scale = Callable[[str], float | None]
_SCALES: dict[_Scale, _Scale] = {
    text.clock_minutes: partial(text.clock_minutes, surely_a_time=True),
    text.date_seconds: text.date_seconds,
    text.number: text.number,
}
"""How to read a column's cells, and then how to read a bound on them."""


def spelling_key(matching: Matching) -> Callable[[str], str]:
    return str.lower if matching.exact else text.key


def split_alternatives(value: str, matching: Matching) -> list[str]:
    if matching.exact or not any(mark in value for mark in matching.alternatives):
        return [value]
    return [part for part in re.split(f"[{re.escape(matching.alternatives)}]", value) if part.strip()] or [value]


class Spellings:
    """Finds the one known spelling within a few edits of a misspelt one."""

    def __init__(self, known: Iterable[str]) -> None:
        # Another first letter (Gambia, Zambia) or digit (08835, 08836) is another value, not a slip.
        self._candidates: dict[_Group, list[str]] = defaultdict(list)
        for spelling in known:
            self._candidates[spelling[:1], text.digits(spelling), len(spelling)].append(spelling)
        self._sorted: dict[_Group, tuple[list[str], list[str]]] = {}

    def correct(self, spelling: str, typos: int) -> str | None:
        digits = text.digits(spelling)
        edits = min(typos, (len(spelling) - len(digits)) // _LETTERS_PER_TYPO)
        lengths = range(len(spelling) - edits, len(spelling) + edits + 1)
        groups = [(spelling[:1], digits, length) for length in lengths]
        candidates = [known for group in groups for known in self._worth_comparing(group, spelling, edits)]
        best = process.extract(spelling, candidates, scorer=OSA.distance, score_cutoff=edits, limit=2)
        return best[0][0] if len(best) == 1 or (best and best[0][1] < best[1][1]) else None

    def _worth_comparing(self, group: _Group, spelling: str, edits: int) -> Iterable[str]:
        known = self._candidates.get(group, [])
        if edits > 1 or len(known) <= _MOST_COMPARED:
            return known
        if group not in self._sorted:
            self._sorted[group] = sorted(known), sorted(own[::-1] for own in known)
        # One edit touches two neighbouring letters at most, so it spares what is before the middle one, or after it.
        (forwards, backwards), middle = self._sorted[group], len(spelling) // 2
        same_end = (own[::-1] for own in _starting_with(backwards, spelling[:middle:-1]))
        return {*_starting_with(forwards, spelling[:middle]), *same_end}


def _starting_with(ordered: list[str], start: str) -> list[str]:
    return ordered[bisect_left(ordered, start) : bisect_right(ordered, start, key=lambda own: own[: len(start)])]


class Column:
    """Spellings with one key share a code. In a column of magnitudes, codes rise with them, so a bound is a range."""

    def __init__(self, cells: pl.Series, matching: Matching) -> None:
        self.name = cells.name
        self._matching = matching
        key_of = spelling_key(matching)
        empty = {key_of(cell) for cell in matching.empty_cells}
        distinct: list[str] = cells.drop_nulls().unique(maintain_order=True).to_list()
        keys = [key_of(cell) for cell in distinct]
        spelling_of = {key: cell for key, cell in zip(keys[::-1], distinct[::-1], strict=True) if key not in empty}

        sample = list(spelling_of.values())[:200]
        scale = next(
            (s for s in _SCALES if 2 * sum(s(cell) is not None for cell in sample) >= max(len(sample), 1)), None
        )
        sizes = {key: size for key, cell in spelling_of.items() if scale and (size := scale(cell)) is not None}
        ordered = sorted(sizes, key=sizes.__getitem__) + [key for key in spelling_of if key not in sizes]
        self._read_bound = _SCALES[scale] if scale else None
        self.holds_times = scale is text.clock_minutes
        self._magnitudes = sorted(sizes.values())
        self._code_of = {key: code for code, key in enumerate(ordered)}
        self.values = [spelling_of[key] for key in ordered]
        """The table's first spelling of each code."""
        codes = [self._code_of.get(key, EMPTY_CELL) for key in keys]
        self.codes = np.full(len(cells), EMPTY_CELL, np.int32)
        if distinct:
            self.codes[:] = cells.replace_strict(distinct, codes, default=EMPTY_CELL, return_dtype=pl.Int32).to_numpy()

    @property
    def names_rows(self) -> bool:
        """Nearly every row has its own value, as with names and phone numbers."""
        return len(self.values) > max(2, _IDENTIFYING_SHARE * int(np.count_nonzero(self.codes != EMPTY_CELL)))

    def equal_to(self, value: str) -> list[int]:
        """The code of `value`, and of cells that list it among several."""
        key = spelling_key(self._matching)(value)
        return ([self._code_of[key]] if key in self._code_of else []) + self._listed_in.get(key, [])

    def magnitude(self, value: str) -> float | None:
        return self._read_bound(value) if self._read_bound else None

    def bounded_by(self, operator: str, bound: float) -> range:
        """The codes whose magnitude is `operator` (<, <=, =, >= or >) `bound`."""
        below, up_to = bisect_left(self._magnitudes, bound), bisect_right(self._magnitudes, bound)
        first = {">": up_to, ">=": below, "=": below}.get(operator, 0)
        return range(first, {"<": below, "<=": up_to, "=": up_to}.get(operator, len(self._magnitudes)))

    def near_miss(self, value: str, typos: int) -> list[int]:
        corrected = self._key_spellings.correct(text.key(value), typos)
        if corrected is None:
            return []
        # A word too short to hold a slip is a label: terminal A is not terminal B.
        said, known = text.words(value), text.words(self.values[self._code_of[corrected]])
        pairs = zip(said, known, strict=True) if len(said) == len(known) else ()
        relabelled = any(ours != theirs and max(len(ours), len(theirs)) < _LETTERS_PER_TYPO for ours, theirs in pairs)
        return [] if relabelled and typos < 2 else [self._code_of[corrected]]

    def partly_named(self, value: str, typos: int) -> list[int]:
        """Names that hold all of the value's words or, failing that, the longest name that the value holds."""
        said = text.words(value)
        corrected = [self._word_spellings.correct(word, typos) or word for word in said]
        codes, *others = sorted((self._codes_by_word.get(word, []) for word in corrected), key=len) or [[]]
        for holders in others:
            codes = [code for code in codes if bisect_left(holders, code) < bisect_right(holders, code)]
        if codes:
            return codes
        phrases = (
            "".join(said[first:end])
            for first in range(len(said))
            for end in range(first + 1, min(first + 12, len(said)) + 1)
        )
        longest = max((phrase for phrase in phrases if phrase in self._code_of), key=len, default=None)
        return [] if longest is None else [self._code_of[longest]]

    def nearest(self, value: str) -> list[str]:
        """The table's values that look most like `value` or, if none does and they are few, all of them."""
        candidates = self.values
        if len(candidates) > _MOST_COMPARED:
            place = bisect_left(self._sorted_keys, text.key(value))
            codes = {self._code_of[key] for key in self._sorted_keys[max(place - 50, 0) : place + 50]}
            sharing = (self._codes_by_word.get(word, []) for word in text.words(value))
            codes = codes.union(*(holders for holders in sharing if len(holders) <= 100))
            candidates = [self.values[code] for code in sorted(codes)]
        found = process.extract(value, candidates, scorer=fuzz.WRatio, processor=str.lower, score_cutoff=72, limit=3)
        return [spelling for spelling, _, _ in found] or (self.values if len(self.values) <= _FEW_VALUES else [])

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(self._code_of)

    @cached_property
    def _listed_in(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, cell in enumerate(self.values):
            if "|" in cell and not self._matching.exact:
                for key in {text.key(part) for part in cell.split("|")}:
                    codes[key].append(code)
        return codes

    @cached_property
    def _key_spellings(self) -> Spellings:
        return Spellings(self._code_of)

    @cached_property
    def _codes_by_word(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, cell in enumerate(self.values):
            for word in dict.fromkeys(text.words(cell)):
                codes[word].append(code)
        return codes

    @cached_property
    def _word_spellings(self) -> Spellings:
        return Spellings(self._codes_by_word)
