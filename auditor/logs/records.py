"""Finds the dialogues of a file, however they are packed, and recognises their format."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from auditor.core import documents, files
from auditor.core.documents import BadRecord, Json, members, parsed
from auditor.core.errors import InputError, blaming, require
from auditor.core.files import Source
from auditor.logs.readers import chat, format_of, rasa

_PROBED_RECORDS = 50
_DIALOGUE_KEYS = frozenset(["turns", "log", "events", *chat.MESSAGE_KEYS])
_SIGNS_OF_A_LOG = frozenset(["turns", "messages", "traj", "speaker", "utterance", "tool_calls", "conversations"])

Skip = Callable[[str], None]


class NotALog(InputError):
    """The file is whole, and something else: a licence, a schema, a table."""


class Record(msgspec.Struct, gc=False):
    position: int
    json: Json
    name: str | None = None
    """The dialogue's id, where it stands outside the record."""


class Records(NamedTuple):
    format: str
    unit: str
    """What positions count."""
    records: Iterator[Record]


def json_records(source: Source, format: str | None, skip: Skip) -> Records:
    records: Iterator[Record]
    if documents.has_lines(source):
        unit, records = "line", (Record(number, line) for number, line in documents.lines(source))
    else:
        with blaming(source):
            unit, records = "record", _unpacked(documents.documents(source))
    probed: list[Record] = []
    found, problem, suspect = None, None, False
    for record in islice(records, _PROBED_RECORDS):
        probed.append(record)
        try:
            value = parsed(record.json)
        except BadRecord as error:
            problem = problem or f"{source}: {unit} {record.position}: {error}"
            continue
        everything = chain(probed, records)
        if chat.is_message(value):
            return Records("openai", unit, _gathered(everything, chat.ID_KEYS, "messages", f"{source}: {unit}", skip))
        if rasa.is_event(value):
            return Records("rasa", unit, _gathered(everything, ["sender_id"], "events", f"{source}: {unit}", skip))
        found = format_of(value) or found
        # A dialogue without turns could be in any of the formats that have them.
        if found and (found != "plain" or (isinstance(value, dict) and value.get("turns"))):
            break
        suspect |= _resembles_dialogue(value)
    if chosen := (format or found) if found or suspect else None:
        return Records(chosen, unit, chain(probed, records))
    if problem:
        raise InputError(problem)
    unknown = f"{source}: JSON, but not a log in a format that auditor reads; see docs/formats.md"
    raise (InputError if suspect else NotALog)(unknown if probed else f"{source}: holds no dialogues")


def _resembles_dialogue(value: object) -> bool:
    """A report's `"turns": 12` is no sign of one."""
    fields = value.items() if isinstance(value, dict) else ()
    return any(key.strip().lower() in _SIGNS_OF_A_LOG and isinstance(field, list | str) for key, field in fields)


def _unpacked(values: list[Json]) -> Iterator[Record]:
    """The members of an array, of arrays under some key, or of an object keyed by id; else the documents."""
    named: list[tuple[str | None, Json]] = [(None, value) for value in values]
    top = members(values[0]) if len(values) == 1 else None
    if isinstance(top, list):
        named = [(None, value) for value in top]
    elif isinstance(top, dict) and (_DIALOGUE_KEYS.isdisjoint(top) or not _is_dialogue(values[0])):
        arrays = [members(value) for value in top.values() if memoryview(value)[0] == ord("[")]
        if wrapped := [array for array in arrays if any(map(_is_dialogue, array[:_PROBED_RECORDS]))]:
            named = [(None, value) for array in wrapped for value in array]
        elif any(map(_is_dialogue, islice(top.values(), _PROBED_RECORDS))):
            named = list(top.items())
    return (Record(position, value, name) for position, (name, value) in enumerate(named, 1))


def _is_dialogue(value: Json) -> bool:
    with suppress(BadRecord):
        return format_of(parsed(value)) is not None
    return False


def _gathered(items: Iterable[Record], id_keys: Iterable[str], key: str, place: str, skip: Skip) -> Iterator[Record]:
    """Loose messages or events, as dialogues. Those that name none belong to one."""
    owners: dict[str | None, list[tuple[int, bytes]]] = {}
    held = 0
    for item in items:
        held += len(item.json)
        require(
            held <= files.MOST_WHOLE_BYTES,
            f"{place} {item.position}: past {files.size_text(files.MOST_WHOLE_BYTES)}, the limit for loose {key}",
        )
        if (value := _object(item.json, f"{place} {item.position}", skip)) is not None:
            owner = next((str(value[name]) for name in id_keys if value.get(name) is not None), None)
            owners.setdefault(owner, []).append((item.position, bytes(item.json)))
    for owner in list(owners):
        yield _joined(owner, key, owners.pop(owner))


def _object(value: Json, place: str, skip: Skip) -> dict[str, Any] | None:
    try:
        if isinstance(found := parsed(value), dict):
            return found
        skip(f"{place}: it must be an object")
    except BadRecord as error:
        skip(f"{place}: {error}")
    return None


def _joined(owner: str | None, key: str, items: list[tuple[int, bytes]]) -> Record:
    head = msgspec.json.encode({"conversation_id": owner, key: []}).removesuffix(b"]}")
    return Record(items[0][0], head + b",".join(item for _, item in items) + b"]}")


def sqlite_records(source: Source, skip: Skip) -> Records:
    def trackers() -> Iterator[Record]:
        with source.database() as database:
            table = rasa.events_table(database)
            if table is None:
                raise NotALog(f"{source}: a SQLite database, but not a Rasa tracker store")
            for sender, events in rasa.stored_trackers(database, *table):
                if good := [
                    event for event in events if _object(event[1], f"{source}: row {event[0]}", skip) is not None
                ]:
                    yield _joined(sender, "events", good)

    return Records("rasa", "row", trackers())
