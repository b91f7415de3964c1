"""Bounds and ranges as logs write them: <= 100, "under 500", "16 GB or more", "100-200"."""

import re
from collections.abc import Iterator

_LESS = "(?:less(?: expensive)?|fewer|lower|cheaper|earlier|smaller|lighter|shorter|thinner|narrower) than"
_MORE = "(?:more(?: expensive)?|greater|higher|pricier|later|larger|bigger|heavier|longer|taller|thicker|wider) than"
_BEFORE = {
    "<=": rf"<=|=<|≤|at most|up to|max(?:imum|imal|\.)?|(?:no|not) {_MORE}|not over|not exceeding|by|until|"
    "on or before|bis(?: zu)?|höchstens|spätestens",
    ">=": rf">=|=>|≥|at least|min(?:imum|\.)?|(?:no|not) {_LESS}|from|since|on or after|ab|mindestens|frühestens",
    "<": f"<|under|below|before|{_LESS}|unter|vor|weniger als",
    ">": f">|over|above|after|exceed(?:s|ing)?|{_MORE}|über|nach|mehr als",
}
_AFTER = {
    "<=": " (?:(?:or|and) (?:less|fewer|under|below|lower|earlier|before)|max(?:imum)?|at most|oder weniger)",
    ">=": r"\+| (?:(?:or|and) (?:more|over|above|higher|up|later|after)|minimum|at least|oder mehr)",
}
_PATTERNS = [
    *((operator, rf"(?:{words})(?:(?<=\W)|(?![^\W\d]))\s*(.+)") for operator, words in _BEFORE.items()),
    *((operator, rf"(.+?)(?:{words})") for operator, words in _AFTER.items()),
]
_BOUND = re.compile("|".join(pattern for _, pattern in _PATTERNS), re.IGNORECASE)
_SIGNED = re.compile(r"\s*([<>]=?)\s*(.+)")
_RANGE_START = re.compile(r"^(?:between|from|zwischen|von)\s+", re.IGNORECASE)
_RANGE_MARK = re.compile(r"[-\u2013\u2014]|\.\.| (?:to|until|bis) ", re.IGNORECASE)
_AND = re.compile(" (?:and|und) ", re.IGNORECASE)
_LONGEST = 80


def signed_bound(value: str) -> tuple[str, str] | None:
    """The operator and the rest, of a value that starts with <, <=, > or >=."""
    found = _SIGNED.fullmatch(value)
    return (found[1], found[2]) if found else None


def bound(value: str) -> tuple[str, str] | None:
    """As `signed_bound`, but also in words."""
    # "4+ stars" has its sign in the middle.
    found = len(value) <= _LONGEST and _BOUND.fullmatch(re.sub(r"(?<=\d)\+( ?[^\W\d]+)$", r"\1+", value.strip()))
    return (_PATTERNS[found.lastindex - 1][0], found[found.lastindex]) if found and found.lastindex else None


def is_bound(value: str) -> bool:
    """Surely a bound, even on a column that has no order. "After Eight" is a name."""
    stated = bound(value)
    return bool(stated and re.match(r"\D{0,4}\d", stated[1]) and not value.endswith("+"))


def range_ends(value: str) -> Iterator[tuple[str, str]]:
    """The ways in which a value could be a range. A date has hyphens of its own."""
    ends, opened = _RANGE_START.subn("", value.strip()[: _LONGEST + 1])
    for mark in (
        [*_RANGE_MARK.finditer(ends), *(_AND.finditer(ends) if opened else ())] if len(ends) <= _LONGEST else ()
    ):
        low, high = ends[: mark.start()].strip(), ends[mark.end() :].strip()
        # In "1-2 TB" and "5-7pm", what follows the second end is meant for both.
        shared = re.sub(r".*\d", "", high) if low[-1:].isdigit() else ""
        yield low + shared, high
