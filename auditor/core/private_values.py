"""Finding private values in text: by their shape, and by the key or the words before them.

Polars picks out the candidates, since Python's own patterns would take several times as long as the rest of a page.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec
import polars as pl
from stdnum import iban

from auditor.core.private_numbers import DIGIT_RUN, numbers_in, phone_identity, stands_alone


class Private(NamedTuple):
    kind: str
    identity: str
    """Equal for every spelling of one value."""
    spelling: str


_KEYS = {
    "password": r"pass.?(?:word|phrase|code)|passwd|pwd|security.?answer",
    "token": r"(?:api|access|secret|private|auth|licen[cs]e).?key|token|secret|authori[sz]ation|cookie|credential",
    "CVV": r"cv[vc]2?|(?:card.?)?security.?code",
    "PIN": r"pin|otp|(?:verification|auth|2fa|mfa|one.?time).?code",
    "national id": r"ssn|social.?security|national.?(?:id|insurance)|nino|passport|tax.?id|aadhaa?r|cpf"
    r"|driv(?:er.{0,2}|ing).?licen[cs]e",
    "card": r"card|cc|pan",
    "account": r"iban|bank.?account|(?:account|routing).?(?:number|num|no)|sort.?code",
    "phone": r"(?:tele|cell)?phone|mobile|cell|tel|fax|whatsapp|msisdn|(?:contact|callback).?number",
}
_KEY_ENDING = r"s?(?:[ _-]?(?:numbers?|num|no|code|value|hash|confirm|confirmation|[0-9]))?"
_KEY_START = "(?:(?<![a-z])|(?=password|passwd|token|secret))"
"""PGPASSWORD and csrftoken run their words together, but a chopin is no PIN."""
_KINDS_OF_KEYS = {kind: re.compile(rf"{_KEY_START}(?:{key}){_KEY_ENDING}$") for kind, key in _KEYS.items()}
_HARMLESS_KEY = re.compile(r"(?:page|next|prev|continuation|cursor|sync|max|total|input|output).?token|tokens$")
_FITTING = {
    "password": r"(?s).*[^\s*•].*",
    "token": r"(?=[^\n]{6})[^ ]+(?: [^ ]+){0,5}",
    "CVV": r"\d(?: ?\d){2,3}",
    "PIN": r"\d(?:[ -]?\d){2,9}",
    "national id": r"(?=(?:\D*\d){5})[\w .-]{5,24}",
    "card": r"\d(?:[\s.-]*\d){11,18}",
    "account": r"(?=(?:\D*\d){6})[\w .-]{6,42}",
    "phone": r"(?=(?:\D*\d){7})(?!\d{4}-\d\d-\d\d)[\d\s()+./-]{7,24}(?:(?:x|ext\.?) ?\d+)?",
}
_NO_VALUE = ("null", "none", "true", "false", "dontcare", "(cleared)", "string", "required", "unknown")
_SAID_OF_A_PASSWORD = re.compile(r"(?i)[a-z]+(?:ed|ing)|wrong|(?:in)?correct|(?:in)?valid|weak|reset|fine|ok|lost|safe")

_ANY_KEY = rf"(?i-u:(?:{'|'.join(_KEYS.values()).replace('.', '[ _.-]')}){_KEY_ENDING})"
_KEY = rf"(?<key>[A-Za-z_-]{{0,20}}{_ANY_KEY})"
_NUMBER = rf"(?:[A-Z]{{1,2}} ?)?{DIGIT_RUN}"
_WORD = r"""[^\s,;&"']"""
_QUOTED = r""""(?:[^"\\\n]|\\.)*"|\\+"[^"\n]*"|'[^'\n]*'"""
_KEYED = (
    rf"""{_KEY}(?<link>\\*["'*]* *[:=][ *]*\[?(?:[Bb]earer |Basic )?| (?:is|was):? )"""
    rf"(?<value>{_QUOTED}|{_NUMBER}{_WORD}*|{_WORD}+)(?<gap> ?)",
    # A looser link needs a value that is no ordinary word.
    rf"{_KEY}(?<link>(?: [a-z']+){{0,4}}? (?:is|to):? | #?)"
    rf"(?<value>{_QUOTED}|{_NUMBER}{_WORD}*|[{_WORD}--=:]+[0-9]{_WORD}*)(?<gap> ?)",
)
_TAGGED = rf"<(?:\w+:)?{_KEY}>\s*(?<value>[^<>\n]+)\s*<\\*/"
_ANSWERED = rf"(?m)(?-u:\b)(?<key>{_ANY_KEY})(?:[ ?.:,][^\n]{{0,60}})?\n(?<value>{_NUMBER}|\S*[0-9]\S*)\.?$"
_SPOKEN_KEY = "(?:pin|otp|cv[vc]|ssn|(?:security|verification) code|(?:account|routing|social security) number)"
_PASSAGE = rf"""(?i-u:\b{_SPOKEN_KEY}\b)(?:[^\n"{{}}=?]*\?[^\n]*\n)?[^\n"{{}}=]{{0,80}}[0-9]*"""

# Scripts that are written without spaces would make a whole sentence part of the address.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_SHAPES = {
    "e-mail": rf"(?<value>{_LETTER}(?:{_LETTER}|[.+'-])*(?:@|%40)(?:(?:{_LETTER}|-)+\.)+[{_LETTER}--0-9]{{2,}})",
    "password": r"""://[^\s:/@]*:(?<value>[^\s/@]+(?:@[^\s/@,"']+)*)@""",
    "token": r"(?-u:\b)(?:[Bb]earer (?<value>[A-Za-z._~+/-]*[0-9][A-Za-z0-9._~+/-]{6,}[A-Za-z0-9=]+)"
    r"|(?<other>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|hf_|whsec_)[A-Za-z0-9_-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*"
    r"|BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]+))",
    "folder": r"""(?:^|[\s"'(=:]|//)(?<value>/(?:home|Users)/[^\s/"',)]+|[A-Za-z]:[\\/]+Users[\\/]+[^\\/"\n]+)""",
}
_NUMBER_IN_CONTEXT = rf"[^0-9\n]*{DIGIT_RUN}[A-Za-z_]?"
_IBAN = r"(?-u:\b)[A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){11,30}"


@lru_cache(maxsize=4096)
def kind_of_key(key: str) -> str | None:
    """`newPassword` and `card_number` tell what they hold; `card_type` and `page_token` don't."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower().strip()
    kinds = (kind for kind, pattern in _KINDS_OF_KEYS.items() if pattern.search(words))
    return None if _HARMLESS_KEY.search(words) else next(kinds, None)


def under_key(key: str, value: str) -> Iterator[Private]:
    if kind := kind_of_key(key):
        # A list is stored with bars between its items.
        for item in map(str.strip, [value] if kind == "password" else value.split("|")):
            if item.lower() not in _NO_VALUE and re.fullmatch(_FITTING[kind], item):
                yield _private(kind, re.sub(r"^(?i:bearer|basic) ", "", item) if kind == "token" else item)


def _private(kind: str, spelling: str) -> Private:
    if kind == "phone":
        return Private(kind, phone_identity(spelling), spelling)
    if kind in ("password", "token", "folder", "e-mail"):
        return Private(kind, spelling.lower().replace("%40", "@"), spelling)
    return Private(kind, re.sub(r"[\W_]", "", spelling).lower(), spelling)


def _candidates(texts: pl.DataFrame, pattern: str) -> pl.DataFrame:
    found = texts.with_columns(pl.col("text").str.extract_all(pattern)).explode("text").drop_nulls("text")
    return found.unique(maintain_order=True)


def _groups(texts: pl.DataFrame, pattern: str) -> pl.DataFrame:
    return _candidates(texts, pattern).with_columns(pl.col("text").str.extract_groups(pattern)).unnest("text")


def by_shape(texts: pl.Series) -> Iterator[Private]:
    # In JSON, the `n` of a line break would seem to begin the next word.
    escaped = texts.to_frame("text")
    plain = escaped.select(pl.col("text").str.replace_all(r"\\+[nrt]", "\n"))
    for kind, pattern in _SHAPES.items():
        for value in _groups(escaped if kind == "folder" else plain, pattern).select(pl.coalesce(pl.all())).to_series():
            yield from (_private(kind, line) for line in value.splitlines() if line.strip())
    for candidate in _candidates(plain, _IBAN)["text"]:
        # The pattern runs on into the next words.
        ends = [word.end() for word in re.finditer(r"\w+", candidate) if word.end() >= 15]
        yield from (_private("account", candidate[:end]) for end in ends if iban.is_valid(candidate[:end], False))
    numbers = _candidates(plain, _NUMBER_IN_CONTEXT)["text"]
    for candidate in numbers.filter(numbers.str.count_matches("[0-9]") >= 7):
        yield from (_private(*found) for found in numbers_in(candidate))


def by_key(texts: pl.DataFrame) -> Iterator[tuple[str, Private]]:
    """In rows of `owner` and `text`: JSON, XML, `key=value`, "my PIN is …", and the bare answer to a question."""
    for owner, key, link, value, gap in pl.concat(_groups(texts, pattern) for pattern in _KEYED).iter_rows():
        if value[0] in "\"'\\" and len(value) > 2:
            yield from ((owner, found) for found in _quoted(key, value))
        elif spelling := _unquoted(key, link, value, ends_clause=not gap or value[-1] in ".!"):
            yield from ((owner, found) for found in under_key(key, spelling))
    for owner, key, value in pl.concat(_groups(texts, pattern) for pattern in (_TAGGED, _ANSWERED)).iter_rows():
        yield from ((owner, found) for found in under_key(key, value))
    for owner, passage in _candidates(texts, _PASSAGE).iter_rows():
        yield from ((owner, found) for found in _nearby(passage))


def _quoted(key: str, value: str) -> Iterator[Private]:
    written = value.lstrip("\\")[1:-1].rstrip("\\") if value[0] == "\\" else value[1:-1]
    meant = written
    with suppress(msgspec.DecodeError):
        meant = msgspec.json.decode(f'"{written}"')
    for found in under_key(key, meant):
        yield from (found, found._replace(spelling=written)) if meant != written else [found]


def _unquoted(key: str, link: str, value: str, ends_clause: bool) -> str | None:
    value = value.rstrip(".)]}?\\").strip("*`")
    if kind_of_key(key) not in ("password", "token"):
        # "CVV 123 12/27" holds two numbers.
        whole = value.rstrip("!")
        return whole if any(under_key(key, whole)) else whole.partition(" ")[0]
    value = value.partition(" ")[0]
    word = value.rstrip("!:")
    is_word = bool(re.fullmatch(r"\(?[^\W\d_][a-z(/-]*|\W*", word))
    is_stated = ends_clause and kind_of_key(key) == "password" and not _SAID_OF_A_PASSWORD.fullmatch(word)
    return value if "=" in link or (len(word) > 3 and (is_stated or not is_word)) else None


def _nearby(text: str) -> Iterator[Private]:
    """ "The PIN might be 9503 or 9431", and the reply to "Your account number and PIN?"."""
    keys = list(dict.fromkeys(re.findall(rf"(?i)\b{_SPOKEN_KEY}\b", text)))
    for number in re.finditer(r"\d+", text):
        if stands_alone(text, *number.span()):
            fitting = [found for key in keys for found in under_key(key, number[0])]
            yield from [found for found in fitting if found.kind != "PIN" or 4 <= len(number[0]) <= 6][:1]


def digit_runs(texts: pl.Series) -> pl.Series:
    return _candidates(texts.to_frame("text"), DIGIT_RUN)["text"]
