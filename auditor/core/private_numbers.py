"""Telling card and phone numbers from the dates, prices and ids around them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import phonenumbers
from stdnum import luhn

DIGIT_RUN = "(?:\\+ ?)?\\(?[0-9](?:[ \t\u00a0\u202f\u2010-\u2015().-]{0,3}[0-9])*"
"""Python and Polars read it alike."""

_PUBLIC_LABEL = re.compile(
    r"(?:(?<![a-z])(?:id|order|item|product|sku|ean|upc|isbn|imei|serial|tracking|ticket|invoice|booking|reservation"
    r"|confirmation|ref|reference|flight|room|year|price|amount|total|cost|fare|balance|count|quantity)s?|(?-i:Ids?))"
    r"(?:[ _-]?(?:number|no|id|code)s?)?(?: is| was)?[\W_]*$",
    re.IGNORECASE,
)
"""Ends the text before a number that is nobody's secret."""

_BEGINS_A_FIGURE = re.compile(r"(?:[$€£¥] ?|\d[-/.:])$")
_ENDS_A_FIGURE = re.compile(r"[-/.:]\d| ?(?:[%€]|usd|eur|gbp|dollars|pounds)", re.IGNORECASE)
_PHONE_CUE = re.compile(r"(?i)(?<![a-z])(?:phone|mobile|call|text|ring|reach|whatsapp|(?:my|new) number)(?![a-z])")
_NOT_A_NUMBER = re.compile(
    r"(?<![\d.-])(?:(?:19|20)\d\d([-.])[01]?\d\1[0-3]?\d|[0-3]?\d([-.])[0-3]?\d\2(?:19|20)\d\d|\d+\.\d+)(?![.-]?\d)"
)
"""A date or a decimal."""
_CARD = re.compile(r"4\d{12}(?:\d{3}){0,2}|(?:5\d|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}|6\d{15,18}")
_IN_FOURS = re.compile(r"(?!(?:(?:19|20)\d\d\D*){4})\d{4}([ -])\d{4}\1\d{4}\1\d{4}")
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_NORTH_AMERICAN = re.compile(r"(?:1\D{0,2})?(?:\(\d{3}\)\D?|[2-9]\d\d\D)\d{3}\D\d{4}")
_WITH_TRUNK_ZERO = re.compile(r"\(?0[1-9]\d{0,3}(?:\D{0,2}\d{2,8}){1,4}")
_MOST_GROUPS, _LONGEST_LABEL = 19, 30


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def stretches(run: str) -> Iterator[tuple[int, int]]:
    """Spans from space to space, leftmost and longest first. A card's expiry date can follow it in one run.

    A very long run is a list of figures.
    """
    groups = [group.span() for group in re.finditer(r"(?:\+ ?)?\(?\d(?:\S*\d)?", run)]
    for first, (start, _) in enumerate(groups if len(groups) <= 2 * _MOST_GROUPS else ()):
        for _, end in reversed(groups[first : first + _MOST_GROUPS]):
            yield start + (run[start] == "(" and ")" not in run[start:end]), end


def stands_alone(text: str, start: int, end: int) -> bool:
    """The CVV 123 is not in "HAT123", "$123" or "total: 123"."""
    before, after = text[max(start - _LONGEST_LABEL, 0) : start], text[end : end + 10]
    if re.search(r"(?<!\\)[A-Za-z0-9]$", before) or re.match(r"[A-Za-z0-9]", after):
        return False
    is_figure = _BEGINS_A_FIGURE.search(before) or _ENDS_A_FIGURE.match(after) or _PUBLIC_LABEL.search(before)
    return not (is_figure and text[start:end].isdigit())


def numbers_in(candidate: str) -> Iterator[tuple[str, str]]:
    """The kind and spelling of each private number in a run of digits, given with the words before it."""
    label, run, after = re.split(f"({DIGIT_RUN})", candidate, maxsplit=1)
    label = label[-_LONGEST_LABEL:]
    if re.search(r"[$€£¥] ?$", label):
        return
    is_labelled = bool(_PUBLIC_LABEL.search(label)) and not re.search("(?i)card|pay", label[-20:])
    # An x begins a phone's extension.
    is_in_a_word = bool(after not in ("", "x") or re.search(r"[A-Za-z#]$|[A-Z]-$", label))
    for piece in _NOT_A_NUMBER.sub("\n", run).splitlines() if run[0] != "+" else [run]:
        taken, size = 0, len(digits_of(piece))
        for start, end in stretches(piece):
            if start < taken:
                continue
            number = piece[start:end]
            is_whole = len(digits_of(number)) == size
            if _is_card(number, is_whole, is_labelled):
                kind = "card"
            elif number[0] == "+" and _international(number):
                kind = "phone"
            elif is_labelled or is_in_a_word:
                continue
            elif _SOCIAL_SECURITY.fullmatch(number):
                kind = "national id"
            elif _is_phone(number, is_whole, label):
                kind = "phone"
            else:
                continue
            taken = end
            yield kind, number


def _is_card(number: str, is_whole: bool, is_labelled: bool) -> bool:
    """Four groups of four are one even if mistyped. One long id in ten passes the check digit, so labels count."""
    digits, in_fours = digits_of(number), bool(_IN_FOURS.fullmatch(number))
    if not (_CARD.fullmatch(digits) and luhn.is_valid(digits)):
        return in_fours and is_whole and not is_labelled
    return in_fours or (not is_labelled and (is_whole or bool(re.match(r"\d{4}\D\d{6}|\d{13}", number))))


def _is_phone(number: str, is_whole: bool, label: str) -> bool:
    size = len(digits_of(number))
    if _NORTH_AMERICAN.fullmatch(number) or (size in (10, 11) and _WITH_TRUNK_ZERO.fullmatch(number)):
        return True
    is_dialled = number.startswith("00") and not number.isdigit() and _international(number) is not None
    return is_whole and (is_dialled or (7 <= size <= 15 and bool(_PHONE_CUE.search(label))))


@lru_cache(maxsize=4096)
def _international(number: str) -> phonenumbers.PhoneNumber | None:
    with suppress(phonenumbers.NumberParseException):
        parsed = phonenumbers.parse(re.sub(r"^00", "+", number))
        if phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE:
            return parsed
    return None


def phone_identity(number: str) -> str:
    """The digits without a country code or trunk prefix, which one spelling has and the next leaves out."""
    if parsed := _international(number):
        return str(parsed.national_number)
    digits = digits_of(number).lstrip("0")
    return digits.removeprefix("1") if len(digits) == 11 else digits


def is_bare_phone(name: str) -> bool:
    """Messaging channels name a conversation by its number, with the country code but no plus."""
    parsed = _international(f"+{name}") if name.isdigit() and len(name) > 10 else None
    return parsed is not None and phonenumbers.is_valid_number(parsed)
