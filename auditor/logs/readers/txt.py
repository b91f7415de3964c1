"""Transcripts as text files: "User: ..." and "Agent: ...", each message running on until the next speaker."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import msgspec

from auditor.core.errors import blaming
from auditor.core.files import Source
from auditor.logs.notes import Intake
from auditor.logs.reader_interface import NotALog, Reader, Record
from auditor.logs.readers import plain
from auditor.logs.text.speakers import PROMPT, role_of, roles_of

_SAMPLE_BYTES, _MOST_HEADER_LINES = 200_000, 8
_TIME = r"\d[\d:./T, -]*(?:[AaPp][Mm]|Z)?"
_SPOKEN = re.compile(
    rf"\s*(?:[\[(](?P<time>{_TIME})[\])]\s*|(?P<bare_time>{_TIME})\s+(?:[-|]\s+)?)?[*_\[<]*"
    rf"(?P<name>[^\W\d][\w .'-]{{0,30}}?)[*_\]>]*(?: ?[\[(][^\])]{{0,40}}[\])])?"
    r"[*_]* ?[:\uff1a](?:\*\*|__)?\s*(?P<text>.*)"
)
_TITLE = re.compile(
    r"[\W_]*(?:conversation|dialog(?:ue)?|chat|session|transcript|call|ticket|thread)(?:[ _]?id)?"
    r"(?:[ :#=]+(?P<id>[\w.-]*\d[\w.-]*)\b.{0,60}|[:#= ]+(?P<name>[\w.-]+)[\W_]*)",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
"""As in a session saved from a terminal."""
_RULE = re.compile(r"([-=*_~#])\1{2,}(?: .* \1{3,})?|#{1,3} .*")


class _Line(NamedTuple):
    """One that starts a message."""

    number: int
    name: str
    text: str
    time: str | None
    before: list[str]
    """The lines since the last such."""


def _spoken_lines(lines: Iterable[str], names: Mapping[str, str] | None) -> Iterator[_Line]:
    """Ends with a nameless one, for the lines that are left. Without `names`, any name will do."""
    before: list[str] = []
    for number, written in enumerate(lines, 1):
        line = _COLOUR.sub("", written)
        found = _SPOKEN.match(line) if ":" in line or "\uff1a" in line else None
        if found and (names is None or found["name"] in names or _is_side(found["name"])):
            yield _Line(number, found["name"], found["text"], found["time"] or found["bare_time"], before)
            before = []
        else:
            before.append(line.rstrip())
    yield _Line(0, "", "", None, before)


def _is_side(name: str) -> bool:
    """Within a reply, "Model: X200" and "Customer ID: 7" are not speakers."""
    return name.lower() in ("user", "customer", "human", "agent", "assistant", "bot")


def _names(lines: list[str]) -> dict[str, str]:
    """The speakers' roles. Each side has its commonest name, or else is whoever speaks next to the other."""
    spoken = [line for line in _spoken_lines(lines, None) if line.name and not _TITLE.fullmatch(f"{line.name}: 1")]
    uses = Counter(line.name for line in spoken)
    sides: dict[str | None, list[str]] = {}
    for name, _ in uses.most_common():
        sides.setdefault(role_of(name), []).append(name)
    main = [sides[side][0] for side in ("user", "system") if side in sides]
    main = [name for name in main if 3 * uses[name] >= max(map(uses.__getitem__, main))]
    # "Agent Sam" and "Agent Kim" are both the agent.
    names = [name for name in uses if name.lower() == "system" or any(_is_alike(name, own) for own in main)]
    if len(main) == 1:
        answers = Counter(
            other.name
            for pair in pairwise(spoken)
            for own, other in (pair, pair[::-1])
            if own.name in main and other.name not in names
        )
        names += [name for name, count in answers.most_common(1) if 2 * count >= uses[main[0]] or role_of(name)]
    return roles_of([*names, *filter(_is_side, uses)])


def _is_alike(name: str, other: str) -> bool:
    return name.lower() == other.lower() or (" " in other and name.split()[0] == other.split()[0])


def _header(before: list[str]) -> int | None:
    """Where the title or rule of a new dialogue starts among these lines, if they end with one."""
    filled = [at for at, line in enumerate(before) if line.strip()][-_MOST_HEADER_LINES:]
    start = None
    for at in reversed(filled):
        if _RULE.fullmatch(before[at].strip()) or _TITLE.fullmatch(before[at]):
            start = at
        elif not _SPOKEN.match(before[at]):
            break
    return start


def _gap(line: _Line) -> int:
    return next((at for at, own in enumerate(reversed(line.before)) if own.strip()), len(line.before))


def _parting_gap(spoken: list[_Line], roles: Mapping[str, str]) -> int | None:
    """How many empty lines part two dialogues: more than ever part the messages of one. None if titles do."""
    if any(_header(line.before) is not None for line in spoken[1:]):
        return None
    opener = roles.get(spoken[0].name)
    openings = [_gap(line) for line in spoken[1:] if roles.get(line.name) == opener]
    within = min((_gap(line) for line in spoken[1:] if roles.get(line.name) != opener), default=0)
    # A log that puts the same gap after every exchange is not starting over each time.
    is_spaced = len(openings) > 1 and 2 * len(openings) >= len(spoken) - 2
    return 1 + (min(openings) if len(set(openings)) > 1 or is_spaced else within)


def records(source: Source, intake: Intake) -> Iterator[Record]:
    with source.open() as file:
        # Text in another encoding is still told, so that its error can say so.
        start = file.read(_SAMPLE_BYTES).replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines()
    roles = _names(start)
    spoken = list(_spoken_lines(start, roles))[:-1]
    is_mostly_talk = spoken and (spoken[0].number <= _MOST_HEADER_LINES or 10 * len(spoken) >= len(start))
    if not ({"user", "system"} <= set(roles.values()) and is_mostly_talk):
        raise NotALog(source)
    gap = _parting_gap(spoken, roles)
    if gap is not None and any(map(_gap, spoken[1:])):
        lines = "an empty line" if gap == 1 else f"{gap} empty lines"
        intake.remark(f"In text files, took {lines} or more to start a new dialogue.")
    return _dialogues(source, roles, gap)


def _dialogues(source: Source, roles: dict[str, str], gap: int | None) -> Iterator[Record]:
    turns: list[dict[str, str | None]] = []
    position, name = 0, None
    with source.open() as file, blaming(source):
        lines = (own for raw in file for own in source.text(raw).splitlines() or [""])
        for line in _spoken_lines(lines, roles):
            header = _header(line.before) if line.before else None
            is_parted = gap is not None and _gap(line) >= gap
            if turns and (rest := "\n".join(line.before[:header]).rstrip()):
                turns[-1]["text"] = f"{turns[-1]['text']}\n{rest}".strip()
            if turns and (header is not None or is_parted or not line.name):
                yield Record(position, msgspec.json.encode({"dialogue_id": name, "turns": turns}))
                turns = []
            if not turns:
                titles = filter(None, map(_TITLE.fullmatch, line.before[header or 0 :]))
                position, name = line.number, next((title["id"] or title["name"] for title in titles), None)
            role = roles.get(line.name) or role_of(line.name)
            turn = {"speaker": "system", "act": PROMPT} if role == PROMPT else {"speaker": role}
            turns.append({**turn, "text": line.text.rstrip(), **({"timestamp": line.time} if line.time else {})})


READER = Reader("txt", dialogues=plain.dialogues, kinds=[None], records=records, unit="line")
