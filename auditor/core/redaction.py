"""Putting placeholders for private values in what is made to be sent on.

Values are first learned from whole texts, and then replaced wherever they stand, so that a password which only a
tool's argument gives away is also gone from the message in which the user said it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

import polars as pl
from ahocorasick_rs import AhoCorasick, Implementation

from auditor.core.private_numbers import digits_of, stands_alone, stretches
from auditor.core.private_values import Private, by_key, by_shape, digit_runs, under_key

_NOUNS = {
    "card": "card number",
    "e-mail": "e-mail address",
    "phone": "phone number",
    "token": "key or token",
    "account": "account number",
    "prompt": "system prompt",
    "folder": "local path",
}
_DISTINCTIVE = re.compile(r"(?s).{12,}|(?:\D*\d){7}.*|(?![\d\W]+$|[^\W\d]+$).{6,}")
"""Anything else, such as a PIN or a plain word, means something different in the next dialogue."""
_AS_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: ord(" "), 0x2212: ord("-")}
_AS_ASCII |= {zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
"""Full-width forms, and Arabic, Persian and Devanagari digits. One for one, so that places in a text stay the same."""
_SHORTEST_STUMP, _LONGEST_STUMP = 4, 200


class Redaction:
    """One for each page or export. With `raw`, it changes nothing."""

    def __init__(self, raw: bool = False) -> None:
        self.raw = raw
        self._values: dict[str, Private] = {}  # By identity.
        self._owners: dict[str, set[str]] = {}  # By identity, of values that are private only in their own dialogues.
        self._spellings: dict[str, Private] = {}
        self._numbers: dict[str, dict[str, int]] = {}  # By kind and identity, of those that have been replaced.
        self._ordered: list[str] = []
        self._search: AhoCorasick | None = None
        self._clean: set[str] = set()  # Short texts recur.

    def learn(self, texts: Mapping[str, str], keyed: Iterable[tuple[str, str, str]] = ()) -> None:
        """`texts` are by owner, which is a dialogue's id. `keyed` holds an owner, a key and its value."""
        if self.raw:
            return
        self._search = None
        frame = pl.DataFrame(
            [list(texts), list(map(_in_ascii, texts.values()))], {"owner": pl.String, "text": pl.String}, orient="col"
        )
        for owner, key, value in keyed:
            for found in under_key(key, _in_ascii(value)):
                self.add(found, owner)
        for owner, found in by_key(frame):
            self.add(found, owner)
        for found in by_shape(frame["text"]):
            self.add(found)
        if any(identity.isdigit() for identity in self._values):
            for run in digit_runs(frame["text"]):
                self._learn_spacing(run)

    def add(self, found: Private, owner: str | None = None) -> None:
        if self.raw:
            return
        if owner is None or _DISTINCTIVE.fullmatch(found.spelling):
            self._owners.pop(found.identity, None)
        elif found.identity in self._owners or found.identity not in self._values:
            self._owners.setdefault(found.identity, set()).add(owner)
        known = self._values.setdefault(found.identity, found)
        for spelling in filter(None, (found.spelling, found.identity)):
            self._spellings.setdefault(_folded(spelling), known)
        self._search = None

    def _learn_spacing(self, run: str) -> None:
        for part in (run[start:end] for start, end in stretches(run)):
            digits = digits_of(part)
            # A short number turns up by chance in a date, a price or a longer run.
            known = self._values.get(digits) if len(digits) >= 7 or digits == run.replace(" ", "") else None
            # A phone number may have gained a trunk prefix or a country code.
            phones = (self._values.get(digits[prefix:]) for prefix in range(1, 5) if len(digits) - prefix >= 9)
            if known := known or next((phone for phone in phones if phone and phone.kind == "phone"), None):
                self._spellings.setdefault(part, known)

    def text(self, text: str, owner: str | None = None) -> str:
        if not self._spellings or (self._search and text in self._clean):
            return text
        pieces, done = [], 0
        for start, end, found in sorted(self._spans(text, owner), key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], self.placeholder(found.kind, found.identity)]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _spans(self, text: str, owner: str | None) -> Iterator[tuple[int, int, Private]]:
        if self._search is None:
            self._ordered = sorted(self._spellings)
            self._search = AhoCorasick(self._ordered, implementation=Implementation.ContiguousNFA)
            self._clean = set()
        folded = _folded(text)
        matches = self._search.find_matches_as_indexes(folded, overlapping=True)
        if "…" in text:
            yield from self._stumps(folded)
        elif not matches and len(text) < _LONGEST_STUMP:
            self._clean.add(text)
        for number, start, end in matches:
            found = self._spellings[self._ordered[number]]
            if found.identity not in self._owners:
                if not (_splits_a_number(text, start) or _splits_a_number(text, end)):
                    yield start, end, found
            elif owner in self._owners[found.identity] and stands_alone(text, start, end):
                yield start, end, found

    def _stumps(self, folded: str) -> Iterator[tuple[int, int, Private]]:
        """The beginnings of values in a text that was cut before it got here."""
        for cut in re.finditer("…", folded):
            for start in range(max(cut.start() - _LONGEST_STUMP, 0), cut.start() - _SHORTEST_STUMP + 1):
                stump = folded[start : cut.start()]
                place = bisect_left(self._ordered, stump)
                if place < len(self._ordered) and self._ordered[place].startswith(stump):
                    yield start, cut.start(), self._spellings[self._ordered[place]]
                    break

    def placeholder(self, kind: str, identity: str) -> str:
        numbers = self._numbers.setdefault(kind, {})
        return f"[{kind} {numbers.setdefault(identity, len(numbers) + 1)}]"

    @property
    def masked(self) -> dict[str, int]:
        """By kind, how many different values have been replaced."""
        return {kind: len(numbers) for kind, numbers in sorted(self._numbers.items())}

    def notice(self) -> str:
        if self.raw:
            return "Private data is not masked."
        counts = ", ".join(f"{_NOUNS.get(kind, kind)} ({count:,})" for kind, count in self.masked.items())
        masked = f"Masked: {counts}." if counts else "No private data was found to mask."
        return f"{masked} Names and postal addresses are not masked, in free text or elsewhere."


def _in_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_AS_ASCII)


def _folded(text: str) -> str:
    """In lower case, and of the same length."""
    return _in_ascii(text).replace("İ", "i").lower()


def _splits_a_number(text: str, place: int) -> bool:
    return 0 < place < len(text) and text[place - 1 : place + 1].isdigit()
