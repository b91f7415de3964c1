"""Whether the assistant made up an argument: nobody gave its value, and no reading of the user's words could."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, partial
from itertools import pairwise

from auditor.audit.explanation import cues
from auditor.logs.tools import names
from auditor.logs.tools.arguments import bound_of, is_free_text, magnitude

_DATE = re.compile(r"\d{4}-(\d\d)-(\d\d)")
_TOKEN = re.compile(r"\d{4}-\d\d-\d\d|\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_ACCENT = re.compile("[\u0300-\u036f]")
_PROPER = re.compile(r"(?<=[\w,'] )[A-Z][^\W\d_]+\b|\b[A-Z]{2,}\b(?![-\d])")
_FIGURE = re.compile(r"(?<![\w-])\d+(?:,\d{3})*(?:\.\d+)?")
_CODE = re.compile(r"[A-Z][A-Z\d]{1,3}")
_WRAPPING = names.terms("content type text is error iserror true false null result structuredcontent")
_BEGINNING = 4
"""Words that begin alike, as Italy and Italian do, may be one word in two spellings."""


def _tokens(text: str) -> list[str]:
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    text = text.casefold() if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _TOKEN.findall(text)


@lru_cache(maxsize=1 << 16)
def _usual(token: str) -> str:
    if token[0].isdigit():
        figures = token.replace(",", "")
        return figures.rstrip("0").rstrip(".") if "." in figures else figures
    return names.singular(token) or token


@lru_cache(maxsize=256)
def words_of(text: str) -> frozenset[str]:
    return frozenset(map(_usual, set(_tokens(text))))


@lru_cache(maxsize=16)
def _today_in(prompt: str) -> str:
    found = cues.TODAY.search(prompt.lower())
    return found[1] if found else ""


class Heard:
    """All that one dialogue has given the assistant so far.

    Most values are the user's very words. So only those are read at once, and the rest when a value is in doubt.
    """

    def __init__(self) -> None:
        self._given: set[str] = set()
        """The words of the prompt, of results, of the user, and of what the user has replied to."""
        self._beginnings: set[str] = set()
        self._mentioned: set[str] = set()
        self._topics: set[str] = set()
        self._days: set[tuple[int, int]] = set()
        self._figures: set[str] = set()
        self._proper: set[str] = set()
        self._before: dict[str, set[str]] = {}
        """For each of the user's words, those that came just before it."""
        self._offered = self._today = ""
        self._is_english = self._is_foreign = self._means_some_day = self._means_the_past = False
        self._put_off: list[Callable[[], None]] = []

    def prompt(self, text: str) -> None:
        today = self._today = _today_in(text) or self._today
        # To say what day it is, is not to ask for that day.
        self._put_off.append(lambda: self._given.update(words_of(text) - {today}))

    def result(self, text: str, arguments: str) -> None:
        """What a result echoes of its call is still the assistant's own."""
        self._put_off.append(lambda: self._given.update(words_of(text) - _WRAPPING - words_of(arguments)))

    def assistant(self, text: str) -> None:
        self._offered += f" {text}"

    def user(self, text: str) -> None:
        tokens = list(map(_usual, _tokens(text)))
        self._given.update(tokens, map(cues.NUMBER_WORDS.get, tokens, tokens))
        self._beginnings |= {token[:_BEGINNING] for token in tokens if len(token) >= _BEGINNING and token.isalpha()}
        self._is_english |= not cues.PLAIN_ENGLISH.isdisjoint(tokens) and len(cues.FILLERS.intersection(tokens)) > 1
        self._is_foreign |= not text.isascii() and sum(not token.isascii() for token in tokens) > len(tokens) / 4
        self._note_days(text.lower())
        self._put_off.append(partial(self._read_cues, text, tokens, self._offered))
        self._offered = ""

    def _read_cues(self, text: str, tokens: list[str], offered: str) -> None:
        lowered = text.lower()
        wishes = cues.INDIFFERENCE.sub(" ", lowered)
        self._given |= words_of(offered)
        # A reply to "Which colour?" is about colour, unless it is "any".
        questions = " ".join(re.findall(r"[^.!?\n]*\?", offered)) if wishes == lowered else ""
        self._mentioned |= words_of(f"{wishes} {questions}")
        self._topics.update(*(topic for topic, cue in cues.TOPICS if cue.search(wishes)))
        self._proper |= words_of(" ".join(name for name in _PROPER.findall(text) if not cues.MONTH.match(name.lower())))
        for before, word in pairwise(tokens):
            self._before.setdefault(word, set()).add(before)
        self._note_days(offered.lower())
        undated = cues.DAY_THEN_MONTH.sub(" ", cues.MONTH_THEN_DAY.sub(" ", _DATE.sub(" ", lowered)))
        self._means_some_day |= cues.SOME_DAY.search(undated) is not None
        self._means_the_past |= cues.THE_PAST.search(undated) is not None
        self._figures |= set(map(_usual, _FIGURE.findall(undated))) | set(cues.LARGE_NUMBER.findall(undated))

    def _note_days(self, text: str) -> None:
        named = [*cues.MONTH_THEN_DAY.findall(text), *(pair[::-1] for pair in cues.DAY_THEN_MONTH.findall(text))]
        self._days |= {(cues.MONTH_NUMBERS[month[:3]], int(day)) for month, day in named}
        for first, second in cues.DAY_IN_FIGURES.findall(text):
            self._days |= {(int(first), int(second)), (int(second), int(first))}

    def is_invented(self, tool: str, name: str, constraints: Mapping[str, str], choices: Collection[str]) -> bool:
        """`choices` are the words of the values that the table has for this argument, if they are known."""
        value = constraints[name]
        if is_free_text(name) or not self._is_english or self._is_foreign:
            return False
        date = _DATE.match(value)
        if (self._is_named(date) and date[0] >= self._today) if date else self._is_given(value):
            return False
        for read in self._put_off:
            read()
        self._put_off.clear()
        if date:
            return self._is_invented_date(date)
        subject = set(names.stems(bound_of(name, value).subject))
        raised = self._topics | (self._mentioned - cues.FILLERS - names.nouns(tool)) | cues.ALWAYS_MEANT
        if self._is_given(value) or subject & raised:
            return False
        others = words_of(" ".join(own for other, own in constraints.items() if other != name))
        if value == "true":
            return not any(self._is_given(word) for word in subject - cues.FILLERS - {"only", "has"})
        if magnitude(value) is not None:
            # A figure that no other argument took may have been converted.
            return value != "1" and not self._figures - others
        return not self._may_be_reworded(tool, subject, value, others, constraints, choices)

    def _is_given(self, value: str) -> bool:
        own = words_of(value)
        own = own - cues.FILLERS or own
        return not own or not own.isdisjoint(self._given) or any(word[:_BEGINNING] in self._beginnings for word in own)

    def _is_named(self, date: re.Match[str]) -> bool:
        return (int(date[1]), int(date[2])) in self._days

    def _is_invented_date(self, date: re.Match[str]) -> bool:
        if date[0] in self._given:
            return False
        is_named = self._is_named(date)
        if date[0] < self._today and not self._means_the_past:
            return not (is_named and date[0][:4] in {self._today[:4], *self._figures})
        return not (self._means_some_day or is_named)

    def _may_be_reworded(
        self,
        tool: str,
        subject: set[str],
        value: str,
        others: frozenset[str],
        constraints: Mapping[str, str],
        choices: Collection[str],
    ) -> bool:
        is_code = _CODE.fullmatch(value) is not None
        spare_names = [name for name in self._proper if not any(name.startswith(word[:3]) for word in others)]
        if ((is_code or subject & cues.PLACES) and spare_names) or (is_code and subject & cues.PLACES):
            return True
        # "Sushi" gives Japanese food, unless a query already says what is wanted.
        if subject & cues.KINDS and not any(map(is_free_text, constraints)):
            return self._mentioned.isdisjoint(choices)
        anchors = (others | names.nouns(tool)) & self._given
        if any(subject & topic for topic, _ in cues.TOPICS) or subject & cues.KINDS:
            return not anchors
        # "A crimson tent" gives red.
        epithets = {before for word in anchors for before in self._before.get(word, ()) if before.isalpha()}
        spare = epithets - cues.FILLERS - anchors - set(choices)
        return not anchors or any(not any(cue.search(word) for _, cue in cues.TOPICS) for word in spare)
