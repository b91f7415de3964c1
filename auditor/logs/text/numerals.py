"""Numbers, times and dates in a message, and the words that make them bounds."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from auditor.domain import bounds
from auditor.logs.text import english
from auditor.logs.text.phrases import Message

CURRENCY_SIGNS = frozenset("$£€¥₹")
_HEDGES = english.stemmed("of is about around approximately roughly a the be should")
_CEILINGS = english.stemmed("budget within")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{1,2}[./-]\d{1,2}[./-]\d{2,4}")
_FLIPPED = {"<": ">=", ">": "<=", "<=": ">", ">=": "<"}
_NEGATIONS_REACH = 5
_DENYING = english.stemmed("no nothing none without")
_BEFORE_A_BOUND = english.WITHIN_NEGATION | english.PRICE | english.ROLES.keys() | english.stemmed("go going is which")


class Figure(NamedTuple):
    kind: str
    """number, time or date."""
    first: int
    end: int
    value: str


def figure_at(message: Message, place: int) -> Figure:
    """The one whose digits or number word are at `place`. A range is one, written "5 to 7"."""
    low = _single(message, place)
    joint, last = message.at(low.end), low.end + 1 + (message.at(low.end + 1) in CURRENCY_SIGNS)
    is_range = joint == "to" or (joint == "and" and message.at(low.first - 1) == "between")
    if is_range and message.at(last)[:1].isdigit():
        high = _single(message, last)
        return Figure(high.kind, low.first, high.end, f"{low.value} to {high.value}")
    return low._replace(value=low.value.replace("-", " to ")) if low.kind == "number" else low


def _single(message: Message, place: int) -> Figure:
    word, before, after = message.words[place], message.at(place - 1), message.at(place + 1)
    word, end = english.NUMBERS.get(word, word), place + 1
    if after in ("am", "pm"):
        return Figure("time", place, end + 1, word + after)
    if after in ("a", "p") and message.at(place + 3) == "m":
        return Figure("time", place, end + 3, f"{word}{after}m")
    if ":" in word or _DATE.fullmatch(word):
        return Figure("time" if ":" in word else "date", place, end, word)
    end += after in ("st", "nd", "rd", "th")
    month = place - 1 if before in english.MONTHS else end + (message.at(end) == "of")
    if message.at(month) in english.MONTHS and len(word) <= 2:
        end = max(end, month + 1)
        year = end + (message.at(end) == ",")
        has_year = len(message.at(year)) == 4 and message.at(year).isdigit()
        value = f"{word} {message.words[month]}" + f" {message.at(year)}" * has_year
        return Figure("date", min(place, month), year + 1 if has_year else end, value)
    has_sign, has_ending = before in CURRENCY_SIGNS, after in CURRENCY_SIGNS or after in ("k", "%")
    return Figure("number", place - has_sign, end + has_ending, before * has_sign + word + after * has_ending)


@lru_cache(maxsize=1 << 12)
def _operator(words: str) -> str:
    """Of words that stand before or after a 1."""
    stated = bounds.bound(words)
    return stated[0] if stated and stated[1] == "1" else ""


def bounded(message: Message, figure: Figure, nouns: Collection[str]) -> tuple[str | None, Figure]:
    """Its operator, and the figure with the words that give it. `nouns` are what the rows are called.

    The operator is empty if there is none, and None for a comparison that could go either way, as "older than" can.
    """
    words, (_, first, end, value) = message.words, figure
    if " to " in value:
        return "", figure
    if message.at(end) in ("or", "and", "max", "minimum") and not message.at(end + 2).startswith(
        ("than", *"$0123456789")
    ):
        for length in (2, 1):
            is_next_ones = length == 1 and message.at(end + 1)[:1].isdigit()
            if not is_next_ones and (operator := _operator(" ".join(["1", *words[end : end + length]]))):
                return operator, figure._replace(end=end + length)
    last = first
    while message.at(last - 1) in _HEDGES:
        last -= 1
    for start in range(max(last - 3, 0), last):
        if operator := _operator(" ".join([*words[start:last], "1"])):
            return _FLIPPED[operator] if _is_negated(message, start, nouns) else operator, figure._replace(first=start)
    if message.at(last - 1) == "than" and (message.at(last - 2), "than") not in english.SET_ASIDE:
        return None, figure
    return ("<=", figure._replace(first=last - 1)) if message.at(last - 1) in _CEILINGS else ("", figure)


def _is_negated(message: Message, start: int, nouns: Collection[str]) -> bool:
    """Of the bound that begins there. "No flights after 5pm" turns it round, and "no wifi under 500" does not."""
    before = message.stems[max(start - _NEGATIONS_REACH, message.clause(start).start) : start]
    telling = [word for word in before if word not in _BEFORE_A_BOUND and word not in nouns]
    return "not" in before or not _DENYING.isdisjoint(telling[-1:])
