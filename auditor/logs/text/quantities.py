"""Which column each number, time or date of a message is about."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from auditor.domain import text, units
from auditor.logs.text import english
from auditor.logs.text.lexicon import TableWords
from auditor.logs.text.numerals import CURRENCY_SIGNS, Figure, bounded, figure_at
from auditor.logs.text.phrases import Message

Asked = Callable[[], Sequence[str]]
"""Gives the slots that the user was just asked for. Most messages are clear without them."""
_DIRECTIONS = {"at_least": ">", "at_most": "<"}
_DIGITS = re.compile(r"\d[\d,]*(?:\.\d+)?")
_NEAR, _FAR_BEYOND, _SAMPLED = 4, 10, 200


class Quantity(NamedTuple):
    first: int
    end: int
    slot: str | None
    """None if no column is known to be meant."""
    value: str
    is_sure: bool


class QuantityReader:
    def __init__(self, lexicon: TableWords) -> None:
        self._lexicon = lexicon
        self._slots = {kind: lexicon.of_kind(kind) for kind in ("number", "time", "date")}
        self._prices = [name for name in self._slots["number"] if self._is_money(name)]
        self._ranges = {name: _range_of(lexicon.spellings(name)) for name in self._slots["number"]}

    def _is_money(self, slot: str) -> bool:
        column = self._lexicon.slots[slot].column
        has_currency = column is not None and any(units.currencies(word) for word in " ".join(column.details).split())
        return has_currency or self._lexicon.synonyms[slot] is english.PRICE

    def read(self, message: Message, taken: set[int], asked: Asked) -> list[Quantity]:
        """`taken` are the places of words that are part of a value."""
        found: list[Quantity] = []
        if english.NUMBERS.keys().isdisjoint(message.words) and not _DIGITS.search(message.text):
            return found
        for place in [at for at, word in enumerate(message.words) if word[0].isdigit() or word in english.NUMBERS]:
            done = found[-1].end if found else 0
            if place >= done and place not in taken and (quantity := self._quantity(message, place, done, asked)):
                found += [_between(found.pop(), quantity) if found and _are_ends(found[-1], quantity) else quantity]
        return found

    def _quantity(self, message: Message, place: int, done: int, asked: Asked) -> Quantity | None:
        """The words before `done` are another quantity's."""
        kind, first, end, value = figure_at(message, place)
        is_floor = message.at(end) == "+"
        end += is_floor
        unit, slots = message.at(end), self._slots[kind]
        named = [name for name in self._lexicon.columns.get(unit, ()) if name in slots]
        if message.words[place] == "one" and not named:
            return None
        if not slots:
            return Quantity(first, end, None, value, False)
        is_guess = False
        if kind == "number" and (unit in ("people", "person") or (unit.isalpha() and unit not in english.COMMON)):
            # A column of bare numbers would take any currency.
            slots = self._prices if units.currencies(unit) else slots
            measured = [name for name in slots if self._fits(name, f"{value} {message.words[end]}")]
            if measured or named:
                value += f" {message.words[end]}" * bool(measured and not named)
                end, named = end + 1, named or measured
            elif named := self._in_no_unit(value, message.words[end]):
                end, is_guess = end + 1, True
            elif unit not in self._lexicon.nouns and unit not in self._lexicon.values and unit not in english.ROLES:
                return Quantity(first, end + 1, None, value, False)
        figure = Figure(kind, first, end, value)
        operator, figure = (">=", figure) if is_floor else bounded(message, figure, self._lexicon.nouns)
        is_bound = operator != "" or " to " in value
        slot, is_sure = self._slot(message, figure, done, named, asked, is_bound)
        value = self._with_year(slot, value) if slot and kind == "date" else value
        if slot is None or not self._fits(slot, value):
            return Quantity(figure.first, figure.end, None, value, False)
        direction = _DIRECTIONS.get(self._lexicon.compares.get(slot, ""))
        if operator is None and not direction:
            return Quantity(figure.first, figure.end, None, value, False)
        # "At five" and "around 500" seldom mean exactly that.
        is_exact = is_bound or bool(direction) or (kind != "time" and slot not in self._prices)
        value = f"{operator} {value}" if operator and operator[0] != direction else value
        return Quantity(figure.first, figure.end, slot, value, is_sure and is_exact and not is_guess)

    def _slot(
        self, message: Message, figure: Figure, done: int, named: list[str], asked: Asked, is_bound: bool
    ) -> tuple[str | None, bool]:
        """By the first kind of evidence that leaves just one, and whether that kind is to be trusted.

        `named` are the slots that its unit suits.
        """
        (kind, first, end, value), lexicon = figure, self._lexicon
        is_money = not CURRENCY_SIGNS.isdisjoint(value)
        slots = named or (self._prices if is_money else self._slots[kind])
        if len(slots) < 2 and (named or is_money or not slots):
            return next(iter(slots), None), True
        if kind == "number" and not named:
            size = _size(value) * (1000 if value.endswith("k") else 1)
            slots = [name for name in slots if name in self._prices or size <= _FAR_BEYOND * self._ranges[name][1]]
        opening = max(message.clause(first).start, first - _NEAR, done)
        nearby = [end + (message.at(end) == "of")] * bool(named)
        nearby += [*(at for at in range(first, end) if message.at(at + 1) == "than"), *range(first, opening - 1, -1)]
        role = next(filter(None, map(english.ROLES.get, _verbs(message, first))), "start") if kind != "number" else None
        is_plain = kind == "date" or (kind == "time" and is_bound)
        evidence = (
            (next(filter(None, (lexicon.columns.get(message.at(place)) for place in nearby)), []), True),
            ([name for name in slots if role == "end" and lexicon.roles.get(name) == role], True),
            (asked() if len(slots) > 1 or not is_bound else [], True),
            ([name for name in slots if role and lexicon.roles.get(name) == role], is_plain),
            (slots if is_plain else [], True),
            (self._prices if is_bound else [], len(slots) == 1),
            (slots if is_bound else [], True),
            # "15-inch" is the size of the screen. People say so when they mean a width or a depth.
            ([name for name in named if lexicon.synonyms[name] not in english.EXTENTS], False),
        )
        for candidates, is_sure in evidence:
            if len(left := [name for name in candidates if name in slots]) == 1:
                return left[0], is_sure
        return None, False

    def _in_no_unit(self, value: str, unit: str) -> list[str]:
        """The columns of bare numbers that may be in `unit`, as `weight` may be in kg: the number is among theirs."""
        return [
            name
            for name, (least, most) in self._ranges.items()
            if (usual := english.MEASURES.get(self._lexicon.synonyms[name])) and least / 2 <= _size(value) <= 2 * most
            if not self._fits(name, f"1 {usual}") and units.factor(unit, usual)
        ]

    def _with_year(self, slot: str, value: str) -> str:
        """A day with no year is in the table's, if that has only one."""
        days = self._lexicon.spellings(slot)
        years = set(re.findall(r"\b\d{4}\b", " ".join(days[:1] + days[-1:])))
        return f"{value} {years.pop()}" if len(years) == 1 and value[-1].isalpha() else value

    def _fits(self, slot: str, value: str) -> bool:
        term = self._lexicon.slots[slot].read(value).term
        return term is not None and not term.uncountable


def _size(written: str) -> float:
    digits = _DIGITS.search(written)
    return (digits and text.number(digits[0])) or 0


def _range_of(spellings: list[str]) -> tuple[float, float]:
    """They are in order of size, but any that are no numbers come last."""
    return min(map(_size, spellings[:1]), default=0), max(map(_size, spellings[-_SAMPLED:]), default=0)


def _verbs(message: Message, place: int) -> Iterator[str]:
    """Backwards through the sentence. "From" and "to" belong to places."""
    for at in reversed(range(message.opening(place), place)):
        word = message.stems[at]
        if word in ("get", "be") and message.at(at + 1) in ("to", "there", "in"):
            yield "arrive"
        elif word not in ("to", "from", "into"):
            yield word


def _are_ends(one: Quantity, other: Quantity) -> bool:
    return one.slot is not None and one.slot == other.slot and {one.value[0], other.value[0]} == {"<", ">"}


def _between(one: Quantity, other: Quantity) -> Quantity:
    """A range holds its ends, so that of "over 100 and under 300" can only have too many rows."""
    high, low = (value.partition(" ")[2] for value in sorted([one.value, other.value]))
    return Quantity(one.first, other.end, one.slot, f"{low} to {high}", one.is_sure and other.is_sure)
