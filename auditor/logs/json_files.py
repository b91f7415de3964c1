"""Finds the dialogues of a JSON file, however they are packed, and the reader that recognises them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec

from auditor.core import documents, files
from auditor.core.arrays import array_members
from auditor.core.documents import BadRecord, Json, members, parsed
from auditor.core.errors import InputError, blaming, require
from auditor.core.files import Source
from auditor.domain import text
from auditor.logs.layouts import described
from auditor.logs.notes import Intake
from auditor.logs.reader_interface import NotALog, Reader, Record
from auditor.logs.readers import readers

_PROBED_RECORDS = 50
_LARGEST_SPAN = 4 << 20
_SIGNS_OF_A_LOG = frozenset(["turns", "messages", "traj", "speaker", "utterance", "tool_calls", "conversations"])


def json_records(source: Source, intake: Intake, mapped: Reader | None) -> tuple[Reader, Iterator[Record]]:
    """A map's reader is asked first."""
    known = [mapped, *readers().values()] if mapped else list(readers().values())
    records: Iterator[Record]
    if documents.has_lines(source):
        unit, records = "line", (Record(number, line) for number, line in documents.lines(source))
    elif documents.is_long_array(source):
        unit, records = "record", (Record(number, value) for number, value in enumerate(array_members(source), 1))
    else:
        with blaming(source):
            unit, records = "record", _unpacked(documents.documents(source), known)
    probed: list[Record] = []
    found, problem, suspect, first = None, None, False, None
    for record in islice(records, _PROBED_RECORDS):
        probed.append(record)
        try:
            value = parsed(record.json)
        except BadRecord as error:
            problem = problem or f"{source}: {unit} {record.position}: {error}"
            continue
        first, fitting = first or value, _reader_of(value, known)
        asked = [mapped] if mapped and fitting is mapped else known
        if loose := next((reader for reader in asked if reader.is_loose(value)), None):
            return loose._replace(unit=unit), gathered(chain(probed, records), loose, f"{source}: {unit}", intake)
        found = fitting or found
        # A dialogue without turns could be in any of the formats that have them.
        if found and (found is mapped or found.spans or not isinstance(value, dict) or any(map(value.get, found.keys))):
            break
        suspect |= _resembles_dialogue(value)
    if (found or suspect) and (named := readers().get(intake.options.format or "")) and named.recognises:
        found = named
    if found:
        return found._replace(unit=unit), chain(probed, records)
    if problem:
        raise InputError(problem)
    refusal = "the map finds no turns in it" if mapped else "JSON, but not a log in a format that auditor reads"
    why = f"{refusal}. {described(first)}" if probed else "holds no dialogues"
    raise InputError(f"{source}: {why}") if suspect else NotALog(source, why)


def _reader_of(value: Any, known: list[Reader]) -> Reader | None:
    return next((reader for reader in known if reader.fits(value)), None)


def _resembles_dialogue(value: object) -> bool:
    """A report's `"turns": 12` is no sign of one."""
    fields = value.items() if isinstance(value, dict) else ()
    return any(key.strip().lower() in _SIGNS_OF_A_LOG and isinstance(field, list | str) for key, field in fields)


def _unpacked(values: list[Json], known: list[Reader]) -> Iterator[Record]:
    """The members of an array, of arrays under some key, or of an object keyed by id; else the documents."""

    def reader_of(value: Json) -> Reader | None:
        with suppress(BadRecord):
            return _reader_of(parsed(value), known)
        return None

    def is_whole(document: Json, its_keys: Iterable[str]) -> bool:
        """A span's input, or a part of a mapped record, can look like a dialogue of its own."""
        if not dialogue_keys.isdisjoint(its_keys):
            return reader_of(document) is not None
        reader = reader_of(document) if len(document) <= _LARGEST_SPAN else None
        return reader is not None and reader.is_tabular

    named: list[tuple[str | None, Json]] = [(None, value) for value in values]
    top = members(values[0]) if len(values) == 1 else None
    dialogue_keys = {key for reader in known for key in reader.keys}
    if isinstance(top, list):
        named = [(None, value) for value in top]
    elif isinstance(top, dict) and not is_whole(values[0], top):
        arrays = [members(value) for value in top.values() if memoryview(value)[0] == ord("[")]
        if wrapped := [array for array in arrays if any(map(reader_of, array[:_PROBED_RECORDS]))]:
            named = [(None, value) for array in wrapped for value in array]
        elif any(map(reader_of, islice(top.values(), _PROBED_RECORDS))):
            named = list(top.items())
    return (Record(position, value, name) for position, (name, value) in enumerate(named, 1))


def gathered(items: Iterable[Record], reader: Reader, place: str, intake: Intake) -> Iterator[Record]:
    """Loose messages or events, as dialogues. Those that name none belong to one."""
    owners: dict[str | None, list[tuple[int, bytes]]] = {}
    held, key, id_keys = 0, reader.keys[0], tuple(reader.id_keys)
    for item in items:
        held += len(item.json)
        require(
            held <= files.MOST_WHOLE_BYTES,
            f"{place} {item.position}: past {files.size_text(files.MOST_WHOLE_BYTES)}, the limit for loose {key}",
        )
        if (value := json_object(item.json, f"{place} {item.position}", intake)) is not None:
            names = [reader.id_of(value)] if reader.id_of else map(value.get, _among(tuple(value), id_keys))
            owner = next((str(name) for name in names if name is not None), None)
            owners.setdefault(owner, []).append((item.position, bytes(item.json)))
    if len(owners.get(None, ())) > 1:
        intake.remark(f"Took the {key} of a file that name no conversation for one dialogue; --map can name their id.")
    for owner in list(owners):
        yield joined(owner, key, owners.pop(owner))


@lru_cache(maxsize=256)
def _among(keys: tuple[str, ...], wanted: tuple[str, ...]) -> list[str]:
    """In the order of `wanted`, however each is spelled: `ConversationID` is `conversation_id`."""
    return [key for name in map(text.key, wanted) for key in keys if text.key(key) == name]


def json_object(value: Json, place: str, intake: Intake) -> dict[str, Any] | None:
    """Anything else is a bad record."""
    try:
        if isinstance(found := parsed(value), dict):
            return found
        intake.skip(f"{place}: it must be an object")
    except BadRecord as error:
        intake.skip(f"{place}: {error}")
    return None


def joined(owner: str | None, key: str, items: list[tuple[int, bytes]]) -> Record:
    """A record that has its `conversation_id`, and lists the numbered `items` under `key`."""
    head = msgspec.json.encode({"conversation_id": owner, key: []}).removesuffix(b"]}")
    return Record(items[0][0], head + b",".join(item for _, item in items) + b"]}")
