"""Chats in JSON that are only words, under whatever keys: ShareGPT's, a help desk's, a list of pairs."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from auditor.core.documents import BadRecord
from auditor.logs.builder import ID_KEYS, SPEAKER_NAMES, Conversation, Row, outcome_of, scalars
from auditor.logs.reader_interface import Reader
from auditor.logs.text.speakers import PROMPT, role_of, roles_of
from auditor.logs.tools.names import stems, terms
from auditor.logs.usage import time_in, usage_in

_KEYS = ("messages", "conversations", "conversation", "turns", "dialogue", "dialog", "transcript", "chat", "utterances")
_SIDES = {"user", "system"}
_SPEAKER_WORDS = terms("speaker role from sender author who participant direction party actor side by type")
_TEXT_WORDS = terms("text content message value utterance body msg said")
_MORE_THAN_WORDS = terms("inform request state matches act tool_calls function_call tool tools result results")


class _Said(NamedTuple):
    speaker: str
    text: str


@lru_cache(maxsize=256)
def _keys_of(keys: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Those that may hold the speaker, and the words."""
    named = [(key, stems(key)) for key in keys]
    speakers = [key for key, own in named if not _SPEAKER_WORDS.isdisjoint(own)]
    return speakers, [key for key, own in named if own and own[-1] in _TEXT_WORDS]


def _said(item: Any) -> list[_Said]:
    """Nothing if the item is no message. An exchange has two."""
    match item:
        case [str(speaker), str(text)]:
            return [_Said(speaker, text)] if len(speaker) <= 40 else []
        case str(line) if role_of(line.partition(":")[0][:40]) and ":" in line:
            return [_Said(*map(str.strip, line.split(":", 1)))]
        case dict() if _MORE_THAN_WORDS.isdisjoint(item):
            speakers, texts = _keys_of(tuple(item))
            names = [name for key in speakers if isinstance(name := _name(item[key]), str)]
            words = [item[key] or "" for key in texts if isinstance(item[key], str | None)]
            if names and words:
                return [_Said(next(filter(role_of, names), names[0]), words[0])]
            sides = {role_of(key): _Said(key, own) for key, own in item.items() if isinstance(own, str) and " " in own}
            return [sides["user"], sides["system"]] if sides.keys() >= _SIDES else []
    return []


def _name(speaker: Any) -> Any:
    return speaker.get("role") or speaker.get("type") or speaker.get("name") if isinstance(speaker, dict) else speaker


def _listed(record: Any) -> list[Any] | None:
    """The record's list of messages. In the plain format, turns have a `speaker` and a `text`."""
    if isinstance(record, dict):
        lists = [value for value in record.values() if isinstance(value, list)]
    else:
        lists = [record] if isinstance(record, list) else []
    for items in lists:
        is_plain = items is not record and items is record.get("turns") and _is_plain(items)
        if items and not is_plain and any(role_of(said.speaker) for item in items[:3] for said in _said(item)):
            return items
    return None


def _is_plain(turns: list[Any]) -> bool:
    return any(isinstance(turn, dict) and ({"speaker", "text"} <= turn.keys() or not _said(turn)) for turn in turns)


def recognises(record: Any) -> bool:
    """Not a log that has anything but messages in its list, since that might be the searches."""
    items = _listed(record)
    spoken = list(map(_said, items or ()))
    names = {said.speaker for own in spoken for said in own}
    # One name such as "a" or "in" could be anything's.
    is_telling = {*map(role_of, names)} >= _SIDES or any(name.lower() in SPEAKER_NAMES for name in names)
    return all(spoken) and is_telling and {*roles_of(names).values()} >= _SIDES


def _is_loose(record: Any) -> bool:
    if not isinstance(record, dict) or any(isinstance(value, list) and value for value in record.values()):
        return False
    return any(role_of(said.speaker) in _SIDES for said in _said(record)) and not record.keys().isdisjoint(ID_KEYS)


def dialogues(record: Any) -> Iterator[Conversation]:
    about = record if isinstance(record, dict) else {}
    items = _listed(record) or next((about[key] for key in _KEYS if isinstance(about.get(key), list)), None)
    if items is None:
        raise BadRecord("a chat needs a list of messages")
    spoken = list(map(_said, items))
    roles, rows = roles_of({said.speaker for own in spoken for said in own}), list[Row]()
    for item, own in zip(items, spoken, strict=True):
        if not own:
            raise BadRecord("it must have a speaker and words", f"turn {len(rows)}")
        for speaker, text in own:
            if (role := roles.get(speaker)) is None:
                raise BadRecord(f"it is not clear whether {speaker[:60]} is the user", f"turn {len(rows)}")
            is_prompt = role == PROMPT
            rows.append(Row(len(rows), "system" if is_prompt else role, act=PROMPT if is_prompt else None, text=text))
        if isinstance(item, dict):
            rows[-1].note(usage_in(item))
    key = next((key for key in (*ID_KEYS, "id") if isinstance(about.get(key), str | int)), "")
    success = outcome_of(about.get("success"))
    yield Conversation(about.get(key), rows, success, None, scalars(about, (key, "success")), time_in(about))


READER = Reader("chat", recognises, dialogues, _KEYS, vagueness=2, is_loose=_is_loose, id_keys=ID_KEYS)
