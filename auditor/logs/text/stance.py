"""What the words around a value do to it: want it, refuse it, waive it, or only ask about it."""

from enum import Enum, auto

from auditor.logs.text import english
from auditor.logs.text.phrases import Message

_REACH = 6
_OPENERS = english.stemmed("and also so ok okay great thanks oh well but yes no ,")
_ANY = english.stemmed("any anything either")
_SHRUGGING = _ANY | english.UNCONCERN | english.WHATEVER
_BINDING = ("can", "must", "should")
_CORRECTIONS = english.stemmed("no not actually sorry instead rather mean wait about then")


class Stance(Enum):
    WANTS = auto()
    REFUSES = auto()
    WAIVES = auto()
    ASKS = auto()


def towards(message: Message, first: int) -> Stance:
    opening, stems = message.opening(first), message.stems
    verb = opening
    while stems[verb] in _OPENERS and verb < first:
        verb += 1
    # "Does it have a case?" is about what was offered. "Do they have any in red?" is a search.
    is_question = stems[verb] in english.ASKING and message.at(verb + 1) in english.THAT_ONE
    if is_question and "any" not in stems[opening:first]:
        return Stance.ASKS
    for place in range(first - 1, max(first - _REACH, opening, 0) - 1, -1):
        if (message.at(place - 1), stems[place]) in english.SET_ASIDE:
            return Stance.WAIVES if stems[place - 1] in ("instead", "rather") else Stance.REFUSES
        if stems[place] in english.REFUSALS:
            if not english.NEEDS.isdisjoint(stems[place:first]) and not _forbids(message, place):
                return Stance.WAIVES
            # "No red ones?" repeats the bad news.
            return Stance.ASKS if message.at(message.clause(first).stop) == "?" else Stance.REFUSES
        if stems[place] not in english.WITHIN_NEGATION:
            break
    before = stems[max(opening, first - _REACH - 2) : first]
    is_moot = ("if" in before or "whether" in before) and _shrugs(before)
    return Stance.WAIVES if is_moot or message.at(first - 1) in ("forget", "drop", "skip") else Stance.WANTS


def _forbids(message: Message, negation: int) -> bool:
    """What "can't be red" is refused, and what "needn't be" only waived."""
    return message.words[negation].startswith(_BINDING) or message.at(negation - 1) in _BINDING


def _shrugs(words: list[str]) -> bool:
    is_negated = "not" in words or "no" in words
    return (is_negated and not english.UNCONCERN.isdisjoint(words)) or not english.WHATEVER.isdisjoint(words)


def is_indifferent(message: Message, first: int, is_boolean: bool) -> bool:
    """To the column that is named at these words."""
    if not is_boolean and not english.ANOTHER.isdisjoint(message.stems[max(first - 1, 0) : first]):
        return True
    clause = message.clause(first)
    words = message.stems[clause.start : clause.stop]
    # In "any price as long as it has a case", the case stands.
    for joint in ("long", "just"):
        if joint in words:
            at = words.index(joint)
            words = words[at:] if first - clause.start > at else words[:at]
    return _shrugs(words)


def shrug(message: Message) -> tuple[int, int] | None:
    """The clause that says "it doesn't matter", or "any"."""
    for place, word in () if _SHRUGGING.isdisjoint(message.stems) else enumerate(message.stems):
        is_any = word in _ANY and (place == 0 or message.at(place - 1) in english.CLAUSE_ENDS)
        if is_any or word in english.UNCONCERN or word in english.WHATEVER:
            clause = message.clause(place)
            if (is_any and message.at(clause.stop) != "?") or _shrugs(message.stems[clause.start : clause.stop]):
                return clause.start, clause.stop
    return None


def are_alternatives(message: Message, after: int, before: int) -> bool:
    """Of two values, by the words between them."""
    between = message.stems[after:before]
    return ("or" in between and len(between) <= 4) or (between == [","] and "or" in message.stems[before : before + 4])


def corrects(message: Message, after: int, before: int) -> bool:
    return not _CORRECTIONS.isdisjoint(message.stems[after:before])
